"""Running a merge's own commands on the merged result."""

from dataclasses import replace

from swarm_service.agents.project import project_spec
from swarm_service.contexts import Handler, TaskContext
from swarm_service.workflows.merge.messages import CommandsRun, RunCommands
from swarm_service.workflows.merge.request import CommandResult
from verifiers.secrets import mask

_OUTPUT_CHARACTERS = 4000


def commands(context: TaskContext, order: RunCommands) -> CommandsRun:
    workspace, results = context.workspace(order.case), []
    with workspace.checkout(order.case.patched) as folder:
        spec = project_spec(workspace, folder)
        for command in order.commands:
            done = workspace.sandbox.run(replace(spec, command=["sh", "-c", command]))
            limit = f"\nIt went over its limit of {done.exceeded}." if done.exceeded else ""
            output = mask(done.output[-_OUTPUT_CHARACTERS:]) + limit
            code = done.exit_code or int(bool(done.exceeded))
            results.append(CommandResult(command=command, exit_code=code, output=output))
            if code:
                break
    return CommandsRun(results=tuple(results))


TASKS = (Handler("commands", RunCommands, commands),)

"""From a preset to the command, variables and mounts of the agent's sandbox."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from swarm_service.agents.documents import toml
from swarm_service.agents.equipment import Equipment, McpServer
from swarm_service.agents.logins import Loan, check_login
from swarm_service.agents.presets import FILE_NAME, Preset, find_preset, load_presets, preset_name
from swarm_service.agents.programs import Program, locate
from verifiers.errors import BadInput
from verifiers.sandbox.base import SYSTEM_PATH, Spec

# Linux refuses a longer argument than 128 KiB.
_ARGUMENT_BYTES = 100_000
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Agent:
    name: str
    preset: Preset
    program: Program


@dataclass(frozen=True, kw_only=True)
class Launch:
    """`prompt` is what remains to be sent: on standard input, or with `acp` through the session."""

    spec: Spec
    prompt: str
    acp: bool
    model: str | None
    servers: Sequence[McpServer]


def find_agent(home: Path, agent: str) -> Agent:
    """Raises BadInput, naming the setting, unless the agent can be started on this machine."""
    name, preset = preset_name(agent), find_preset(home, agent)
    program = locate(preset.command[0])
    if program is None:
        raise BadInput(
            f"The agent {name} needs the program {preset.command[0]!r}, which is not on the "
            f"worker's PATH. Install it, or set agents.cmds.{name} in {home / FILE_NAME}."
        )
    check_login(name, preset)
    return Agent(name, preset, program)


def readiness(home: Path) -> dict[str, str]:
    """What each agent lacks on this machine, which is nothing if it can start."""
    lacks = dict.fromkeys(load_presets(home), "")
    for name in lacks:
        try:
            find_agent(home, name)
        except BadInput as error:
            lacks[name] = str(error)
    return lacks


def plan_launch(
    agent: Agent,
    loan: Loan,
    project: Spec,
    inside: Path,
    prompt: str,
    equipment: Sequence[Equipment],
    max_cost: float | None,
) -> Launch:
    """`project` has the clone and the project's environment. The agent sees the clone `inside`."""
    preset, home = agent.preset, loan.home
    servers = [server for extra in equipment for server in extra.servers]
    (home / "prompt.md").write_text(prompt, errors="replace")
    passable = len(prompt.encode(errors="replace")) < _ARGUMENT_BYTES and "\0" not in prompt
    values = {
        "prompt": prompt if passable and prompt[:1] != "-" else f"Do as {home}/prompt.md says.",
        "promptFile": f"{home}/prompt.md",
        "tree": str(inside),
        "home": str(home),
        "model": preset.model or "",
        "cost": f"{max_cost or 0:.2f}",
    }
    words = [*preset.command[1:], *(preset.model_args if preset.model else ())]
    words += preset.cost_args if max_cost else ()
    command = [str(agent.program.path), *_filled(words, values)]
    for server in servers:
        file = _write_servers(home / f"mcp-{server.name}.json", [server])
        command += _filled(preset.server_args, {"server": server.name, "serverFile": str(file)})
    variables = {**project.variables, **loan.variables, **preset.variables}
    if servers:
        variables["SWARM_MCP_CONFIG"] = str(_write_servers(home / "mcp.json", servers))
    if preset.format == "codex":
        _configure_codex(home, servers, variables)
    for extra in equipment:
        variables |= extra.variables
    folders = [*map(str, agent.program.folders), variables.get("PATH", SYSTEM_PATH)]
    folders[:0] = [str(folder) for extra in equipment for folder in extra.programs]
    variables |= {"HOME": str(home), "PWD": str(inside), "PATH": ":".join(folders)}
    readable = [*agent.program.readable, *loan.readable, *(p.expanduser() for p in preset.readable)]
    if missing := [path for path in readable if not (path.is_absolute() and path.exists())]:
        raise BadInput(f"The agent {agent.name} is to see {missing[0]}, which does not exist.")
    spec = replace(
        project,
        command=command,
        variables=variables,
        readable=[*project.readable, *readable, *(p for x in equipment for p in x.readable)],
        writable=[home, *(path for extra in equipment for path in extra.writable)],
        network=True,
    )
    return Launch(
        spec=spec,
        prompt="" if any("{prompt" in word for word in words) else prompt,
        acp=preset.format == "acp",
        model=None if any("{model}" in word for word in words) else preset.model,
        servers=servers,
    )


def _filled(words: Sequence[str], values: dict[str, str]) -> list[str]:
    return [_PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word) for word in words]


def _write_servers(file: Path, servers: Sequence[McpServer]) -> Path:
    entries = {
        server.name: {
            "type": "stdio",
            "command": server.command[0],
            "args": list(server.command[1:]),
            "env": dict(server.variables),
        }
        for server in servers
    }
    file.write_text(json.dumps({"mcpServers": entries}))
    return file


def _configure_codex(home: Path, servers: Sequence[McpServer], variables: dict[str, str]) -> None:
    """Codex takes servers only from its settings, and with no login reads only its own key."""
    if "OPENAI_API_KEY" in variables and not (home / ".codex/auth.json").exists():
        variables.setdefault("CODEX_API_KEY", variables["OPENAI_API_KEY"])
    (home / ".codex").mkdir(exist_ok=True)
    with (home / ".codex/config.toml").open("a", encoding="utf-8") as settings:
        for server in servers:
            table = f"mcp_servers.{toml(f'{server.name}_run')}"
            program, *arguments = server.command
            lines = [f"[{table}]", f"command = {toml(program)}", f"args = {toml(arguments)}"]
            lines += [f"[{table}.env]"]
            lines += [f"{toml(name)} = {toml(text)}" for name, text in server.variables.items()]
            settings.write("\n".join(["", *lines, ""]))

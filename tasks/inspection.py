"""Looking at an agent's work before any merge: the audit, and the commands that it must pass."""

from contextlib import closing

from swarm_service.contexts import Handler, TaskContext
from swarm_service.intake import build_base
from swarm_service.merging.commits import tree_of
from swarm_service.store.exchange import RedisExchange
from swarm_service.submission import Submission
from swarm_service.workflows.auditing import AuditResult
from swarm_service.workflows.inspecting import Checked, Inspect, RunChecks
from swarm_service.workflows.merge.messages import RunCommands
from tasks.merge import commands
from verifiers import steps
from verifiers.case import Case
from verifiers.diff import changed_files
from verifiers.masking import masked
from verifiers.member import Member
from verifiers.trial import Trial
from verifiers.wording import some

_SHOWN = 10
_SEVERITIES = ("high", "medium", "low")


def audit(context: TaskContext, order: Inspect) -> AuditResult:
    workspace = context.workspace(_case(context, order))
    with closing(RedisExchange(context.redis, context.job, context.key)) as exchange:
        trial = Trial(workspace=workspace, member=Member(falsifier="audit"), exchange=exchange)
        outcome = masked(steps.falsify(trial))
    findings = sorted(outcome.findings, key=lambda finding: _SEVERITIES.index(finding.severity))
    unread = some([f"{gap.subject} ({gap.reason})" for gap in outcome.unmeasured])
    return AuditResult(
        status="findings" if findings else "clean",
        high=sum(finding.severity == "high" for finding in findings),
        findings=tuple(f"{f.path}:{f.line}: {f.message}" for f in findings[:_SHOWN]),
        detail=f"Not scanned: {unread}" if unread else "",
    )


def checks(context: TaskContext, order: RunChecks) -> Checked:
    case = _case(context, order.change)
    batches = [(command,) for command in order.commands] if order.every else [order.commands]
    runs = (commands(context, RunCommands(case=case, commands=batch)) for batch in batches if batch)
    results = [result for run in runs for result in run.results]
    return Checked(results=tuple(r for r in results if order.every or r.exit_code))


def _case(context: TaskContext, order: Inspect) -> Case:
    wanted = [order.base, order.head, *order.submodules.values()]
    repository = context.repository(order.repository, wanted)
    submission = Submission(base=order.base, policy=order.policy, submodules=order.submodules)
    base, tree = build_base(repository, submission), tree_of(repository, order.head)
    patched = base.as_tested(tree)
    return Case(
        repository=order.repository,
        title="",
        base=base.tree,
        patched=patched,
        submitted_base=base.submitted,
        submitted=tree,
        files=changed_files(repository, base.tree, patched),
        policy=base.policy,
        options=order.options,
    )


TASKS = (Handler("audit", Inspect, audit), Handler("checks", RunChecks, checks))

"""What a run reads from git."""

from swarm_service.contexts import EffectContext, Handler
from swarm_service.intake import check_options, read_policy
from swarm_service.merging.cases import merge_case
from swarm_service.merging.destination import read_tip
from swarm_service.workflows.run.messages import Acceptance, BuildCase, Diffs, ReadDiffs, Start
from swarm_service.workflows.run.request import RunRequest
from swarm_service.workflows.verification.request import VerificationRequest
from verifiers.errors import BadInput
from verifiers.paths import is_test_file
from verifiers.secrets import mask

_DIFF_CHARACTERS = 40_000


def start(context: EffectContext, request: RunRequest) -> Start:
    options, mirror = request.options, context.mirror(request.repository)
    check_options(options)
    if not options.goal.strip():
        raise BadInput("A run needs a goal.")
    if options.only:
        raise BadInput("A report made with --only never allows a merge.")
    base = read_tip(mirror, request.target)
    read_policy(mirror, base, request.policy)
    if not options.fail_to_pass and options.kind != "refactor":
        return Start(base=base)
    named = {test.partition("::")[0].removeprefix("./") for test in options.fail_to_pass}
    paths = mirror.paths(base)
    for name in named:
        if is_test_file(name) and not any(f"/{name}" in f"/{path}" for path in paths):
            branch = request.target.branch
            raise BadInput(f"--fail-to-pass: {branch} has no file {name}. Commit the test first.")
    files = tuple(path for path in paths if path in named and is_test_file(path))
    return Start(
        base=base, acceptance=Acceptance(commit=base, files=files, tests=options.fail_to_pass)
    )


def case(context: EffectContext, order: BuildCase) -> VerificationRequest:
    mirror = context.mirror(order.merge.repository)
    return VerificationRequest(case=merge_case(mirror, order.merge, order.base, order.merge.head))


def diffs(context: EffectContext, order: ReadDiffs) -> Diffs:
    def diff(commit: str) -> str:
        content = context.mirror(order.repository).run("diff-tree", "-p", "-M", order.start, commit)
        text = mask(content[:_DIFF_CHARACTERS].decode(errors="replace"))
        return text + "\n[The rest is left out.]" * (len(content) > _DIFF_CHARACTERS)

    return Diffs(by_commit={commit: diff(commit) for commit in order.commits})


EFFECTS = (
    Handler("run.start", RunRequest, start),
    Handler("run.case", BuildCase, case),
    Handler("run.diffs", ReadDiffs, diffs),
)

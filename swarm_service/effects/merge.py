"""The merge queue's work in git: stacking candidates, and landing the first."""

from swarm_service.contexts import EffectContext, Handler
from swarm_service.merging import landing
from swarm_service.merging.cases import merge_case
from swarm_service.merging.commits import is_ancestor
from swarm_service.merging.destination import read_tip
from swarm_service.merging.queue import Entry, Queue
from swarm_service.store.jobs import Jobs
from swarm_service.store.merge_queues import StoredQueue
from swarm_service.store.reports import load_report
from swarm_service.workflows.merge.messages import Land, Landing, Leave, Left, Place, Placement
from swarm_service.workflows.merge.request import MergeRequest
from swarm_service.workflows.verification import reporting
from swarm_service.workflows.verification.request import VerificationResult
from verifiers.case import Case
from verifiers.errors import BadInput
from verifiers.record import digest


def place(context: EffectContext, order: Place) -> Placement:
    request, mirror = order.request, context.mirror(order.request.repository)
    if request.options.only:
        raise BadInput("A report made with --only never allows a merge.")
    stored = StoredQueue(context.redis, request)
    with stored.lock:
        queue = stored.load()
        if queue is None:
            queue = Queue(tip=read_tip(mirror, request.target))
        elif order.refresh:
            queue.tip = read_tip(mirror, request.target)
        before = queue.places()
        queue.drop(Jobs(context.redis).not_open(list(before)))
        if context.job not in before:
            queue.entries.append(_entry(context.job, order))
        position = list(queue.places()).index(context.job)
        queue.entries[position].failed = order.failed
        queue.stack(mirror)
        stored.save(queue)
    candidate = queue.entries[position].candidate
    affected = queue.changed_since(before, but=context.job)
    placement = Placement(position=position, candidate=candidate, affected=affected)
    if candidate is None or candidate.commit is None or candidate.trees == order.known:
        return placement
    try:
        case = merge_case(mirror, request, candidate.parent, candidate.commit)
    except BadInput as error:
        return placement.model_copy(update={"bad_input": str(error)})
    return placement.model_copy(update={"case": case, "reused": _reused(context, request, case)})


def land(context: EffectContext, order: Land) -> Landing:
    return landing.land(context.mirror(order.request.repository), context.home, order)


def leave(context: EffectContext, order: Leave) -> Left:
    stored, mirror = (
        StoredQueue(context.redis, order.request),
        context.mirror(order.request.repository),
    )
    with stored.lock:
        queue = stored.load()
        if queue is None:
            return Left()
        before = queue.places()
        if order.landed and not is_ancestor(mirror, order.landed, queue.tip):
            queue.tip = order.landed
        queue.drop([context.job])
        queue.stack(mirror)
        stored.save(queue)
    return Left(affected=queue.changed_since(before, but=context.job))


def _entry(job: str, order: Place) -> Entry:
    request = order.request
    title = request.title or request.head[:12]
    message = request.message or (title if request.squash else f"Merge {title}")
    return Entry(job=job, head=request.head, message=message, squash=request.squash, at=order.at)


def _reused(context: EffectContext, request: MergeRequest, case: Case) -> VerificationResult | None:
    report = load_report(context.home, request.verified) if request.verified else None
    if report is None or not report.complete:
        return None
    verified = (report.subject.base, report.subject.tree, report.subject.policy_digest)
    same = verified == (case.submitted_base, case.submitted, digest(case.policy))
    return reporting.result(report) if same else None


EFFECTS = (
    Handler("merge.place", Place, place),
    Handler("merge.land", Land, land),
    Handler("merge.leave", Leave, leave),
)

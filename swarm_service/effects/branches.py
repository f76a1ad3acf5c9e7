"""Reading and moving a branch that needs no verification, such as an attempt's own."""

from swarm_service.attestation.notes import REPORTS
from swarm_service.contexts import EffectContext, Handler
from swarm_service.merging.destination import Update, branch_ref, open_destination
from swarm_service.merging.landing import add_note
from swarm_service.store.reports import load_report
from swarm_service.workflows.merge.branches import ReadBranch, Tip, WriteBranch
from verifiers.errors import BadInput


def read(context: EffectContext, order: ReadBranch) -> Tip:
    mirror = context.mirror(order.repository)
    ref = branch_ref(mirror, order.target.branch)
    return Tip(commit=open_destination(mirror, order.target).read(ref))


def write(context: EffectContext, order: WriteBranch) -> Tip:
    mirror = context.mirror(order.repository)
    destination = open_destination(mirror, order.target)
    ref = branch_ref(mirror, order.target.branch)
    with destination.lock:
        update = Update(ref, destination.read(ref), order.commit)
        if update.old != update.new:
            if not (order.force or update.old == order.expected) or not destination.move([update]):
                raise BadInput(f"The branch {order.target.branch} is not where it was expected.")
            destination.settle(update)
    if order.commit and order.report and (report := load_report(context.home, order.report)):
        add_note(destination, REPORTS, order.commit, report.model_dump_json())
    return Tip(commit=order.commit)


EFFECTS = (Handler("branch.read", ReadBranch, read), Handler("branch.write", WriteBranch, write))

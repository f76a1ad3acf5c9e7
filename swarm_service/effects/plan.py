"""A plan's work in git: saving, archiving and clearing its slots' branches."""

from collections.abc import Callable
from functools import partial

from swarm_service.contexts import EffectContext, Handler
from swarm_service.merging.commits import is_ancestor
from swarm_service.merging.destination import Destination, Update, branch_ref, open_destination
from swarm_service.workflows.plan.request import Chore, ChoreDone
from verifiers.errors import BadInput, SwarmError


def branch(context: EffectContext, chore: Chore) -> ChoreDone:
    """The branch moves only once all that it would lose is on another."""
    mirror = context.mirror(chore.repository)
    here, ref = open_destination(mirror, chore.target), branch_ref(mirror, chore.target.branch)
    tip = here.read(ref)
    new = chore.commit if chore.kind == "save" else None
    kept = to_archive(chore, tip, partial(is_ancestor, mirror))
    archive = open_destination(mirror, chore.backup) if chore.backup else here
    archived = tuple(_keep(archive, chore.archive, commit) for commit in kept)
    if tip != new:
        update = Update(ref, tip, new)
        if not here.move([update]):
            raise SwarmError(f"Someone is moving {chore.target.branch}.")
        here.settle(update)
    return ChoreDone(archived=archived)


def to_archive(chore: Chore, tip: str | None, lies_in: Callable[[str, str], bool]) -> list[str]:
    """What a person has added to the branch, and for an archive the attempt's own work too."""
    own = chore.commit
    is_ours = tip is None or tip in (own, chore.replaces) or bool(own and lies_in(tip, own))
    kept = [] if is_ours or tip is None else [tip]
    if chore.kind == "archive" and own and not any(lies_in(own, commit) for commit in kept):
        kept.append(own)
    return kept


def _keep(destination: Destination, start: str, commit: str) -> str:
    name = f"{start}-{commit[:10]}"
    ref = branch_ref(destination.mirror, name)
    there = destination.read(ref)
    if there is None and destination.move([Update(ref, None, commit)]):
        return name
    if there is None or not is_ancestor(destination.mirror, commit, there):
        raise BadInput(f"The branch {name} is taken by other work.")
    return name


EFFECTS = (Handler("plan.branch", Chore, branch),)

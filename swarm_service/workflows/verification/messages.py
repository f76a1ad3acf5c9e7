"""The arguments and results of a verification's tasks and effects."""

from swarm_service.workflows.verification.bandit import Belief
from verifiers.case import Case
from verifiers.change import Change
from verifiers.findings import Outcome
from verifiers.member import Member
from verifiers.record import Record
from verifiers.survey import Glance
from verifiers.weighing import Dismissal, strength

_BRIEF_FINDINGS = 20
_BRIEF_MESSAGE = 500


class CaseOrder(Record):
    case: Case


class SurveyOrder(Record):
    case: Case
    change: Change
    language: str
    shard: int = 0
    shards: int = 1


class Surveyed(Record):
    blob: str
    glance: Glance | None = None


class MemberOrder(Record):
    """`surveys` are blobs."""

    case: Case
    member: Member
    change: Change | None = None
    surveys: tuple[str, ...] = ()


class Followed(Record):
    lead: str
    summary: str
    source: str


class MemberResult(Record):
    """`brief` is enough to steer by. If it leaves anything out, the whole outcome is in `blob`."""

    brief: Outcome
    blob: str | None = None
    followed: tuple[Followed, ...] = ()


def brief(outcome: Outcome) -> Outcome:
    """The outcome without its bulk, since a verification's state is written at every step."""
    findings = [
        finding.model_copy(update={"evidence": {}, "message": finding.message[:_BRIEF_MESSAGE]})
        for finding in sorted(outcome.findings, key=strength)[:_BRIEF_FINDINGS]
    ]
    short = {"findings": tuple(findings), "listed": {}, "unmeasured": outcome.unmeasured[:1]}
    return outcome.model_copy(update=short)


class AgentRecord(Record):
    verified: float = 0
    stopped: float = 0


class Memory(Record):
    """What earlier verifications have to say about this one.

    `learned` is by context and then by type. `suite_seconds` is by language. `slots` is how
    many tasks the workers can run at once, and 0 while there is no worker.
    """

    patch: str = ""
    dismissals: dict[str, Dismissal] = {}
    learned: dict[str, dict[str, Belief]] = {}
    agent: AgentRecord = AgentRecord()
    suite_seconds: dict[str, float] = {}
    slots: int = 0

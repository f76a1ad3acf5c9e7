"""What starts a verification, and what its parent gets back."""

from verifiers.case import Case
from verifiers.findings import Finding
from verifiers.record import Record
from verifiers.report import Verdict


class VerificationRequest(Record):
    case: Case


class VerificationResult(Record):
    """The whole report is stored under the job's id. `stopping` are its first such findings."""

    verdict: Verdict
    reason: str
    composite: float
    complete: bool
    stopping: tuple[Finding, ...] = ()

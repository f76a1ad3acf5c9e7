"""The in-toto statement, with a SLSA v1.0 provenance predicate, that is signed for a commit."""

import hashlib
import json
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal

from pydantic import ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from swarm_service.workflows.merge.request import Approval, Author
from verifiers.errors import SwarmError
from verifiers.git import Repository
from verifiers.record import Record
from verifiers.report import Report

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "https://slsa.dev/provenance/v1"
PAYLOAD_TYPE = "application/vnd.in-toto+json"
BUILD_TYPE = "urn:swarm:verified-merge:v1"


class Untrusted(SwarmError):
    """A note that does not prove what it should."""


class Checked(Record):
    """What a signer vouches for. It is the predicate's `internalParameters`."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, extra="ignore")

    format: Literal[1] = 1
    commit: str
    tree: str
    base: str
    agent: str | None = None
    model: str | None = None
    policy_digest: str
    report: str
    verdict: str
    composite: float
    layers: dict[str, str]
    sandbox: str
    commands: tuple[str, ...] = ()
    approval: Approval | None = None


def build_statement(
    repository: Repository,
    commit: str,
    base: str,
    report: Report,
    *,
    author: Author | None = None,
    approval: Approval | None = None,
    commands: tuple[str, ...] = (),
) -> bytes:
    checked = Checked(
        commit=commit,
        tree=repository.text("rev-parse", f"{commit}^{{tree}}"),
        base=base,
        agent=author.agent if author else report.subject.agent,
        model=author.model if author else None,
        policy_digest=report.subject.policy_digest,
        report=report.id,
        verdict=report.verdict,
        composite=report.composite,
        layers={name: x.status for name, x in report.layers.items() if name != "provenance"},
        sandbox=report.sandbox,
        commands=commands,
        approval=approval,
    )
    digests = _digests(commit, repository.run("cat-file", "commit", commit))
    byproducts = []
    if author and author.transcript:
        byproducts.append({"name": "transcript", "digest": {"sha256": author.transcript}})
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": commit, "digest": digests}],
        "predicateType": PREDICATE_TYPE,
        "predicate": {
            "buildDefinition": {
                "buildType": BUILD_TYPE,
                "externalParameters": {"title": report.subject.title},
                "internalParameters": checked.model_dump(mode="json", by_alias=True),
                "resolvedDependencies": [{"name": "base", "digest": {"gitCommit": base}}],
            },
            "runDetails": {
                "builder": {"id": "urn:swarm", "version": {"swarm": version("swarm-service")}},
                "metadata": {
                    "invocationId": report.id,
                    "startedOn": _timestamp(report.created),
                    "finishedOn": _timestamp(datetime.now(UTC)),
                },
                "byproducts": byproducts,
            },
        },
    }
    return json.dumps(statement, separators=(",", ":")).encode()


def read_statement(commit: str, content: bytes, payload: bytes) -> Checked:
    """What a payload, whose signature was checked, says of the commit with this `content`."""
    try:
        statement: Any = json.loads(payload)
        definition = statement["predicate"]["buildDefinition"]
        types = (statement["_type"], statement["predicateType"], definition["buildType"])
        digests = statement["subject"][0]["digest"]
        checked = Checked.model_validate(definition["internalParameters"])
    except (ValueError, LookupError, TypeError, ValidationError):
        raise Untrusted("what was signed is not a statement of Swarm's") from None
    if types != (STATEMENT_TYPE, PREDICATE_TYPE, BUILD_TYPE):
        raise Untrusted("what was signed is not a statement of Swarm's")
    if digests != _digests(commit, content):
        raise Untrusted(f"its note was signed for another commit, {checked.commit[:12]}")
    return checked


def _digests(commit: str, content: bytes) -> dict[str, str]:
    # Sigstore's tools accept no SHA-1, and check this against `git cat-file commit`.
    return {"gitCommit": commit, "sha256": hashlib.sha256(content).hexdigest()}


def _timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

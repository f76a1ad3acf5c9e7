"""Whether a commit carries an attestation by the signer that the caller trusts."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from git import Git

from swarm_service.attestation import notes
from swarm_service.attestation.statement import PAYLOAD_TYPE, Checked, Untrusted, read_statement
from verifiers.git import Repository
from verifiers.record import Record

NOTE_BYTES = 1 << 20


class Signer(Protocol):
    @property
    def name(self) -> str: ...

    def open(self, bundle: dict[str, Any]) -> bytes | None:
        """The signed payload, or None if the bundle is another signer's."""
        ...


class Standing(Record):
    """A commit has either an `attestation` or a `problem`."""

    commit: str
    attestation: Checked | None = None
    problem: str | None = None


def check(repository: Repository, commits: Sequence[str], signer: Signer) -> Iterator[Standing]:
    blobs = notes.noted(repository, notes.resolve(repository, notes.ATTESTATIONS))
    # One git process serves a whole range.
    objects = Git(repository.path)
    try:
        for commit in commits:
            try:
                checked = _check_note(objects, commit, blobs.get(commit), signer)
                yield Standing(commit=commit, attestation=checked)
            except Untrusted as problem:
                yield Standing(commit=commit, problem=str(problem))
    finally:
        objects.clear_cache()


def _check_note(objects: Git, commit: str, blob: str | None, signer: Signer) -> Checked:
    """Other signers may add lines of their own, but every line must be a signed bundle."""
    if blob is None:
        raise Untrusted("it has no attestation")
    if objects.get_object_header(blob)[2] > NOTE_BYTES:
        raise Untrusted(f"its note is over {NOTE_BYTES:,} bytes")
    note, content = (objects.get_object_data(name)[3] for name in (blob, commit))
    payloads = [signer.open(_bundle(line)) for line in note.splitlines() if line.strip()]
    found = [read_statement(commit, content, text) for text in payloads if text is not None]
    if not found:
        raise Untrusted(f"its note was not signed by {signer.name}")
    return found[-1]


def _bundle(line: bytes) -> dict[str, Any]:
    try:
        bundle: dict[str, Any] = json.loads(line)
        envelope = bundle["dsseEnvelope"]
        signed = envelope["payloadType"] == PAYLOAD_TYPE and envelope["signatures"][0]["sig"]
        if signed and isinstance(bundle["verificationMaterial"], dict):
            return bundle
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise Untrusted("its note is not a signed Sigstore bundle")

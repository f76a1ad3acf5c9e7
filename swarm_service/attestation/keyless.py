"""Signing and checking through Sigstore, with an OIDC identity in place of a key."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from sigstore.dsse import Statement
from sigstore.errors import Error, VerificationError
from sigstore.models import Bundle, ClientTrustConfig
from sigstore.oidc import IdentityError, IdentityToken
from sigstore.sign import SigningContext
from sigstore.verify import Verifier, policy

from swarm_service.attestation.statement import Untrusted
from verifiers.errors import BadInput, SwarmError


class _CommitStatement(Statement):
    """Sigstore's own class refuses a `gitCommit` digest, though in-toto defines it."""

    def __init__(self, contents: bytes) -> None:
        self._contents = contents


def sign(statement: bytes, source: str, trust_file: Path | None) -> str:
    try:
        token = IdentityToken(_token(source))
    except IdentityError as error:
        raise BadInput(f"SWARM_OIDC={source} gives no usable token: {error}.") from None
    with SigningContext.from_trust_config(_trust(trust_file)).signer(token) as signer:
        bundle = signer.sign_dsse(_CommitStatement(statement))
    return json.dumps(json.loads(bundle.to_json()), separators=(",", ":"))


@dataclass(frozen=True)
class Identity:
    identity: str
    issuer: str
    trust_file: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.identity} ({self.issuer})"

    def open(self, bundle: dict[str, Any]) -> bytes | None:
        """The signed payload, or None if the bundle is another signer's."""
        if "certificate" not in bundle["verificationMaterial"]:
            return None
        expected = policy.Identity(identity=self.identity, issuer=self.issuer)
        verifier = self._verifier
        try:
            parsed = Bundle.from_json(json.dumps(bundle))
            try:
                expected.verify(parsed.signing_certificate)
            except VerificationError:
                return None
            return verifier.verify_dsse(parsed, expected)[1]
        except (Error, ValueError) as error:
            raise Untrusted(f"its note does not verify: {error}") from None

    @cached_property
    def _verifier(self) -> Verifier:
        return Verifier(trusted_root=_trust(self.trust_file).trusted_root)


def _trust(file: Path | None) -> ClientTrustConfig:
    if file is None:
        try:
            return ClientTrustConfig.production()
        except Error as error:
            raise SwarmError(f"Sigstore's trust root could not be fetched: {error}") from None
    try:
        return ClientTrustConfig.from_json(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, Error) as error:
        raise BadInput(f"{file} is not a Sigstore client trust configuration: {error}") from None


def _token(source: str) -> str:
    """Only the named source is asked. Sigstore's own search would call cloud metadata hosts."""
    kind, _, name = source.partition(":")
    try:
        if kind == "env":
            return os.environ[name].strip()
        if kind == "file":
            return Path(name).read_text(encoding="utf-8-sig").strip()
        if source != "github":
            raise BadInput(f"SWARM_OIDC={source} must be `github`, `env:NAME` or `file:PATH`.")
        url = os.environ["ACTIONS_ID_TOKEN_REQUEST_URL"]
        bearer = os.environ["ACTIONS_ID_TOKEN_REQUEST_TOKEN"]
    except KeyError as missing:
        advice = " Give the job `permissions: id-token: write`." if source == "github" else ""
        raise BadInput(f"SWARM_OIDC={source} needs the variable {missing}.{advice}") from None
    except OSError as error:
        raise BadInput(f"SWARM_OIDC={source} cannot be read: {error.strerror}.") from None
    url += ("&" if "?" in url else "?") + urlencode({"audience": "sigstore"})
    with urlopen(Request(url, headers={"Authorization": f"bearer {bearer}"}), timeout=30) as reply:
        return str(json.load(reply)["value"])

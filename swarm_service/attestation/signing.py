"""How this coordinator signs: keyless if `SWARM_OIDC` names an identity, else with its key."""

import os
from pathlib import Path

from swarm_service.attestation.keys import SigningKey


def signing_key(home: Path) -> SigningKey:
    return SigningKey(home / "keys" / "signing.key")


def sign(home: Path, statement: bytes) -> str:
    """A Sigstore bundle, on one line."""
    if source := os.environ.get("SWARM_OIDC"):
        from swarm_service.attestation import keyless

        trust = os.environ.get("SWARM_SIGSTORE_CONFIG")
        return keyless.sign(statement, source, Path(trust) if trust else None)
    return signing_key(home).sign(statement)

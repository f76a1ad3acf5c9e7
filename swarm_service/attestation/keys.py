"""Sigstore bundles signed with a key of our own, which no log ever sees."""

import base64
import hashlib
import json
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from swarm_service.attestation.statement import PAYLOAD_TYPE, Untrusted
from verifiers.errors import BadInput

BUNDLE_TYPE = "application/vnd.dev.sigstore.bundle.v0.3+json"
_ALGORITHM = ec.ECDSA(hashes.SHA256())


@dataclass(frozen=True)
class PublicKey:
    key: ec.EllipticCurvePublicKey

    @classmethod
    def parse(cls, pem: bytes, source: str) -> "PublicKey":
        try:
            key = serialization.load_pem_public_key(pem.removeprefix(b"\xef\xbb\xbf"))
        except (ValueError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, ec.EllipticCurvePublicKey):
            raise BadInput(f"{source} is not an ECDSA public key, as `swarm attest key` prints it.")
        return cls(key)

    @property
    def pem(self) -> str:
        return self._encoded(serialization.Encoding.PEM).decode()

    @property
    def hint(self) -> str:
        return _base64(hashlib.sha256(self._encoded(serialization.Encoding.DER)).digest())

    @property
    def name(self) -> str:
        return f"key SHA256:{self.hint.rstrip('=')}"

    def open(self, bundle: dict[str, Any]) -> bytes | None:
        """The signed payload, or None if the bundle is another signer's."""
        if bundle["verificationMaterial"].get("publicKey") != {"hint": self.hint}:
            return None
        envelope = bundle["dsseEnvelope"]
        try:
            payload = base64.b64decode(envelope["payload"], validate=True)
            signature = base64.b64decode(envelope["signatures"][0]["sig"], validate=True)
            self.key.verify(signature, _signed_bytes(payload), _ALGORITHM)
        except (InvalidSignature, ValueError, LookupError, TypeError):
            raise Untrusted("its note was edited: the signature does not match") from None
        return payload

    def _encoded(self, encoding: serialization.Encoding) -> bytes:
        return self.key.public_bytes(encoding, serialization.PublicFormat.SubjectPublicKeyInfo)


class SigningKey:
    """The P-256 key in `path`, which is made on first use."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            _create(path)
        try:
            key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise BadInput(f"{path} is not an unencrypted ECDSA private key.")
        self._key = key
        self.public = PublicKey(key.public_key())

    def sign(self, statement: bytes) -> str:
        signature = self._key.sign(_signed_bytes(statement), _ALGORITHM)
        bundle = {
            "mediaType": BUNDLE_TYPE,
            "verificationMaterial": {"publicKey": {"hint": self.public.hint}},
            "dsseEnvelope": {
                "payload": _base64(statement),
                "payloadType": PAYLOAD_TYPE,
                "signatures": [{"sig": _base64(signature)}],
            },
        }
        return json.dumps(bundle, separators=(",", ":"))


def _create(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    pem = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with tempfile.NamedTemporaryFile(dir=path.parent) as file:
        file.write(pem)
        file.flush()
        os.fsync(file.fileno())
        # Unlike a rename, a link never replaces the key that another thread has just made.
        with suppress(FileExistsError):
            os.link(file.name, path)


def _signed_bytes(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()

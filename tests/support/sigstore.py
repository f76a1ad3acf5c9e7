"""Stand-ins on loopback for an OIDC issuer, Fulcio and Rekor, under a trust root of their own."""

import base64
import hashlib
import json
import struct
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

ISSUER = "https://issuer.example.invalid"
IDENTITY = "merger@example.invalid"
REQUEST_TOKEN = "the-token-of-a-ci-job"

_ISSUER_OID = x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.1")
_TIMESTAMPS_OID = x509.ObjectIdentifier("1.3.6.1.4.1.11129.2.4.2")
_NAME = x509.Name.from_rfc4514_string("CN=test authority")


def _base64(content):
    return base64.b64encode(content).decode()


def _sized(content, width=2):
    return len(content).to_bytes(width, "big") + content


def _canonical(document):
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


class _Key:
    def __init__(self):
        self.private = ec.generate_private_key(ec.SECP256R1())
        self.public = self.private.public_key()
        self.der = self.public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        self.id = hashlib.sha256(self.der).digest()

    def sign(self, content):
        return self.private.sign(content, ec.ECDSA(hashes.SHA256()))


def _certificate(subject, key, *, authority):
    now = datetime.now(UTC)
    usage = (not authority, False, False, False, False, authority, authority, False, False)
    return (
        x509.CertificateBuilder(_NAME, subject, key, x509.random_serial_number())
        .not_valid_before(now - timedelta(minutes=5))
        .not_valid_after(now + timedelta(hours=1))
        .add_extension(x509.KeyUsage(*usage), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )


class Sigstore:
    """`entries` are the bodies that have reached the transparency log."""

    def __init__(self, url):
        self.url, self.entries = url, []
        self._issuer, self._ca, self._ct, self._log = _Key(), _Key(), _Key(), _Key()
        root = _certificate(_NAME, self._ca.public, authority=True)
        root = root.add_extension(x509.BasicConstraints(True, None), critical=True)
        self._root = root.sign(self._ca.private, hashes.SHA256())

    def trust_config(self):
        valid = {"validFor": {"start": "2020-01-01T00:00:00Z"}}
        services = [{"url": self.url, "majorApiVersion": 1, "operator": "test", **valid}]

        def log(key):
            public = {
                "rawBytes": _base64(key.der),
                "keyDetails": "PKIX_ECDSA_P256_SHA_256",
                **valid,
            }
            named = {"baseUrl": self.url, "logId": {"keyId": _base64(key.id)}}
            return [{**named, "hashAlgorithm": "SHA2_256", "publicKey": public}]

        chain = {"certificates": [{"rawBytes": _base64(self._root.public_bytes(Encoding.DER))}]}
        subject = {"organization": "test", "commonName": "test authority"}
        authority = {"subject": subject, "uri": self.url, "certChain": chain, **valid}
        return {
            "mediaType": "application/vnd.dev.sigstore.clienttrustconfig.v0.1+json",
            "trustedRoot": {
                "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
                "tlogs": log(self._log),
                "ctlogs": log(self._ct),
                "certificateAuthorities": [authority],
            },
            "signingConfig": {
                "mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json",
                "caUrls": services,
                "rekorTlogUrls": services,
                "rekorTlogConfig": {"selector": "ANY"},
                "tsaConfig": {"selector": "ANY"},
            },
        }

    def token(self):
        now = int(time.time())
        claims = {"iss": ISSUER, "sub": IDENTITY, "aud": "sigstore", "iat": now, "exp": now + 600}
        return jwt.encode(claims, self._issuer.private, "ES256")

    def certify(self, token, request):
        claims = jwt.decode(token, self._issuer.public, ["ES256"], audience="sigstore")
        asked = x509.load_pem_x509_csr(base64.b64decode(request["certificateSigningRequest"]))
        leaf = _certificate(x509.Name([]), asked.public_key(), authority=False)
        for extension, critical in (
            (x509.SubjectAlternativeName([x509.RFC822Name(claims["sub"])]), True),
            (x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CODE_SIGNING]), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(self._ca.public), False),
            (x509.UnrecognizedExtension(_ISSUER_OID, claims["iss"].encode()), False),
        ):
            leaf = leaf.add_extension(extension, critical)
        # RFC 6962: the log signs the certificate as it is without the log's own timestamp.
        unstamped = leaf.sign(self._ca.private, hashes.SHA256()).tbs_certificate_bytes
        moment = struct.pack("!Q", int(time.time() * 1000))
        signed = b"\0\0" + moment + b"\0\1" + self._ca.id + _sized(unstamped, 3) + b"\0\0"
        stamp = b"\0" + self._ct.id + moment + b"\0\0\4\3" + _sized(self._ct.sign(signed))
        stamps = x509.UnrecognizedExtension(
            _TIMESTAMPS_OID, b"\4" + _sized(_sized(_sized(stamp)), 1)
        )
        final = leaf.add_extension(stamps, critical=False).sign(self._ca.private, hashes.SHA256())
        chain = [each.public_bytes(Encoding.PEM).decode() for each in (final, self._root)]
        return {"signedCertificateEmbeddedSct": {"chain": {"certificates": chain}}}

    def record(self, request):
        """Each entry is proved in a tree of its own."""
        proposed = request["spec"]["proposedContent"]
        envelope = json.loads(proposed["envelope"])

        def hashed(content):
            return {"algorithm": "sha256", "value": hashlib.sha256(content).hexdigest()}

        signature = {
            "signature": envelope["signatures"][0]["sig"],
            "verifier": proposed["verifiers"][0],
        }
        spec = {
            "envelopeHash": hashed(proposed["envelope"].encode()),
            "payloadHash": hashed(base64.b64decode(envelope["payload"])),
            "signatures": [signature],
        }
        body = _canonical({"apiVersion": "0.0.1", "kind": "dsse", "spec": spec})
        self.entries.append(body)
        entry = {"body": _base64(body), "integratedTime": int(time.time())}
        entry |= {"logID": self._log.id.hex(), "logIndex": 0}
        root = hashlib.sha256(b"\0" + body).digest()
        head = f"test log\n1\n{_base64(root)}\n"
        witness = _base64(self._log.id[:4] + self._log.sign(head.encode()))
        proof = {"logIndex": 0, "rootHash": root.hex(), "treeSize": 1, "hashes": []}
        verification = {
            "inclusionProof": {**proof, "checkpoint": f"{head}\n\u2014 test {witness}\n"},
            "signedEntryTimestamp": _base64(self._log.sign(_canonical(entry))),
        }
        return {root.hex(): {**entry, "verification": verification}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """As GitHub Actions hands out a token."""
        if self._bearer() != REQUEST_TOKEN or "audience=sigstore" not in self.path:
            return self.send_error(403)
        return self._send({"value": self.server.sigstore.token()})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "signingCert" in self.path:
            return self._send(self.server.sigstore.certify(self._bearer(), request))
        return self._send(self.server.sigstore.record(request))

    def _bearer(self):
        return self.headers["Authorization"].split()[1]

    def _send(self, document):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@contextmanager
def sigstore_services():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.sigstore = Sigstore(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.sigstore
        finally:
            server.shutdown()

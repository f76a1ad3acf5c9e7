"""Tokens, of which Redis holds only a hash."""

import base64
import hashlib
import hmac
import secrets
import time
from dataclasses import dataclass
from typing import Literal

from swarm_service.errors import Conflict, Forbidden, NotFound
from swarm_service.store.connection import TOKENS, Connection
from verifiers.record import Record

Scope = Literal["read", "submit", "admin", "worker", "agent"]

_INCLUDES: dict[Scope, frozenset[Scope]] = {
    "read": frozenset({"read"}),
    "submit": frozenset({"read", "submit"}),
    "worker": frozenset({"worker"}),
    "agent": frozenset({"agent"}),
    "admin": frozenset({"read", "submit", "worker", "admin"}),
}
# With this a browser asks for the token, as a password.
LOGIN_PROMPT = 'Basic realm="Swarm: any name, and a token as password"'
_RESERVED_NAMES = ("admin", "local")


@dataclass(frozen=True)
class Caller:
    """A `local` caller shares the workers' machine and account, so it may name paths."""

    name: str
    scopes: frozenset[Scope]
    local: bool = False

    def require(self, *any_of: Scope) -> None:
        if self.scopes.isdisjoint(any_of):
            needed = " or ".join(any_of)
            raise Forbidden(f"this needs a token with the scope {needed}, which {self.name} lacks")


class Token(Record):
    format: Literal[1] = 1
    name: str
    scope: Scope
    created: float
    expires: float | None = None


def password_in(authorization: str) -> str:
    """The password of a browser's login, given the header's value."""
    scheme, _, credentials = authorization.partition(" ")
    try:
        login = base64.b64decode(credentials).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        return ""
    return login.partition(":")[2].strip()


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    """`own` is the coordinator's own secret, which is an admin's and cannot be revoked."""

    def __init__(self, redis: Connection, own: str, *, local: bool) -> None:
        self._redis = redis
        self._own = _hashed(own.strip())
        self._owner = Caller("local" if local else "admin", _INCLUDES["admin"], local)

    def owner(self, secret: str) -> Caller | None:
        """Needs no word with Redis."""
        return self._owner if secret and hmac.compare_digest(_hashed(secret), self._own) else None

    def caller(self, secret: str) -> Caller | None:
        if owner := self.owner(secret):
            return owner
        text = self._redis.hget(TOKENS, _hashed(secret))
        token = Token.model_validate_json(text) if text else None
        if token is None or (token.expires is not None and token.expires < time.time()):
            return None
        return Caller(token.name, _INCLUDES[token.scope])

    def create(self, name: str, scope: Scope, seconds: float | None = None) -> str:
        """The new secret, which cannot be shown again."""
        if name in _RESERVED_NAMES or any(token.name == name for token in self.all()):
            raise Conflict(f"the name {name} is taken")
        now = time.time()
        token = Token(name=name, scope=scope, created=now, expires=seconds and now + seconds)
        secret = f"swarm_{secrets.token_hex(24)}"
        self._redis.hset(TOKENS, _hashed(secret), token.model_dump_json())
        return secret

    def all(self) -> list[Token]:
        return sorted(self._by_hash().values(), key=lambda token: token.name)

    def revoke(self, name: str) -> None:
        hashes = [hashed for hashed, token in self._by_hash().items() if token.name == name]
        if not hashes:
            raise NotFound(f"there is no token named {name!r}")
        self._redis.hdel(TOKENS, *hashes)

    def _by_hash(self) -> dict[bytes, Token]:
        stored = self._redis.hgetall(TOKENS)
        return {hashed: Token.model_validate_json(text) for hashed, text in stored.items()}

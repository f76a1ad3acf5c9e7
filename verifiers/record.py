"""The base of all data that crosses between processes."""

import hashlib

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable, and always JSON on the wire."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def digest(*parts: object) -> str:
    """A stable name for a sequence of strings, numbers and records."""
    texts = [part.model_dump_json() if isinstance(part, BaseModel) else part for part in parts]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()

"""An agent's output on its way to the log: understood, hashed, and cleared of credentials."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable

from swarm_service.agents.process import Line
from swarm_service.agents.readers import Reader
from verifiers.secrets import mask

LOG_CHARACTERS = 16 << 20
_LINE_CHARACTERS = 4000


class Transcript:
    def __init__(
        self, reader: Reader, secrets: Collection[str], log: Callable[[str], None]
    ) -> None:
        self.output_at = time.time()
        self.hash = hashlib.sha256()
        self.errors: deque[str] = deque(maxlen=20)
        self._reader, self._secrets, self._log = reader, secrets, log
        self._logged = 0
        # A credential may be split between two chunks of a streamed line.
        self._unfinished = ""

    def take(self, lines: Iterable[Line], *, last: bool = False) -> None:
        shown = [self._unfinished]
        for stream, content in lines:
            self.output_at = time.time()
            self.hash.update(content)
            text = content.decode(errors="replace")
            if stream == "err":
                self.errors.append(text[:_LINE_CHARACTERS])
                self._reader.complain(text)
            else:
                text = self._reader.feed(text)
            if self._logged <= LOG_CHARACTERS:
                self._logged += len(text)
                shown.append(text if self._logged <= LOG_CHARACTERS else "\n[The log is full.]\n")
        *finished, self._unfinished = ("".join(shown) + "\n" * last).split("\n")
        if kept := [f"{self.cleared(line)[:_LINE_CHARACTERS]}\n" for line in finished if line]:
            self._log("".join(kept))

    def cleared(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return mask(text)

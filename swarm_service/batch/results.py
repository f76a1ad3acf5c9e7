"""A batch's output folder: a report for each line, a list of results and a summary."""

import fcntl
import json
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import ValidationError

from verifiers.errors import BadInput
from verifiers.record import Record, digest

Outcome = Literal["accept", "review", "reject", "error", "invalid"]

_SAFE_NAME = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,99}")


class Result(Record):
    """`invalid` is a bad line. `key` names all that was submitted, so a changed line runs again."""

    format: Literal[1] = 1
    line: int
    id: str
    verdict: Outcome
    reason: str
    report: str | None = None
    job: str | None = None
    advisory: bool = False
    key: str = ""


class Summary(Record):
    """`resumed` counts the lines that an earlier run had finished."""

    format: Literal[1] = 1
    total: int
    finished: int
    resumed: int
    verdicts: dict[Outcome, int]
    seconds: float


class Results:
    """Each result is appended as it comes, so a killed batch loses none."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.current: dict[int, Result] = {}
        self.resumed = 0
        self._listing = folder / "results.jsonl"
        self._earlier: dict[str, Result] = {}

    def __enter__(self) -> Self:
        try:
            (self.folder / "reports").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"--out {self.folder}: {error.strerror}.") from None
        self._lock = (self.folder / ".lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise BadInput(f"Another batch is writing to {self.folder}.") from None
        self._journal = self._listing.open("a+b", buffering=0)
        self._journal.seek(0)
        content = self._journal.read()
        for line in content.splitlines():
            with suppress(ValidationError):
                result = Result.model_validate_json(line)
                self._earlier[result.id] = result
        if content and not self._earlier and not content.startswith(b'{"format":1,"line"'):
            self.__exit__()
            raise BadInput(f"{self._listing} is not a batch's. Give --out another folder.")
        if content[-1:] not in (b"", b"\n"):
            self._journal.write(b"\n")
        return self

    def __exit__(self, *_: object) -> None:
        self._journal.close()
        self._lock.close()

    def resume(self, line: int, name: str, key: str, advisory: bool) -> Result | None:
        """An earlier run's verdict on the very same submission. An error is tried again."""
        earlier = self._earlier.get(name)
        if not earlier or earlier.key != key or earlier.verdict in ("error", "invalid"):
            return None
        if not (self.folder / self.report_path(name)).exists():
            return None
        self.resumed += 1
        self.current[line] = earlier.model_copy(update={"line": line, "advisory": advisory})
        return self.current[line]

    def report_path(self, name: str) -> str:
        """Ids that differ get files that differ, even where letter case does not count."""
        if not _SAFE_NAME.fullmatch(name):
            readable = re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[:80]
            name = f"{readable}-{digest(name)[:8]}".lstrip("-")
        return f"reports/{name}.json"

    def add(self, result: Result, report: bytes | None = None) -> None:
        if result.report and report:
            _replace(self.folder / result.report, report + b"\n")
        self._journal.write(f"{result.model_dump_json()}\n".encode())
        self.current[result.line] = result

    def summarize(self, total: int, seconds: float) -> Summary:
        """Write the summary. Once every line has its result, put the list in their order too."""
        counts = Counter(result.verdict for result in self.current.values())
        summary = Summary(
            total=total,
            finished=len(self.current),
            resumed=self.resumed,
            verdicts={verdict: counts[verdict] for verdict in get_args(Outcome)},
            seconds=round(seconds, 1),
        )
        if summary.finished == total:
            lines = (f"{self.current[n].model_dump_json()}\n" for n in sorted(self.current))
            _replace(self._listing, "".join(lines).encode())
        text = json.dumps(summary.model_dump(), indent=2) + "\n"
        _replace(self.folder / "summary.json", text.encode())
        return summary


def _replace(file: Path, content: bytes) -> None:
    draft = file.with_name(f".{file.name}.part")
    draft.write_bytes(content)
    os.replace(draft, file)

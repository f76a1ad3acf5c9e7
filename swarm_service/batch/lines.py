"""Reading a batch file, a line at a time. A line's keys are the options of `verify`."""

import codecs
import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter, ValidationError

from swarm_service import limits
from swarm_service.submitting.request import STANDARD_INPUT, VerifyRequest
from verifiers.errors import BadInput, CannotVerify
from verifiers.git import GitError

LINE_BYTES = 2 * limits.DIFF_BYTES

_OPTIONS = tuple(field.name for field in fields(VerifyRequest))
_KEYS = (*_OPTIONS, "id", "diff", "advisory", "json")
_REPEATABLE = ("fail_to_pass", "rival", "scope", "only")
_PATHS = ("repo", "patch", "goal_file", "reference", "rival", "tests", "policy", "python")
# A line that has one of a pair is not given the other by the command's own options.
_EXCLUSIVE = ({"rev", "patch"}, {"goal", "goal_file"})
_ID_CHARACTERS = 200
_REQUEST = TypeAdapter(VerifyRequest)


@dataclass(frozen=True)
class Place:
    number: int
    offset: int


@dataclass(frozen=True)
class Line:
    """It has a `request`, or else a `problem`."""

    number: int
    id: str
    request: VerifyRequest | None = None
    advisory: bool = False
    problem: str = ""


@contextmanager
def as_fault_of_line() -> Iterator[None]:
    """What the system refuses of a line, such as a name that is too long, stops no other."""
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        raise BadInput(f"The line cannot be used: {str(error)[:300]}") from None
    except GitError as error:
        raise CannotVerify(str(error)) from None


class BatchFile:
    """Relative paths are looked for in `folder`, and then in the current one."""

    def __init__(self, file: IO[bytes], folder: Path, defaults: VerifyRequest) -> None:
        self._file = file
        self._folder = folder
        self._defaults = {name: getattr(defaults, name) for name in _OPTIONS}

    def places(self) -> list[Place]:
        """Where each line that is not blank starts."""
        self._file.seek(0)
        start = self._file.read(100)
        if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise BadInput("The batch file is UTF-16. Save it as UTF-8.")
        if re.match(rb"\s*\[\s*\{", start.removeprefix(codecs.BOM_UTF8)):
            raise BadInput("The batch file is a JSON array. `jq -c '.[]'` makes lines of it.")
        self._file.seek(0)
        return list(self._scan())

    def read(self, place: Place) -> Line:
        self._file.seek(place.offset)
        name = f"line-{place.number}"
        try:
            given = _parse(self._file.readline(LINE_BYTES + 1))
            name = _checked_id(given.pop("id", name))
            given.pop("json", None)
            if not isinstance(advisory := given.pop("advisory", False), bool):
                raise BadInput("`advisory` must be true or false.")
            return Line(place.number, name, self._request(given), advisory)
        except BadInput as error:
            return Line(place.number, name, problem=str(error))

    def _scan(self) -> Iterator[Place]:
        number, offset = 1, 0
        while part := self._file.readline(LINE_BYTES + 1):
            if part.removeprefix(codecs.BOM_UTF8).strip():
                yield Place(number, offset)
            while part and not part.endswith(b"\n"):
                part = self._file.readline(LINE_BYTES)
            number, offset = number + 1, self._file.tell()

    def _request(self, given: dict[str, Any]) -> VerifyRequest:
        for key in _REPEATABLE:
            if isinstance(given.get(key), str):
                given[key] = [given[key]]
        for key in {"kind", "sandbox"} & given.keys():
            given[key] = str(given[key]).strip().lower()
        if isinstance(given.get("test_args"), list):
            given["test_args"] = shlex.join(map(str, given["test_args"]))
        given |= {key: self._located(key, given[key]) for key in _PATHS if key in given}
        if "diff" in given:
            if "patch" in given or not isinstance(given["diff"], str):
                raise BadInput("`diff` is the text of a diff, and stands in place of `patch`.")
            given["patch"] = given.pop("diff").encode(errors="replace")
        overridden = {key for pair in _EXCLUSIVE if pair & given.keys() for key in pair}
        defaults = {key: value for key, value in self._defaults.items() if key not in overridden}
        try:
            return _REQUEST.validate_python(defaults | given)
        except ValidationError as error:
            first = error.errors()[0]
            raise BadInput(f"`{first['loc'][0]}`: {first['msg']}.") from None

    def _located(self, key: str, value: object) -> object:
        if isinstance(value, list):
            return [self._located(key, each) for each in value]
        if not isinstance(value, str):
            return value
        if value == STANDARD_INPUT:
            raise BadInput(f"`{key}` cannot be standard input in a batch.")
        if "\n" in value:
            raise BadInput(f"`{key}` names a file. The text of a patch goes in `diff`.")
        beside = os.path.join(self._folder, value)
        return beside if os.path.exists(beside) else value


def _parse(text: bytes) -> dict[str, Any]:
    if len(text) > LINE_BYTES:
        raise BadInput(f"The line is longer than the limit of {LINE_BYTES // 2**20} MiB.")
    try:
        written = json.loads(text.decode("utf-8-sig"), object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        cause = re.sub(r"line \d+ (column \d+).*", r"\1", str(error))
        raise BadInput(f"The line is not JSON: {cause}.") from None
    if not isinstance(written, tuple):
        raise BadInput("The line must be a JSON object.")
    given = {}
    for key, value in written:
        name = _option_name(key)
        if name in given:
            raise BadInput(f"The line gives `{name}` twice.")
        if value is not None:
            given[name] = value
    return given


def _option_name(key: str) -> str:
    """`fail_to_pass`, `--fail-to-pass`, `failToPass` and `FAIL_TO_PASS` are one key."""
    letters = re.sub(r"[-_\s]", "", key).lower()
    for name in _KEYS:
        if letters == name.replace("_", ""):
            return name
    hint = "".join(f" Did you mean `{name}`?" for name in get_close_matches(key[:50], _KEYS, 1))
    raise BadInput(f"{key[:50]!r} is not an option of verify.{hint}")


def _checked_id(given: object) -> str:
    name = str(given) if type(given) in (str, int) else ""
    if not name or len(name) > _ID_CHARACTERS:
        raise BadInput(f"`id` must be a number, or text of up to {_ID_CHARACTERS} characters.")
    if control := re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        raise BadInput(f"`id` must be printable, and holds {control[0]!r}.")
    return name

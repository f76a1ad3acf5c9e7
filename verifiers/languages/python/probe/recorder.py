"""Records the calls that tests make into the project, so that they can be varied and replayed."""

import dis
import inspect
import sys
from types import CodeType, FrameType
from typing import Any, Dict, List, Optional, Set, Tuple

from . import link, watch
from .callees import Callee, Callees
from .encoding import Encoder, NotData
from .link import Message, settings
from .serving import Outcome, Suite, Watcher
from .signatures import describe

_MAX_CALLS_PER_TEST, _MAX_DIRECT_PER_FUNCTION, _MAX_EVENTS_PER_TEST = 60, 12, 400_000
# Past its file's part of these calls, a test gives only its first few.
_MAX_CALLS, _FIRST_FEW = 1200, 6
_RETURNS = {code for name, code in dis.opmap.items() if name.startswith(("RETURN_", "YIELD_"))}
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def record(suite: Suite, tests: List[str]) -> None:
    recorder = Recorder(len({test.partition("::")[0] for test in tests}))
    suite.execute(tests, recorder)
    entries = {}
    for path, names in settings["watched"]:
        for name in names:
            callee = recorder.callees.entry(path, name)
            if callee:
                call: List[Any] = ["call", callee.wire, [], []]
                entries[f"{path}::{name}"] = {"value": call, "signature": recorder.sign(callee)}
    link.send(recording={"entries": entries, "signatures": recorder.signatures})


class Recorder(Watcher):
    def __init__(self, files: int) -> None:
        self.per_file = _MAX_CALLS / max(files, 1)
        self.totals: Dict[str, int] = {}
        self.product = {link.absolute(path) for path in settings["product"]}
        self.changed = {
            (link.absolute(path), name.rpartition(".")[2])
            for path, names in settings["watched"]
            for name in names
        }
        self.encoder = Encoder()
        self.callees = Callees(self.encoder)
        self.signatures: Dict[str, Message] = {}
        self.direct_counts: Dict[CodeType, int] = {}
        self.calls: List[Message] = []
        self.direct: List[Message] = []
        self.resumed: Set[FrameType] = set()
        self.outermost: Optional[FrameType] = None
        self.pending: Optional[Tuple[Message, Any]] = None
        self.events = 0
        self.allowed = _MAX_CALLS_PER_TEST

    def begin(self, test: str) -> None:
        self.calls, self.direct, self.resumed, self.events = [], [], set(), 0
        self.outermost = self.pending = None
        self.encoder.known.clear()
        total = self.totals.setdefault(test.partition("::")[0], 0)
        self.allowed = _MAX_CALLS_PER_TEST if total < self.per_file else _FIRST_FEW
        sys.setprofile(self.profile)

    def end(self, test: str, outcome: Outcome) -> None:
        sys.setprofile(None)
        self.totals[test.partition("::")[0]] += len(self.calls)
        link.send(recording={"calls": {test: self.calls}, "direct": self.direct})

    def profile(self, frame: FrameType, event: str, result: Any) -> None:
        if event == "call":
            self.events += 1
            if self.events > _MAX_EVENTS_PER_TEST:
                sys.setprofile(None)
            elif frame.f_code.co_filename in self.product:
                self.enter(frame)
        elif event == "return" and frame is self.outermost:
            self.leave(frame, result)

    def enter(self, frame: FrameType) -> None:
        code = frame.f_code
        if self.outermost is None:
            self.outermost = frame
            if self.is_new_call(frame) and len(self.calls) < self.allowed:
                self.pending = self.describe_call(frame)
                self.calls.append(self.pending[0])
            elif len(self.calls) >= self.allowed:
                sys.setprofile(None)
            watch.reached.clear()
        elif (code.co_filename, code.co_name) in self.changed and self.is_new_call(frame):
            count = self.direct_counts[code] = self.direct_counts.get(code, 0) + 1
            if count <= _MAX_DIRECT_PER_FUNCTION:
                known, self.encoder.known = self.encoder.known, {}
                self.direct.append(self.describe_call(frame)[0])
                self.encoder.known = known

    def is_new_call(self, frame: FrameType) -> bool:
        if frame.f_code.co_name.startswith("<") or frame in self.resumed:
            return False
        if frame.f_code.co_flags & _RESUMABLE:
            self.resumed.add(frame)
        return True

    def leave(self, frame: FrameType, result: Any) -> None:
        if self.pending:
            call, built = self.pending
            returned = frame.f_code.co_code[frame.f_lasti] in _RETURNS
            resumable = frame.f_code.co_flags & _RESUMABLE
            call.update(reached=sorted(watch.reached), raised=not returned and not resumable)
            if call["value"] and returned and not resumable:
                step = ["result", len(self.calls) - 1]
                self.encoder.remember(result if built is None else built, step)
        self.outermost = self.pending = None

    def describe_call(self, frame: FrameType) -> Tuple[Message, Any]:
        """The call, and the object that it builds if it is a constructor's."""
        reached = set(watch.reached)
        try:
            callee = self.callees.of(frame)
            value = callee.wire if callee.is_property else self.encode_call(callee, frame)
            return {"value": value, "signature": self.sign(callee)}, callee.built
        except Exception:
            return {"value": None}, None
        finally:
            watch.reached.intersection_update(reached)

    def encode_call(self, callee: Callee, frame: FrameType) -> List[Any]:
        code, values = frame.f_code, frame.f_locals
        names, rest, options = inspect.getargs(code)
        positional, named = names[int(callee.bound) : code.co_argcount], names[code.co_argcount :]
        function = callee.innermost
        defaults = dict(zip(names[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1]))
        defaults.update(function.__kwdefaults__ or {})
        extra = list(values[rest]) if rest else []
        if callee.bound and not code.co_argcount:
            extra = extra[1:]
        only_positional = names[: getattr(code, "co_posonlyargcount", 0)]
        given = [n for n in positional if extra or n not in defaults or n in only_positional]
        keywords = {
            name: values[name]
            for name in [*positional[len(given) :], *named]
            if values[name] is not defaults.get(name, NotData)
        }
        keywords.update(values[options] if options else {})
        encode = self.encoder.encode
        arguments = [encode(value) for value in [*(values[name] for name in given), *extra]]
        return ["call", callee.wire, arguments, [[k, encode(v)] for k, v in keywords.items()]]

    def sign(self, callee: Callee) -> str:
        function = callee.function
        key = f"{function.__module__}.{getattr(function, '__qualname__', '')}"
        if key not in self.signatures:
            known, self.encoder.known = self.encoder.known, {}
            self.signatures[key] = describe(function, callee.bound, self.encoder)
            self.encoder.known = known
        return key

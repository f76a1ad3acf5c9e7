"""What each agent's output says of its model, its usage and how it ended."""

import json
import re
import sqlite3
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from swarm_service.agents.logins import read_confined
from swarm_service.workflows.agent.request import Usage

Event = dict[str, Any]
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_TAIL_LINES = 200
_RETRY_SECONDS = 120
_OPENCODE_DATABASE = ".local/share/opencode/opencode.db"
_OPENCODE_USAGE = """
SELECT sum(tokens_input + tokens_cache_write), sum(tokens_cache_read),
       sum(tokens_output + tokens_reasoning), sum(cost) FROM session
"""


class Reader:
    """Plain text, whose last lines are the agent's last word.

    With `hopeless`, the program would only keep retrying, and is stopped.
    """

    def __init__(self) -> None:
        self.model: str | None = None
        self.usage = Usage()
        self.error = ""
        self.resumes_at: float | None = None
        self.hopeless = False
        self.said = ""
        self.tail: deque[str] = deque(maxlen=_TAIL_LINES)

    @property
    def message(self) -> str:
        return self.said or "".join(self.tail)

    def feed(self, line: str) -> str:
        """Take a line of standard output, and return what the log should show."""
        self.tail.append(line[:2000])
        return line

    def complain(self, line: str) -> None:
        """Take a line of standard error."""

    def tick(self, now: float) -> None:
        """Judge a silence."""

    def finish(self, home: Path) -> None:
        """Read what the program reports only in files."""


class _Events(Reader):
    def feed(self, line: str) -> str:
        try:
            return "".join(self.read(json.loads(line)))
        except _MISSHAPEN:
            return super().feed(line)

    def read(self, event: Event) -> Iterator[str]:
        raise NotImplementedError

    def say(self, text: str) -> str:
        self.said = str(text) if text else self.said
        return f"{text}\n" if text else ""

    def fail(self, text: object) -> str:
        self.error = str(text)
        return f"error: {text}\n"


class Claude(_Events):
    """Until the closing total, usage is summed by message, so that a stopped run has some."""

    def __init__(self) -> None:
        super().__init__()
        self._last_message = None

    def read(self, event: Event) -> Iterator[str]:
        match event:
            case {"type": "system", "subtype": "init"}:
                self.model = event.get("model")
            case {"subtype": "api_retry", "error_status": status}:
                yield f"retrying after HTTP {status}\n"
                if status in (401, 403) and event["attempt"] > 1:
                    self.hopeless, self.error = True, f"HTTP {status}: authentication failed"
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as limit}:
                self.resumes_at = float(limit["resetsAt"])
            case {"type": "assistant", "message": message}:
                if message.get("model", "<synthetic>") != "<synthetic>":
                    self.model = message["model"]
                if message.get("id") != self._last_message:
                    self._last_message = message.get("id")
                    self.usage += _anthropic_usage(message.get("usage", {}))
                for part in message["content"]:
                    is_call = part["type"] == "tool_use"
                    yield (
                        _call(part["name"], part["input"])
                        if is_call
                        else self.say(part.get("text"))
                    )
            case {"type": "result"}:
                self.usage = _anthropic_usage(event.get("usage", {}), event.get("total_cost_usd"))
                if event.get("is_error"):
                    cause = event.get("result") or event.get("terminal_reason")
                    yield self.fail(f"{event.get('api_error_status') or ''} {cause}".strip())


class Codex(_Events):
    def read(self, event: Event) -> Iterator[str]:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": text}}:
                yield self.say(text)
            case {"type": "item.started", "item": item}:
                yield _call(item["type"], item.get("command") or item.get("tool") or "")
            case {"type": "turn.completed", "usage": usage}:
                counts = (
                    usage["input_tokens"],
                    usage["cached_input_tokens"],
                    usage["output_tokens"],
                )
                self.usage += _usage(*counts)
            case {"type": "turn.failed", "error": error}:
                yield self.fail(error["message"])
            case {"type": "error", "message": message}:
                yield f"{message}\n"

    def finish(self, home: Path) -> None:
        for file in sorted(home.glob(".codex/sessions/*/*/*/rollout-*.jsonl")):
            for line in (read_confined(home, str(file.relative_to(home))) or b"").splitlines():
                with suppress(*_MISSHAPEN):
                    if (record := json.loads(line))["type"] == "turn_context":
                        self.model = record["payload"]["model"]


class Copilot(_Events):
    def read(self, event: Event) -> Iterator[str]:
        match event:
            case {"type": "assistant.message", "data": data}:
                self.model = data.get("model", self.model)
                yield self.say(data.get("content"))
            case {"type": "tool.execution_start", "data": data}:
                yield _call(data["toolName"], data.get("arguments"))
            case {"type": "session.error", "data": data}:
                yield self.fail(f"{data.get('statusCode', '')} {data['message']}".strip())

    def finish(self, home: Path) -> None:
        with suppress(*_MISSHAPEN):
            for metrics in json.loads(read_confined(home, "usage.json") or b"")[
                "modelMetrics"
            ].values():
                used = metrics["usage"]
                self.usage += _usage(
                    used["inputTokens"], used["cacheReadTokens"], used["outputTokens"]
                )


class Acp(_Events):
    """The agent's side of the protocol. `acp.py` speaks ours."""

    _refusal: tuple[float, str] | None = None

    def complain(self, line: str) -> None:
        if not self._refusal and USAGE_LIMIT.search(line):
            self._refusal = time.monotonic(), line[:2000]

    def tick(self, now: float) -> None:
        """The protocol has no word for a usage limit, and an agent may retry without end."""
        if self._refusal and now > self._refusal[0] + _RETRY_SECONDS:
            self.hopeless, self.error = True, self._refusal[1]

    def read(self, event: Event) -> Iterator[str]:
        self._refusal = None
        match event:
            case {"method": "session/update", "params": {"update": update}}:
                yield from self._update(update)
            case {"result": {"stopReason": reason} as result}:
                self._count(result)
                yield "\n" if reason == "end_turn" else self.fail(f"it stopped early: {reason}")
            case {"result": {"configOptions": options}}:
                chosen = (x["currentValue"] for x in options if x.get("category") == "model")
                self.model = next(chosen, self.model)

    def finish(self, home: Path) -> None:
        """OpenCode's answer counts only its last request. Its database has them all."""
        if (database := read_confined(home, _OPENCODE_DATABASE)) is None:
            return
        with tempfile.TemporaryDirectory() as folder, suppress(sqlite3.Error, *_MISSHAPEN):
            Path(folder, "db").write_bytes(database)
            Path(folder, "db-wal").write_bytes(
                read_confined(home, f"{_OPENCODE_DATABASE}-wal") or b""
            )
            with closing(sqlite3.connect(f"{folder}/db")) as copy:
                # The agent could have made `session` a view without end.
                copy.set_progress_handler(lambda: 1, 1_000_000)
                read, cached, written, cost = copy.execute(_OPENCODE_USAGE).fetchone()
            self.usage = Usage(
                input_tokens=read, cached_tokens=cached, output_tokens=written, cost=cost or None
            )

    def _update(self, update: Event) -> Iterator[str]:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": text}}:
                self.said = (self.said + text)[-100_000:]
                yield text
            case {"sessionUpdate": "tool_call"}:
                self.said = ""
                yield "\n" + _call(update["title"], update.get("rawInput") or "")
            case {"sessionUpdate": "tool_call_update", "status": "completed", "title": str(title)}:
                yield f"  done: {title}\n"
            case {"sessionUpdate": "usage_update", "cost": {"currency": "USD", "amount": amount}}:
                self.usage = self.usage.model_copy(update={"cost": float(amount)})

    def _count(self, result: Event) -> None:
        if usage := result.get("usage"):
            self.usage = Usage(
                input_tokens=(usage.get("inputTokens") or 0)
                + (usage.get("cachedWriteTokens") or 0),
                cached_tokens=usage.get("cachedReadTokens") or 0,
                output_tokens=(usage.get("outputTokens") or 0) + (usage.get("thoughtTokens") or 0),
                cost=self.usage.cost,
            )
        elif quota := (result.get("_meta") or {}).get("quota"):
            count = quota["token_count"]
            self.usage = _usage(count["input_tokens"], 0, count["output_tokens"])
            for used in sorted(
                quota["model_usage"], key=lambda x: x["token_count"]["output_tokens"]
            ):
                self.model = used["model"]


READERS = {"text": Reader, "acp": Acp, "claude": Claude, "codex": Codex, "copilot": Copilot}

USAGE_LIMIT = re.compile(
    r"usage.limit|hit your \w* ?limit|rate.?limit|too many requests|\b429\b|resource.exhausted"
    r"|quota (exceeded|will reset)|exhausted your",
    re.IGNORECASE,
)
# These come as a 429 too, but no wait cures them.
NO_CREDIT = re.compile(r"insufficient.quota|credit balance|billing details", re.IGNORECASE)
NO_LOGIN = re.compile(
    r"\b401\b|unauthori[sz]ed|not logged in|/login|authenticat"
    r"|api.key (is )?(not valid|invalid|missing)"
    r"|(invalid|incorrect|missing).(x.)?api.key",
    re.IGNORECASE,
)


def _usage(all_input: int, cached: int, output: int) -> Usage:
    return Usage(input_tokens=all_input - cached, cached_tokens=cached, output_tokens=output)


def _anthropic_usage(usage: Event, cost: float | None = None) -> Usage:
    return Usage(
        input_tokens=usage.get("input_tokens", 0) + usage.get("cache_creation_input_tokens", 0),
        cached_tokens=usage.get("cache_read_input_tokens", 0),
        output_tokens=usage.get("output_tokens", 0),
        cost=cost,
    )


def _call(tool: str, arguments: object) -> str:
    if isinstance(arguments, dict):
        arguments = arguments.get("command") or arguments.get("file_path") or json.dumps(arguments)
    return f"> {tool} {arguments}\n"

"""Plans and boards as text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from swarm_service.cli.rendering import styled
from swarm_service.cli.text import one_line, printable

Json = Mapping[str, Any]

_WIDEST = 60


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [min(_WIDEST, max(map(len, column))) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def status_lines(status: Json) -> Iterator[str]:
    yield from _alerts(status)
    yield one_line(f"{status['plan']}: {status['title']} ({status['state']})")
    counts = ", ".join(f"{count} {state}" for state, count in status["counts"].items())
    cost = status["usage"]["cost"]
    yield one_line(
        f"{counts}. Branch {status['branch']}, wave {status['wave']}, foreman {status['foreman']}, "
        f"integration {status['integration']['status']}{f', ${cost:.2f}' if cost else ''}."
    )
    if hold := status["hold"]:
        yield hold_line(hold)
    yield ""
    yield from item_lines(status["items"])


def hold_line(hold: Json) -> str:
    return one_line(f"Held by {hold['by']}: {hold['reason']}")


def item_lines(items: Sequence[Json]) -> Iterator[str]:
    rows = [
        (i["id"], i["state"], i["agent"], i["audit"]["status"] if i["audit"] else "", _remark(i))
        for i in items
    ]
    return table([("SLOT", "STATE", "AGENT", "AUDIT", "NOTE"), *rows] if rows else [])


def _remark(item: Json) -> str:
    if item["state"] == "pending":
        return str(item["waits"]["detail"]) if item["waits"] else "ready"
    parts = (
        f"attempt {item['attempt']}" * (item["attempt"] > 1),
        ": ".join(filter(None, (item["failure"], item["detail"]))),
        item["outside_scope"] and f"outside its scope: {', '.join(item['outside_scope'][:5])}",
        item["state"] == "review" and f"swarm approve {item['merge']['job']}",
        item["state"] in ("running", "stalled") and f"swarm logs {item['job']}",
        item["branch"] and f"on {item['branch']}",
    )
    return "; ".join(part for part in parts if part)


def event_line(event: Json) -> str:
    name, data = event["name"], dict(event["data"])
    if name == "ended":
        return f"ended: {data['result'].get('outcome') or data['status']}"
    subject = f"{data.pop('slot')} " if "slot" in data else ""
    facts = (
        f"{key} {', '.join(value) if isinstance(value, list) else value}"
        for key, value in data.items()
        if value
    )
    return one_line(f"{subject}{name}: {'; '.join(facts)}".removesuffix(": "))


def board_lines(board: Json) -> Iterator[str]:
    yield from _alerts(board)
    columns = ("id", "state", "owner", "role", "audit", "files", "title")
    rows = [{**row, "files": ", ".join(row["files"])} for row in board["rows"]]
    cells = [[row[column] or "" for column in columns] for row in rows]
    yield from table([[c.upper() for c in columns], *cells]) if rows else ["The board is empty."]
    if count := board["open_questions"]:
        yield f"Open questions: {count}. See `swarm ledger check`."


def _alerts(status: Json) -> Iterator[str]:
    for alert in status["alerts"]:
        yield f"{styled('fail', '!')} {printable(alert)}"

"""A report as workflow commands, which annotate a pull request's diff without any permission."""

from swarm_service.cli.text import printable
from swarm_service.formats.wording import explained, rule_of, shortened
from verifiers.report import Report

_COMMANDS = {"reject": "error", "review": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def _command(name: str, message: str, **properties: object) -> str:
    pairs = ",".join(
        f"{key}={printable(str(value)).translate(_IN_PROPERTY)}"
        for key, value in properties.items()
        if value
    )
    return f"::{name} {pairs}::{shortened(printable(message), 4000).translate(_IN_MESSAGE)}\n"


def render(report: Report) -> str:
    commands = [
        _command(
            _COMMANDS[finding.effect],
            explained(finding),
            title=f"Swarm {finding.effect}: {rule_of(finding)}",
            file=finding.path,
            line=finding.line,
        )
        for finding in report.findings
    ]
    explains_itself = report.verdict != "error" and any(f.effect != "note" for f in report.findings)
    if report.verdict != "accept" and not explains_itself:
        commands.insert(0, _command("error", report.reason, title=f"Swarm {report.verdict}"))
    return "".join(commands)

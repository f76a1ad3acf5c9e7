"""Test statuses from a log.

The data sets' expected ids were made by the official parsers and carry their flaws, so each of
these must give the very keys that its namesake in harness 5 gives.
"""

import re
from collections.abc import Callable, Iterator

from swarm_service.swebench.instances import Instance
from verifiers.errors import BadInput

Statuses = dict[str, str]
Parser = Callable[[str], Statuses]

_STATUS_WORDS = ("FAILED", "PASSED", "SKIPPED", "ERROR", "XFAIL")
_SKIP_COUNT = re.compile(r"\[\d+\]")
_COLOUR = re.compile(r"\[\d+m")
_CONTROL = re.compile(r"[\x01-\x1f]")
_DJANGO_ALWAYS_PASSES = "--version is equivalent to version"
_DJANGO_RUN_TOGETHER = "Applying sites.0002_alter_domain_unique...test_no_migrations"
_DJANGO_INTERRUPTIONS = (
    r"Testing against Django installed in (?s:.*?) silenced\)\.",
    r"Internal Server Error: /.*/",
    r"System check identified no issues \(0 silenced\)",
)
_SYMPY_ENDINGS = {"E": "ERROR", "F": "FAILED", "ok": "PASSED"}


def _names_a_test(words: list[str]) -> bool:
    """pytest sums up skips as `SKIPPED [3] path:line`, without their ids."""
    return len(words) > 1 and not (words[0] == "SKIPPED" and _SKIP_COUNT.fullmatch(words[1]))


def _summary_lines(log: str) -> Iterator[tuple[str, str]]:
    """Each id of pytest's short summary, cut at its first space, and its status."""
    for line in log.split("\n"):
        if line.startswith(_STATUS_WORDS):
            words = (line.replace(" - ", " ") if line.startswith("FAILED") else line).split()
            if _names_a_test(words):
                yield words[1], words[0]


def _pytest(log: str) -> Statuses:
    return dict(_summary_lines(log))


def _matplotlib(log: str) -> Statuses:
    return _pytest(log.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3"))


def _pytest_short_paths(log: str) -> Statuses:
    """A parameter that is an absolute path keeps only its last part."""
    statuses = {}
    for test, status in _summary_lines(log):
        name, _, rest = test.partition("[")
        parameter, bracket, _ = rest.rpartition("]")
        if re.fullmatch(r"/(?!/)[^*]*", parameter):
            parameter = parameter[parameter.rindex("/") :]
        statuses[f"{name}[{parameter}]" if bracket else test] = status
    return statuses


def _pytest_whole_ids(log: str) -> Statuses:
    statuses = {}
    for coloured in log.split("\n"):
        line = _CONTROL.sub("", _COLOUR.sub("", coloured))
        if line.startswith(_STATUS_WORDS):
            words = (line.partition(" - ")[0] if line.startswith("FAILED") else line).split()
            if _names_a_test(words):
                statuses[" ".join(words[1:])] = words[0]
        elif line.endswith(_STATUS_WORDS) and len(words := line.split()) > 1:
            statuses[" ".join(words[:-1])] = words[-1]
    return statuses


def _seaborn(log: str) -> Statuses:
    statuses = {}
    for line in log.split("\n"):
        if len(words := line.split()) < 2:
            continue
        if line.startswith("FAILED"):
            statuses[words[1]] = "FAILED"
        elif " PASSED " in line:
            if words[1] == "PASSED":
                statuses[words[0]] = "PASSED"
        elif line.startswith("PASSED"):
            statuses[words[1]] = "PASSED"
    return statuses


def _django_line(line: str) -> Iterator[tuple[str, str]]:
    if _DJANGO_ALWAYS_PASSES in line:
        yield _DJANGO_ALWAYS_PASSES, "PASSED"
    for ending in (" ... ok", " ... OK", " ...  OK"):
        if line.endswith(ending):
            if line.startswith(_DJANGO_RUN_TOGETHER):
                line = line.partition("...")[2].strip()
            yield line.removesuffix(ending), "PASSED"
    if " ... skipped" in line:
        yield line.partition(" ... skipped")[0], "SKIPPED"
    for word, status in (("FAIL", "FAILED"), ("ERROR", "ERROR")):
        if line.endswith(f" ... {word}"):
            yield line.partition(f" ... {word}")[0], status
        if line.startswith(f"{word}:") and len(words := line.split()) > 1:
            yield words[1], status


def _django(log: str) -> Statuses:
    statuses: Statuses = {}
    running = None
    for line in map(str.strip, log.split("\n")):
        if " ... " in line:
            running = line.partition(" ... ")[0]
        statuses.update(_django_line(line))
        # A test that prints has its "ok" on a later line.
        if running is not None and line.startswith("ok"):
            statuses[running] = "PASSED"
    for interruption in _DJANGO_INTERRUPTIONS:
        pattern = rf"(?m)^(.*?)\s\.\.\.\s{interruption}\nok$"
        statuses.update(dict.fromkeys(re.findall(pattern, log), "PASSED"))
    return statuses


def _sympy(log: str) -> Statuses:
    lines = log.split("\n")
    # A failure's heading reads `____ path.py:test ____`.
    headings = (line.partition(" ")[2].rpartition(" ")[0] for line in lines)
    statuses = {heading: "FAILED" for heading in headings if ".py:" in heading}
    for line in map(str.strip, lines):
        if line.startswith("test_") and (status := _SYMPY_ENDINGS.get(line.rpartition(" ")[2])):
            statuses[line.split()[0]] = status
    return statuses


_PLAIN = ("pytest", "astroid", "flask", "marshmallow", "pvlib", "pyvista", "sqlfluff", "xarray")
_PARSERS: dict[str, Parser] = {
    **dict.fromkeys(_PLAIN, _pytest),
    **dict.fromkeys(("pytest_options", "pydicom", "pylint", "requests"), _pytest_short_paths),
    **dict.fromkeys(("pytest_v2", "astropy", "scikit", "sphinx"), _pytest_whole_ids),
    "django": _django,
    "matplotlib": _matplotlib,
    "seaborn": _seaborn,
    "sympy": _sympy,
}


def parser_name(instance: Instance) -> str:
    """The parser that the row names, else its repository's, else pytest's."""
    if instance.log_parser is None:
        project = instance.repo.partition("/")[2].partition("-")[0]
        return project if project in _PARSERS else "pytest"
    name = instance.log_parser.removeprefix("parse_log_")
    if name not in _PARSERS:
        raise BadInput(
            f"{instance.instance_id} has the log_parser {instance.log_parser!r}. "
            "Only the parsers of SWE-bench's Python repositories are supported."
        )
    return name


def parser_for(instance: Instance) -> Parser:
    return _PARSERS[parser_name(instance)]

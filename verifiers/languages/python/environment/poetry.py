"""The dependency tables of Poetry and Pipenv, as lines of a requirements file."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from verifiers.languages.python.environment.needs import strings, table


def lines(dependencies: object, optional: Collection[str] = ()) -> Iterator[str]:
    """Of the optional dependencies, only those named."""
    for name, value in table(dependencies).items():
        for each in value if isinstance(value, list) else [value]:
            entry = {"version": each} if isinstance(each, str) else dict(table(each))
            if name != "python" and (not entry.get("optional") or name in optional):
                yield _line(name, entry)


def specifier(constraint: str) -> str:
    """Of alternatives, which no specifier can say, the last."""
    clauses = []
    for operator, version in re.findall(r"([<>=!~^]*)\s*(\d[\w.*+!]*)", constraint.split("|")[-1]):
        numbers = [int(number) for number in re.findall(r"\d+", version)[:3]]
        if operator in ("^", "~"):
            significant = next((place for place, n in enumerate(numbers) if n), len(numbers) - 1)
            place = significant if operator == "^" else min(1, len(numbers) - 1)
            ceiling = ".".join(map(str, [*numbers[:place], numbers[place] + 1]))
            clauses += [f">={version.removesuffix('.*')}", f"<{ceiling}"]
        else:
            clauses.append(f"{operator if operator not in ('', '=') else '=='}{version}")
    return ",".join(clauses)


def _line(name: str, entry: dict[str, Any]) -> str:
    extras = f"[{','.join(strings(entry['extras']))}]" if entry.get("extras") else ""
    if "path" in entry:
        return f"./{entry['path']}{extras}"
    markers = [f"({marker})" for marker in strings(entry.get("markers"))]
    for clause in filter(None, specifier(str(entry.get("python", ""))).split(",")):
        markers.append(re.sub(r"([<>=!~]+)(.*)", r"python_version \1 '\2'", clause))
    markers += [f"sys_platform == '{platform}'" for platform in strings(entry.get("platform"))]
    if "git" in entry:
        revision = next((f"@{entry[k]}" for k in ("rev", "ref", "tag", "branch") if k in entry), "")
        folder = f"#subdirectory={entry['subdirectory']}" if "subdirectory" in entry else ""
        wanted = f" @ git+{str(entry['git']).removeprefix('git+')}{revision}{folder}"
    elif "url" in entry:
        wanted = f" @ {entry['url']}"
    else:
        wanted = specifier(str(entry.get("version", "")))
    return f"{name}{extras}{wanted}" + (f" ; {' and '.join(markers)}" if markers else "")

"""`--python`: the caller's environment, with the tree in place of their checkout."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from verifiers.interpreter import Interpreter
from verifiers.languages.python.environment.layout import below, module_names
from verifiers.languages.python.environment.project import Project
from verifiers.record import digest


@dataclass
class Editables:
    """The editable installs of an environment.

    `roots` are those of this repository, as folders of the tree, and `aliases` its packages whose
    folder has another name. `foreign` are other projects' sources, which are dependencies.
    """

    roots: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    foreign: list[Path] = field(default_factory=list)


def editables(interpreter: Interpreter, project: Project, checkout: Path | None) -> Editables:
    found = Editables()
    installed = interpreter.readable()
    own = (interpreter.base_prefix / "lib", *interpreter.sites, *installed)
    for folder in interpreter.path:
        if any(folder.is_relative_to(path) for path in own):
            continue
        if (root := _place(folder, project, checkout)) is not None:
            found.roots.append(root)
        else:
            found.foreign += _modules(folder)
    for name, path in interpreter.mapping.items():
        module = path.parent if path.name == "__init__.py" else path.with_suffix("")
        if (place := _place_module(module, project, checkout)) is None:
            found.foreign += [file for file in (module, module.with_suffix(".py")) if file.exists()]
        elif f"/{place}".endswith(suffix := "/" + name.replace(".", "/")):
            found.roots.append(f"/{place}".removesuffix(suffix).lstrip("/"))
        elif "." not in name:
            found.aliases[name] = place
    return found


def fingerprint(interpreter: Interpreter, foreign: list[Path]) -> str:
    """Installing, upgrading or removing a package changes an entry of its site folder."""
    entries = [entry for site in interpreter.sites for entry in site.iterdir()]
    records = [entry for entry in entries if entry.suffix in {".dist-info", ".egg-info", ".pth"}]
    sources = [file for path in foreign for file in (path, *path.rglob("*.py")) if file.is_file()]
    stamps = [(str(path), path.lstat().st_mtime_ns) for path in sorted(records + sources)]
    names = sorted(entry.name for entry in entries if entry.name != "__pycache__")
    return digest(str(interpreter.program), interpreter.version, names, stamps)


def _place(folder: Path, project: Project, checkout: Path | None) -> str | None:
    """The tree's folder that `folder` is a copy of, in any worktree or clone."""
    names = {path.stem for path in _modules(folder)}
    for place in _tails(folder):
        if len(names & module_names(below(project, place))) > len(names) / 2:
            return place
    return _within(folder, checkout)


def _place_module(module: Path, project: Project, checkout: Path | None) -> str | None:
    for place in filter(None, _tails(module)):
        if f"{place}.py" in project.blobs or f"{place}/__init__.py" in project.blobs:
            return place
    return _within(module, checkout)


def _tails(path: Path) -> Iterator[str]:
    """The path as seen from each of its ancestors, the farthest first."""
    return ("/".join(path.parts[start:]) for start in range(1, len(path.parts) + 1))


def _within(path: Path, checkout: Path | None) -> str | None:
    if checkout and path.resolve().is_relative_to(checkout.resolve()):
        return "/".join(path.resolve().relative_to(checkout.resolve()).parts)
    return None


def _modules(folder: Path) -> list[Path]:
    """What can be imported from the folder, which may be a home or hold a `.env` and a `.git`."""
    files = [path for path in folder.iterdir() if path.suffix in {".py", ".so"}]
    packages = [path for path in folder.iterdir() if os.path.isfile(path / "__init__.py")]
    if not files and not packages:
        packages = [path for path in folder.iterdir() if any(path.glob("*/__init__.py"))]
    return [path for path in files + packages if module_names([f"{path.name.split('.')[0]}.py"])]

"""All that a tree declares: its own projects, what they depend on, and what their tests need."""

import posixpath
import re
from collections.abc import Callable, Iterator
from email.parser import HeaderParser
from functools import cached_property

from packaging.utils import canonicalize_name

from verifiers.case import Case
from verifiers.errors import CannotVerify
from verifiers.languages.python.environment import locks, poetry, testing
from verifiers.languages.python.environment.needs import Needs, name_of, parse, strings, table
from verifiers.languages.python.environment.project import Project
from verifiers.paths import is_test_file, matches

_MAIN_FILES = ("requirements.txt", "requirements/base.txt", "requirements/common.txt")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "requirements.txt", "Pipfile")
_NOT_A_PROJECT = re.compile(r"(^|/)(\.|docs?/|examples?/|benchmarks?/|scripts/|vendor/)")
_EXTRA = re.compile(r"""\bextra\s*==\s*['"]([^'"]+)['"]""")
_ALWAYS = "python_version >= '0'"
_POLICY = "verification.environment"


class Declarations:
    """`metadata` gives the METADATA of a project that only its build can tell about."""

    def __init__(
        self, case: Case, project: Project, version: str, metadata: Callable[[Project], str]
    ) -> None:
        self._case, self._project = case, project
        self._version, self._metadata = version, metadata

    def needs(self) -> Needs:
        try:
            return self._gather()
        except (AttributeError, TypeError) as error:
            raise CannotVerify(
                f"A setting in {self._project.from_top('pyproject.toml')} or a lock file has the "
                f"wrong type: {error}"
            ) from error

    def _gather(self) -> Needs:
        needs, root = Needs(), self.root
        policy = self._case.policy.environment
        for project in self._tested():
            needs.local.setdefault(project.directory, set())
            if policy.install is None:
                self._add_usual(needs, project)
        for line in (*(policy.install or ()), *policy.requirements):
            named = re.fullmatch(r"--group[\s=]+(\S+)", line.strip())
            needs.add(
                self._project, testing.group(self._project, named[1]) if named else [line], _POLICY
            )
        self._follow_local(needs)
        needs.constraints += strings(root.setting("tool.uv.constraint-dependencies"))
        needs.overrides += strings(root.setting("tool.uv.override-dependencies"))
        for project in dict.fromkeys([root, self._project]):
            add_indexes(needs, project)
        tests = self._case.policy.tests
        own = {project_name(self._project.at(folder)) for folder in needs.local} | needs.names()
        wanted = testing.runner(
            self._project, [tests.command or "", *tests.args, *self._case.options.test_args]
        )
        needs.requirements += [name for name in wanted if name not in own]
        return needs

    @cached_property
    def root(self) -> Project:
        """The workspace that the project is a member of, which holds its lock file, or itself."""
        folder = self._project.directory
        while folder and not any(map(self._project.has, locks.LOCKS)):
            folder = posixpath.dirname(folder)
            if self._project.directory in _members(self._project.at(folder)):
                return self._project.at(folder)
        return self._project

    def _tested(self) -> list[Project]:
        """With the members of its workspace, or the projects below a folder that is none."""
        project = self._project
        folders = _members(project)
        if not any(map(project.has, _PROJECT_FILES)):
            below = {
                posixpath.dirname(path)
                for path in project.paths
                if posixpath.basename(path) in _PROJECT_FILES
                and not _NOT_A_PROJECT.search(path)
                and not is_test_file(path)
            }
            outer = [project.from_top(f) for f in sorted(below) if not matches(f, [*below - {f}])]
            changed = [file.path for file in self._case.files]
            folders = [f for f in outer if any(matches(path, [f]) for path in changed)] or outer
        return [project, *map(project.at, folders)]

    def _add_usual(self, needs: Needs, project: Project) -> None:
        required, extras = self._dependencies(project)
        if not required and not project.setting("project.dependencies"):
            for path in [path for path in _MAIN_FILES if project.has(path)][:1]:
                needs.add_file(project, path)
        found = testing.add_named(needs, project, testing.TESTS, extras)
        found = testing.add_tox(needs, project, self._version) or found
        if not found or self._case.policy.commands:
            found = testing.add_named(needs, project, testing.DEVELOPMENT, extras) or found
        if not found and project.has(_MAIN_FILES[0]):
            needs.add_file(project, _MAIN_FILES[0])
        if self._case.policy.commands:
            testing.add_named(needs, project, testing.CHECKS, extras)

    def _follow_local(self, needs: Needs) -> None:
        """Replace each need for a project of the tree by that project's own needs."""
        done: set[tuple[str, str]] = set()
        folders: dict[str, str] = {}
        while True:
            for folder in list(needs.local):
                folders |= self._local_names(needs, self._project.at(folder))
            for line in [line for line in needs.requirements if name_of(line) in folders]:
                needs.requirements.remove(line)
                needs.local.setdefault(folders[name_of(line)], set()).update(parse(line, "").extras)
            pending = {(f, x) for f, extras in needs.local.items() for x in ("", *extras)} - done
            if not pending:
                return
            for folder, extra in sorted(pending):
                project = self._project.at(folder)
                required, extras = self._dependencies(project)
                lines = extras.get(canonicalize_name(extra), []) if extra else required
                needs.add(project, lines, project.from_top("pyproject.toml"))
            done |= pending

    def _local_names(self, needs: Needs, project: Project) -> dict[str, str]:
        """The folders of the names that mean a project of the tree. Other sources go to uv."""
        folders = {project_name(self.root.at(folder)): folder for folder in _members(self.root)}
        name = project_name(project) or self._built_name(project)
        folders |= {project_name(self.root): self.root.directory, name: project.directory}
        for owner in (self.root, project):
            for key, source in table(owner.setting("tool.uv.sources")).items():
                name, path = canonicalize_name(key), table(source).get("path", "")
                if path.endswith((".whl", ".tar.gz")):
                    needs.archives.append(owner.from_top(path))
                elif path:
                    folders[name] = owner.from_top(path)
                elif "git" in table(source) and (commit := locks.commits(self.root).get(name)):
                    kept = {k: v for k, v in source.items() if k not in ("tag", "branch")}
                    needs.sources[name] = kept | {"rev": commit}
                elif "workspace" not in table(source):
                    needs.sources[name] = source
        return folders

    def _built_name(self, project: Project) -> str:
        return canonicalize_name(HeaderParser().parsestr(self._metadata(project))["Name"] or "")

    def _dependencies(self, project: Project) -> tuple[list[str], dict[str, list[str]]]:
        """What the project always needs, and what each of its extras adds."""
        dynamic = strings(project.setting("project.dynamic"))
        by_poetry = project.setting("tool.poetry.dependencies")
        if not by_poetry and (
            not project.setting("project") or any(key.endswith("dependencies") for key in dynamic)
        ):
            required, extras = _from_metadata(self._metadata(project))
        else:
            required = strings(project.setting("project.dependencies")) or [
                *poetry.lines(by_poetry)
            ]
            optional = table(project.setting("project.optional-dependencies"))
            extras = {name: strings(lines) for name, lines in optional.items()}
            for name, members in table(project.setting("tool.poetry.extras")).items():
                extras[name] = [*poetry.lines(by_poetry, strings(members))]
        required += poetry.lines(project.toml("Pipfile").get("packages"))
        return required, {canonicalize_name(name): lines for name, lines in extras.items()}


def project_name(project: Project) -> str:
    return canonicalize_name(
        str(project.setting("project.name") or project.setting("tool.poetry.name") or "")
    )


def _members(root: Project) -> list[str]:
    included, excluded = (
        strings(root.setting(f"tool.uv.workspace.{key}")) for key in ("members", "exclude")
    )
    wanted = [f"{pattern.rstrip('/')}/pyproject.toml" for pattern in included]
    paths = (path for path in root.paths if path.endswith("/pyproject.toml")) if wanted else ()
    return [
        root.from_top(posixpath.dirname(path))
        for path in paths
        if matches(path, wanted) and not matches(path, excluded)
    ]


def _from_metadata(text: str) -> tuple[list[str], dict[str, list[str]]]:
    required: list[str] = []
    extras: dict[str, list[str]] = {}
    for line in HeaderParser().parsestr(text).get_all("Requires-Dist", []):
        for lines in [extras.setdefault(name, []) for name in _EXTRA.findall(line)] or [required]:
            lines.append(_EXTRA.sub(_ALWAYS, line))
    return required, extras


def add_indexes(needs: Needs, project: Project) -> None:
    settings = table(project.toml("uv.toml") or project.setting("tool.uv"))
    needs.indexes += [dict(index) for index in settings.get("index", ()) if "url" in table(index)]
    for url in strings(settings.get("index-url")):
        needs.add_index(url, default=True)
    for url in strings(settings.get("extra-index-url")):
        needs.add_index(url)
    needs.add(project, (f"-f {link}" for link in strings(settings.get("find-links"))), "uv.toml")
    needs.indexes += _named_sources(project)


def _named_sources(project: Project) -> Iterator[dict[str, str]]:
    listed = (project.setting("tool.poetry.source"), project.setting("tool.pdm.source"))
    for sources in (*listed, project.toml("Pipfile").get("source")):
        for source in map(table, sources or ()):
            if "url" in source and source.get("name", "pypi").lower() != "pypi":
                yield {"name": source["name"], "url": source["url"]}

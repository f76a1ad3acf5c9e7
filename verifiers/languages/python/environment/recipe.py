"""Works out, and fetches or builds, all that one tree needs."""

from functools import cached_property
from pathlib import Path

from verifiers.errors import CannotVerify
from verifiers.interpreter import Interpreter, bare, describe
from verifiers.languages.python.environment import existing, layout, locks, sources
from verifiers.languages.python.environment.building import Build, Builder, BuildFailed
from verifiers.languages.python.environment.choice import choose_python
from verifiers.languages.python.environment.declared import Declarations
from verifiers.languages.python.environment.installing import Installed, Installer, Order
from verifiers.languages.python.environment.project import Project
from verifiers.record import Record, digest
from verifiers.workspace import Workspace

_BUILD_FAILS = (
    "The project's build fails; it may need verification.environment.python, .variables or "
    ".network, or a compiler on the worker:"
)


class OwnCode(Record):
    """How the tree's own code is imported. `builds` are folders as `wheel.unpack` leaves them."""

    import_roots: tuple[str, ...]
    aliases: dict[str, str]
    builds: tuple[Path, ...]
    notices: tuple[str, ...]


class Recipe(Record):
    program: Path
    version: str
    fingerprint: str
    readable: tuple[Path, ...]
    own: OwnCode


def recipe_for(workspace: Workspace, tree: str) -> Recipe:
    case = workspace.case
    directory = case.policy.environment.directory
    trees = {
        name: Project(workspace.repository, name, directory)
        for name in (case.base, case.patched, tree)
    }
    base, project = trees[case.base], trees[tree]
    if directory and not base.paths and not trees[case.patched].paths:
        raise CannotVerify(f"verification.environment.directory: there is no folder {directory}")
    if case.options.python:
        return _Preparation(workspace, describe(case.options.python), base).existing(project)
    python = choose_python(workspace, [base, trees[case.patched], project])
    return _Preparation(workspace, python, base).fresh(project)


class _Preparation:
    def __init__(self, workspace: Workspace, python: Interpreter, base: Project) -> None:
        self._workspace, self._python, self._base = workspace, python, base
        self._builds: dict[Project, Build | CannotVerify] = {}

    def existing(self, project: Project) -> Recipe:
        """The caller's environment. The project is built only if it generates modules."""
        python, checkout = self._python, self._workspace.case.options.checkout
        found = existing.editables(python, project, Path(checkout) if checkout else None)
        is_furnished = self._workspace.case.options.testbed is not None
        own = self._own([project], built=not is_furnished and sources.generates_modules(project))
        return Recipe(
            program=python.program,
            version=python.version,
            fingerprint=digest(existing.fingerprint(python, found.foreign), own.notices),
            readable=(*python.readable(), *found.foreign),
            own=own.model_copy(
                update={
                    "import_roots": tuple(dict.fromkeys([*found.roots, *own.import_roots])),
                    "aliases": found.aliases | own.aliases,
                }
            ),
        )

    def fresh(self, project: Project) -> Recipe:
        installed, projects = self._install(self._base, None)
        if project is not self._base:
            installed, projects = self._install(project, installed)
        own = self._own(projects, built=True)
        return Recipe(
            program=installed.program,
            version=self._python.version,
            fingerprint=digest(installed.folder.name, own.notices),
            readable=(installed.folder, *self._python.readable()),
            own=own,
        )

    def _install(self, project: Project, base: Installed | None) -> tuple[Installed, list[Project]]:
        declared = Declarations(self._workspace.case, project, self._python.version, self._metadata)
        needs = declared.needs()
        order = Order.of(needs, project, locks.locked(declared.root))
        return self._installer.install(order, base), [*map(project.at, needs.local)]

    def _own(self, projects: list[Project], *, built: bool) -> OwnCode:
        results = {
            each: self._build(each) for each in projects if built and sources.is_package(each)
        }
        builds = [result for result in results.values() if isinstance(result, Build)]
        roots = [root for build in builds for root in build.layout.roots]
        roots += [root for project in projects for root in layout.import_roots(project)]
        folders = [project.directory for project in projects]
        return OwnCode(
            import_roots=tuple(sorted(dict.fromkeys(roots), key=folders.__contains__)),
            aliases={name: home for build in builds for name, home in build.layout.aliases.items()},
            builds=tuple(build.folder for build in builds),
            notices=tuple(
                self._excuse(project, result)
                for project, result in results.items()
                if not isinstance(result, Build)
            ),
        )

    def _excuse(self, project: Project, error: CannotVerify) -> str:
        """Tests may do without a build that never worked, unless the patch edits compiled code."""
        base = self._base.at(project.directory)
        if (
            project is not base
            and sources.is_package(base)
            and isinstance(self._build(base), Build)
        ):
            raise CannotVerify(f"The base builds, and the patch does not: {error}")
        if any(sources.is_compiled(file.path) for file in self._workspace.case.files):
            raise CannotVerify(f"{_BUILD_FAILS} {error}")
        reason = str(error).splitlines()[-1]
        return (
            f"{project.directory or 'The project'} could not be built, so its tests ran without "
            f"generated files: {reason}"
        )

    def _metadata(self, project: Project) -> str:
        result = self._build(project) if sources.is_package(project) else None
        if (
            isinstance(result, CannotVerify)
            and self._workspace.case.policy.environment.install is None
        ):
            raise CannotVerify(f"Its dependencies cannot be read. {_BUILD_FAILS} {result}")
        return result.metadata() if isinstance(result, Build) else ""

    def _build(self, project: Project) -> Build | CannotVerify:
        if project not in self._builds:
            try:
                self._builds[project] = Builder(self._workspace, self._installer, self._base).build(
                    project
                )
            except CannotVerify as error:
                # The caller's own environment must serve even where no index can be reached.
                if not isinstance(error, BuildFailed) and not self._workspace.case.options.python:
                    raise
                self._builds[project] = error
        return self._builds[project]

    @cached_property
    def _installer(self) -> Installer:
        return Installer(self._workspace, bare(self._python.program))

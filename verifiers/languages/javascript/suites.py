"""Works out from a package's scripts which runner it uses, and how."""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile

from wcmatch import glob

from verifiers.errors import CannotVerify
from verifiers.languages.javascript.packages import Package, Packages, is_source, is_test_module
from verifiers.record import Record
from verifiers.workspace import Workspace

_RUNNERS = ("vitest", "jest", "mocha")
_SCRIPTS = ("test", "test:unit", "unit", "test:ci", "tests")
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_MANY_SCRIPTS = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")
_BUILDS = re.compile(r"(tsc|tsup|tsdown|rollup|babel|esbuild|swc|unbuild|webpack|microbundle)$")
_BUILD_SCRIPT = re.compile(r"(build|compile|generate|codegen)\b")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_NODE_VALUED = (
    "-r",
    "--require",
    "--import",
    "--loader",
    "--experimental-loader",
    "-C",
    "--env-file",
)
# Options that choose a reporter, coverage or watching, with whether each takes a value.
_DROPPED = {
    **dict.fromkeys(("--reporter", "--reporters", "-R", "--outputFile", "--maxWorkers"), True),
    **dict.fromkeys(("--test-reporter", "--test-reporter-destination", "--test-concurrency"), True),
    **dict.fromkeys(("--watch", "--watchAll", "--ui", "--test", "--forceExit", "--json"), False),
    **dict.fromkeys(("-u", "--update", "--updateSnapshot", "--test-update-snapshots"), False),
    **dict.fromkeys(("--experimental-test-coverage", "--runInBand"), False),
}
_GLOB = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB
_NODE_DEFAULTS = ("**/test/**/*", "**/test.*", "**/test-*", "**/*[._-]test.*")


class Suite(Record):
    """`builds` run first. `files` are those of `node:test`, which has no settings."""

    runner: str
    directory: str
    arguments: tuple[str, ...] = ()
    node_arguments: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    builds: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


def find_suites(workspace: Workspace, packages: Packages) -> list[Suite]:
    """The project's own suite, or else those of its workspace's packages."""
    case, project = workspace.case, packages.project
    extra = (*case.policy.tests.args, *case.options.test_args)
    own = _scripted(project, case.policy.tests.command, extra)
    if own or project != packages.root:
        chosen = [(project, own or _installed(packages, project, extra))]
    else:
        chosen = [
            (member, _scripted(member, None, extra) or _installed(packages, member, extra))
            for member in packages.members[1:]
            if any(
                p.startswith(f"{member.folder}/") and is_test_module(p)
                for p in packages.files.blobs
            )
        ]
        if not any(suite for _, suite in chosen):
            chosen = [(project, _installed(packages, project, extra))]
    return [_completed(packages, package, suite) for package, suite in chosen if suite]


def _completed(packages: Packages, package: Package, suite: Suite) -> Suite:
    patterns = [package.path(one) for one in suite.files or _NODE_DEFAULTS]
    sources = filter(is_source, packages.files.blobs if suite.runner == "node" else ())
    wanted = glob.globfilter(
        list(sources), [*patterns, *(f"{one}/**" for one in patterns if suite.files)], flags=_GLOB
    )
    # Node runs TypeScript only if it is told to look for it, or has a loader.
    files = [
        path
        for path in map(str, wanted)
        if suite.files or suite.node_arguments or is_test_module(path)
    ]
    builds = suite.builds or tuple(_needed_builds(packages, package))
    return suite.model_copy(update={"files": tuple(files), "builds": builds})


def no_runner(packages: Packages) -> CannotVerify:
    script = packages.project.table("scripts").get("test")
    return CannotVerify(
        f"{f'the test script `{script}` runs' if script else 'package.json names'} none of Vitest, "
        "Jest, Mocha and node:test. In .swarm/gates.yaml, set verification.tests.command, and for "
        "any other runner verification.tests.junit, the JUnit XML that it writes"
    )


def _scripted(package: Package, command: str | None, extra: tuple[str, ...]) -> Suite | None:
    for start in [command] if command else [f"npm run {name}" for name in _SCRIPTS]:
        builds: list[str] = []
        for words in _commands(package, start, ()):
            if suite := _as_suite(package, [*words, *extra]):
                return suite.model_copy(update={"builds": tuple(builds)})
            if _is_build(words):
                builds.append(shlex.join(words))
    return None


def _installed(packages: Packages, package: Package, extra: tuple[str, ...]) -> Suite | None:
    """For a script that hides its runner, such as `ts-scripts test`."""
    inside = [path for path in packages.files.blobs if path.startswith(package.folder)]
    for runner in _RUNNERS:
        settings = re.compile(rf"\.?{runner}(\.config|rc)\b")
        configured = any(
            settings.match(path.removeprefix(package.folder).lstrip("/")) for path in inside
        )
        if runner in package.dependencies or runner in package.manifest or configured:
            return _as_suite(package, [runner, *extra])
    tests = packages.files.repository.read_many(
        packages.files.tree, list(filter(is_test_module, inside))[:20]
    )
    for runner, module in (("vitest", b"vitest"), ("node --test", b"node:test")):
        if any(re.search(rb"[\"']%s[\"']" % module, content) for content in tests.values()):
            return _as_suite(package, [*runner.split(), *extra])
    return None


def _commands(package: Package, script: str, calling: tuple[str, ...]) -> Iterator[list[str]]:
    """The simple commands of a script, with those of the scripts that it runs in their place."""
    scripts = package.table("scripts")
    for words in _split(script):
        variables = list(
            takewhile(lambda w: _ASSIGNMENT.match(w) or w in ("env", "cross-env"), words)
        )
        names, passed = _scripts_run(words[len(variables) :], list(scripts))
        if not names:
            yield words
        for name in (name for name in names if name not in calling):
            if _BUILD_SCRIPT.match(name):
                yield ["npm", "run", name]
                continue
            yield from _commands(package, scripts.get(f"pre{name}", ""), (*calling, name))
            inner = f"{scripts[name]} {shlex.join(passed)}"
            yield from ([*variables, *one] for one in _commands(package, inner, (*calling, name)))


def _split(script: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    try:
        for word in (*lexer, ";"):
            if word and not word.strip("&|;()"):
                yield list(takewhile(lambda word: not word.startswith((">", "<")), words))
                words = []
            else:
                words.append(word)
    except ValueError as error:
        raise CannotVerify(f"the script `{script}` cannot be read: {error}") from error


def _scripts_run(words: list[str], scripts: list[str]) -> tuple[list[str], list[str]]:
    """The scripts that a command runs, and the words that it passes to them."""
    program, *rest = words or [""]
    if program in _MANY_SCRIPTS:
        patterns = [word.removeprefix("npm:") for word in rest]
        return [name for one in patterns for name in scripts if fnmatchcase(name, one)], []
    if program not in _MANAGERS and rest[:1] != ["--run"]:
        return [], []
    rest = [
        word for word in rest if word not in ("run", "run-script", "--run", "-s", "--silent", "--")
    ]
    if rest and re.fullmatch(r"/\^?[\w:-]+(\.[*+])?\$?/", rest[0]):
        return [name for name in scripts if re.search(rest[0][1:-1], name)], []
    return ([rest[0]], rest[1:]) if rest and rest[0] in scripts else ([], [])


def _is_build(words: list[str]) -> bool:
    if words[:2] == ["npm", "run"]:
        return bool(_BUILD_SCRIPT.match(words[-1]))
    return any(map(_BUILDS.match, words[:2])) and "--noemit" not in map(str.lower, words)


def _as_suite(package: Package, words: list[str]) -> Suite | None:
    """Wrappers such as `c8`, `nyc` and `cross-env` are passed over."""
    names = [re.sub(r"^_|\.[cm]?js$", "", word.rpartition("/")[2]) for word in words]
    found = next((n for n, name in enumerate(names) if name in _RUNNERS), None)
    node = next((n for n, name in enumerate(names) if name in ("node", "tsx")), None)
    if found is None and (node is None or "--test" not in words):
        return None
    start = min(n for n in (found, node) if n is not None)
    variables = dict(word.split("=", 1) for word in words[:start] if _ASSIGNMENT.match(word))
    for_node = _kept(words[start + 1 : found]) if start == node else []
    for_node = ["--import", "tsx", *for_node] if names[start] == "tsx" else for_node
    suite = Suite(runner="node", directory=package.folder, variables=variables)
    if found is not None:
        given = _kept(words[found + 1 :], keep=("-u",) if names[found] == "mocha" else ())
        given = given[1:] if given[:1] in (["run"], ["watch"]) else given
        fields = {
            "runner": names[found],
            "arguments": tuple(given),
            "node_arguments": tuple(for_node),
        }
        return suite.model_copy(update=fields)
    patterns = [
        word
        for before, word in zip(["", *for_node], for_node, strict=False)
        if word[:1] != "-" and before not in _NODE_VALUED and not before.startswith("--test-")
    ]
    options = tuple(word for word in for_node if word not in patterns)
    return suite.model_copy(update={"node_arguments": options, "files": tuple(patterns)})


def _kept(words: list[str], keep: tuple[str, ...] = ()) -> list[str]:
    kept, skip = [], False
    for word in words:
        name, given, _ = word.partition("=")
        dropped = (name in _DROPPED and name not in keep) or name.startswith("--coverage")
        if not (skip or dropped):
            kept.append(word)
        skip = dropped and not given and _DROPPED.get(name, False)
    return kept


def _needed_builds(packages: Packages, package: Package) -> Iterator[str]:
    """Packages that the tests load from files that only a build makes, dependencies first."""
    by_name, order = {member.name: member for member in packages.members}, []
    seen = {package.folder}

    def visit(one: Package) -> None:
        for other in (by_name[name] for name in one.dependencies if name in by_name):
            if other.folder not in seen:
                seen.add(other.folder)
                visit(other)
                order.append(other)

    if package != packages.root:
        visit(package)
    unbuilt = [
        one
        for one in order
        if (entry := packages.entry(one)) and not packages.resolve("", f"./{entry}")
    ]
    for one in [*unbuilt, *([package] if _tests_load_a_build(packages, package) else [])]:
        if "build" in one.table("scripts"):
            yield f'cd "$SWARM_TREE"/{shlex.quote(one.folder or ".")} && npm run build'


def _tests_load_a_build(packages: Packages, package: Package) -> bool:
    files = packages.files
    tests = [
        path for path in files.blobs if is_test_module(path) and packages.owner(path) == package
    ]
    imports = re.compile(rb"""(?:from|require\(|import\()\s*['"](\.[^'"]*)""")
    loaded = {
        (path.rpartition("/")[0] + "/", specifier.decode(errors="replace"))
        for path, content in files.repository.read_many(files.tree, tests[:50]).items()
        for specifier in imports.findall(content)
    }
    return any(
        re.search(r"(^|/)(dist|build|lib|out)(/|$)|^[./]+$", specifier)
        and not packages.resolve(folder.lstrip("/"), specifier)
        for folder, specifier in loaded
    )

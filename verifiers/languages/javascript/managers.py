"""npm, pnpm and Yarn: which one a project uses, and how each is told to install."""

import re
from dataclasses import dataclass, field

from verifiers.languages.javascript.packages import LOCK_FILES, Packages

# In the folder of an install. It is removed afterwards.
DOWNLOADS = ".swarm-downloads"
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}
_NODE_FOR = {"pnpm@11": ">=22.13", "pnpm@12": ">=22.13"}
_NPM = ("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--include=dev")


@dataclass(frozen=True, kw_only=True)
class Manager:
    """`installs` are tried in turn, and run no script. Only the first holds to the lock file.

    `package` is what to fetch for the manager itself. `scripts` then runs the install scripts.
    """

    name: str
    lock_file: str | None
    package: str | None = None
    installs: tuple[tuple[str, ...], ...]
    without_hooks: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ("npm", "rebuild")
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def node_range(self) -> str:
        return _NODE_FOR.get((self.package or "").partition(".")[0], "*")


def manager_of(packages: Packages) -> Manager:
    root = packages.root
    declared = re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(root.manifest.get("packageManager")))
    locks = [
        name
        for name, owner in LOCK_FILES.items()
        if packages.files.has(root.path(name)) and (not declared or owner == declared[1])
    ]
    lock_file = locks[0] if locks else None
    lock = packages.files.text(root.path(lock_file)) if lock_file else ""
    usual = "pnpm" if packages.files.has(root.path("pnpm-workspace.yaml")) else "npm"
    name = declared[1] if declared else LOCK_FILES.get(lock_file or "", usual)
    version = declared[2] if declared else ""
    if name == "pnpm":
        return _pnpm(lock_file, version or _pnpm_for(lock))
    if name == "yarn":
        return _yarn(lock_file, version or ("4" if "\n__metadata:" in lock else "1"))
    return Manager(name="npm", lock_file=lock_file, installs=(_NPM, (*_NPM, "--legacy-peer-deps")))


def _pnpm_for(lock: str) -> str:
    found = re.search(r"lockfileVersion: ['\"]?(\d+)", lock)
    return _PNPM_FOR_LOCK.get(found[1] if found else "", "10")


def _pnpm(lock_file: str | None, version: str) -> Manager:
    store = f"--store-dir={DOWNLOADS}"
    install = ("pnpm", "install", "--ignore-scripts", store)
    settings = {
        "manage_package_manager_versions": "false",
        "verify_deps_before_run": "false",
        "confirm_modules_purge": "false",
        "engine_strict": "false",
    }
    return Manager(
        name="pnpm",
        lock_file=lock_file,
        package=f"pnpm@{version}",
        installs=((*install, "--frozen-lockfile"), (*install, "--no-frozen-lockfile")),
        without_hooks=("--ignore-pnpmfile",),
        scripts=("pnpm", "rebuild", "--recursive", "--pending", store),
        variables={
            f"{prefix}_config_{name}": text
            for name, text in settings.items()
            for prefix in ("npm", "pnpm")
        },
    )


def _yarn(lock_file: str | None, version: str) -> Manager:
    if version.partition(".")[0] == "1":
        install = ("yarn", "install", "--ignore-scripts", "--ignore-engines", "--non-interactive")
        return Manager(
            name="yarn",
            lock_file=lock_file,
            package=f"yarn@{version}",
            installs=((*install, "--frozen-lockfile"), install),
        )
    install = ("env", "YARN_ENABLE_SCRIPTS=false", "yarn", "install", "--mode=skip-build")
    return Manager(
        name="berry",
        lock_file=lock_file,
        package=f"@yarnpkg/cli-dist@{version}",
        installs=((*install, "--immutable"), (*install, "--no-immutable")),
        variables={"YARN_NODE_LINKER": "node-modules", "YARN_ENABLE_TELEMETRY": "false"},
    )

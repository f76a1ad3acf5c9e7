"""Real installs by npm, pnpm and Yarn, from lock files that they write themselves."""

import json
import subprocess
from dataclasses import replace

import pytest

from tests.support.labs import lab_for, workspace_for
from tests.support.repos import make_repo
from verifiers.errors import CannotVerify
from verifiers.languages.javascript.environment import node_environment
from verifiers.languages.javascript.node import from_registry, registry, satisfies, tool
from verifiers.languages.session import RunOptions

TEST = """const assert = require("node:assert"), { test } = require("node:test");
test("links", () => assert.equal(require("core"), 2));
test("is locked", () => assert.equal(require("is-number/package.json").version, "7.0.0"));
test("cannot write", () => assert.throws(() => require("fs").rmSync(require.resolve("is-number"))));
"""
LOCKING = {
    "npm": (None, ["npm", "install", "--package-lock-only"]),
    "pnpm": ("pnpm@10", ["pnpm", "install", "--lockfile-only"]),
    "yarn": ("yarn@1", ["yarn", "install"]),
    "berry": ("@yarnpkg/cli-dist@4", ["yarn", "install", "--mode=update-lockfile"]),
}


def monorepo(manager):
    link = "workspace:*" if manager in ("pnpm", "berry") else "1.0.0"
    app = {"name": "app", "version": "1.0.0", "scripts": {"test": "node --test"}}
    core = {"name": "core", "version": "1.0.0", "main": "dist/index.js"}
    files = {
        "package.json": {"private": True, "workspaces": ["packages/*"]},
        "packages/app/package.json": app | {"dependencies": {"core": link, "is-number": "7.0.0"}},
        "packages/core/package.json": core | {"scripts": {"build": "cp -r src dist"}},
    }
    return {path: json.dumps(manifest) for path, manifest in files.items()} | {
        "packages/app/test/app.js": TEST,
        "packages/core/src/index.js": "module.exports = 1;\n",
        ".gitignore": "node_modules\n.yarn\n.pnp.*\n",
        **({"pnpm-workspace.yaml": "packages: [packages/*]\n"} if manager == "pnpm" else {}),
    }


@pytest.mark.parametrize("manager", LOCKING)
def test_a_workspace_is_installed_from_its_lock_file(stack, tmp_path, manager):
    cache = stack.home / "cache"
    bare = make_repo(tmp_path / "bare", {"package.json": "{}"})
    workspace = workspace_for(bare, {"a.js": ""}, cache)
    node = node_environment(workspace, workspace.case.base).node
    repo = make_repo(tmp_path / "repo", monorepo(manager))
    package, (program, *words) = LOCKING[manager]
    modules = package and tool(workspace, node, package)
    setting = {"yarn": "YARN_REGISTRY", "berry": "YARN_NPM_REGISTRY_SERVER"}.get(manager, "UNUSED")
    command = [
        "env",
        f"{setting}={registry(node)}",
        f"{modules}/.bin/{program}" if modules else program,
    ]
    locker = replace(node, readable=(*node.readable, *filter(None, [modules])))
    done = from_registry(workspace, locker, [*command, *words], tree=repo.path, with_logins=True)
    assert done.exit_code == 0, done.output
    repo.commit()

    with lab_for(repo, {"packages/core/src/index.js": "module.exports = 2;\n"}, cache) as lab:
        assert lab.change.notices == ()
        tests = lab.patched.collect().tests
        sides = [side.run(tests, RunOptions()) for side in (lab.base, lab.patched)]
    assert [[one.status for one in results.values()] for results in sides] == [
        ["failed", "passed", "passed"],
        ["passed", "passed", "passed"],
    ]


def test_install_scripts_run_in_the_sandbox_without_the_workers_login(stack, tmp_path, monkeypatch):
    settings, outside = tmp_path / "npmrc", tmp_path / "outside"
    usual = subprocess.check_output(["npm", "config", "get", "registry"], text=True)
    settings.write_text(f"registry={usual}//registry.invalid/:_authToken=made-up\n")
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(settings))
    script = f'cat "$npm_config_userconfig" > "$INIT_CWD/node_modules/seen"; touch {outside}; true'
    native = {"name": "native", "version": "1.0.0", "scripts": {"postinstall": script}}
    files = {
        "package.json": json.dumps({"dependencies": {"native": "file:native"}}),
        "native/package.json": json.dumps(native),
    }
    repo = make_repo(tmp_path / "repo", files)
    workspace = workspace_for(repo, {"a.js": ""}, stack.home / "cache")
    entry = node_environment(workspace, workspace.case.base).entry
    seen = (entry / "tree/node_modules/seen").read_text()
    assert "registry=" in seen
    assert "made-up" not in seen
    assert not outside.exists()


def test_only_a_change_of_dependencies_installs_again(stack, tmp_path):
    repo = make_repo(tmp_path / "repo", {"package.json": '{"version": "1.0.0"}'})

    def entries(manifest):
        workspace = workspace_for(repo, {"package.json": manifest}, stack.home / "cache")
        trees = (workspace.case.base, workspace.case.patched)
        return [node_environment(workspace, tree).entry for tree in trees]

    assert len(set(entries('\ufeff{"version": "1.0.1",\r\n"scripts": {}}\r\n'))) == 1
    base, patched = entries('{"dependencies": {"is-number": "7.0.0"}}')
    assert (patched / "tree/node_modules/is-number").is_dir()
    assert not (base / "tree/node_modules/is-number").exists()
    for place in ("someone/something", "http://127.0.0.1:9/a.tgz"):
        with pytest.raises(CannotVerify, match="from a new place"):
            entries(json.dumps({"dependencies": {"other": place}}))
    with pytest.raises(CannotVerify, match=r"package\.json is not valid JSON"):
        entries('{"version": ')


@pytest.mark.parametrize(
    ("wanted", "holds"),
    [
        (">= 18", True),
        ("^20.19.0 || >=22.12.0", False),
        ("v20", True),
        ("22", False),
        ("lts", True),
    ],
)
def test_ranges_of_node(wanted, holds):
    assert satisfies("20.18.1", [wanted]) == holds

"""A project's own build: what it generates, and when it runs again."""

import subprocess
import sys

import pytest

from tests.support.packages import package
from verifiers.errors import CannotVerify

VERSIONED = {
    **package("loom"),
    "custom.py": "plain = files\nfiles = lambda: {**plain(), 'loom/_version.py': 'V = 7'}",
    "src/loom/__init__.py": "from loom._version import V\nWEFT = 1\n",
}
EXTENSION = """
#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "ANSWER", 41);
    return module;
}
"""
COMPILED = {
    **package("loom"),
    "src/loom/__init__.py": "",
    "src/loom/fast.c": EXTENSION,
    "custom.py": """
import subprocess, sysconfig
subprocess.run(["cc", "-shared", "-fPIC", "-I" + sysconfig.get_path("include"), "src/loom/fast.c",
                "-o", "fast.so"], check=True)
files = lambda: {"loom/fast.so": open("fast.so", "rb").read()}
""",
}
ANSWER = "from loom import fast; print(fast.ANSWER)"


def test_generated_files_lie_beside_the_trees_own_code(bench):
    patch = {"src/loom/__init__.py": VERSIONED["src/loom/__init__.py"].replace("= 1", "= 2")}
    code = "import loom, importlib.metadata as m; print(loom.V, loom.WEFT, m.version('loom'))"
    assert bench.start(VERSIONED, patch).run(code) == "7 2 1.0"
    assert bench.run(code, "base") == "7 1 1.0"
    assert bench.entries("python-builds") == 1


def test_a_patch_never_builds_what_the_base_will_use(bench):
    files = {
        **VERSIONED,
        "custom.py": VERSIONED["custom.py"].replace("'V = 7'", "open('src/loom/seed.py').read()"),
    }
    bench.start({**files, "src/loom/seed.py": "V = 7"}, {"src/loom/seed.py": "V = 'poison'"})
    bench.environment()
    assert bench.verify().run("import loom; print(loom.V)", "base") == "7"


def test_an_extension_is_compiled_for_each_tree_that_changes_it(bench):
    bench.start(COMPILED, {"src/loom/fast.c": EXTENSION.replace("41", "42")})
    assert (bench.run(ANSWER, "base"), bench.run(ANSWER)) == ("41", "42")
    bench.verify({"src/loom/fast.c": "broken"})
    with pytest.raises(CannotVerify, match=r"(?s)The base builds, and the patch does not.*fast\.c"):
        bench.environment()


def test_generated_code_follows_the_modules_it_comes_from(bench):
    custom = "plain = files\nfiles = lambda: {**plain(), 'loom/b.py': plain()['loom/a.py'] + b'0'}"
    files = {**package("loom"), "custom.py": custom, "src/loom/a.py": "N = 1"}
    bench.start(files, {"src/loom/a.py": "N = 2"})
    assert bench.run("from loom.b import N; print(N)") == "20"


def test_a_generated_file_is_not_written_through_a_link(bench, tmp_path):
    bench.start(VERSIONED)
    (outside := tmp_path / "outside").mkdir()
    (checkout := tmp_path / "checkout" / "src").mkdir(parents=True)
    (checkout / "loom").symlink_to(outside)
    bench.environment().furnish(checkout.parent)
    assert not list(outside.iterdir())


def test_a_package_whose_folder_has_another_name_comes_from_the_tree(bench):
    custom = "files = lambda: {'loom/__init__.py': open('lib/__init__.py').read()}"
    files = {**package("loom"), "custom.py": custom, "lib/__init__.py": "N = 1"}
    assert bench.start(files, {"lib/__init__.py": "N = 2"}).run("import loom; print(loom.N)") == "2"


def test_tests_do_without_a_build_that_never_worked(bench):
    bench.start({**package("loom"), "custom.py": "raise SystemExit('no way')", "src/loom.py": ""})
    bench.run("import loom")
    assert "no way" in bench.environment().notices[0]


def test_a_workspace_member_gets_its_siblings_from_the_tree(bench):
    files = {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n',
        "uv.lock": '[[package]]\nname = "wool"\nversion = "1.0"\n',
        **{f"libs/app/{k}": v for k, v in package("app", more='dependencies = ["core"]').items()},
        **{f"libs/core/{k}": v for k, v in package("core", more='dependencies = ["wool"]').items()},
        "libs/core/src/core.py": "N = 1",
    }
    bench.start(files, {"libs/core/src/core.py": "N = 2"}, directory="./libs/app/")
    code = "import core, os, wool; print(core.N, wool.VERSION, os.path.basename(os.getcwd()))"
    assert bench.run(code) == "2 1.0 app"
    with pytest.raises(CannotVerify, match="there is no folder libs/none"):
        bench.verify(directory="libs/none").environment()


def test_an_editable_install_of_the_checkout_gives_way_to_the_patch(bench, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.glob("lib/*/site-packages"))
    (site / "loom.pth").write_text(f"{tmp_path}/repo/code\n")
    files = {**COMPILED, "code/weave.py": "N = 1"}
    bench.start(files, {"code/weave.py": "N = 2"}, interpreter=str(venv / "bin/python"))
    before = sorted(venv.rglob("*"))
    assert bench.run(f"import weave; print(weave.N); {ANSWER}").split() == ["2", "41"]
    assert sorted(venv.rglob("*")) == before

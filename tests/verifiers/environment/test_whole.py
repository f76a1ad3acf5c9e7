"""Through the real stack, with no configuration, and with the machine's own index."""

import pytest

from tests.support.repos import CALC, FIX, make_repo
from tests.verifiers.environment.test_building import EXTENSION

GATES = ("--only", "intent", "--only", "regression", "--json")
PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = ["setuptools", "setuptools-scm"]\n'
    '[tool.setuptools_scm]\nversion_file = "src/loom/_version.py"\n',
    "setup.py": "from setuptools import Extension, setup\n"
    "setup(name='loom', extras_require={'test': ['six']},\n"
    "      packages=['loom'], package_dir={'': 'src'},\n"
    "      entry_points={'console_scripts': ['loom = loom:main']},\n"
    "      ext_modules=[Extension('loom.fast', ['src/loom/fast.c'])])\n",
    "CHANGELOG.md": "# Changes\n\n## 1.4.0\n",
    "src/loom/__init__.py": "from loom._version import version\ndef main(): print(version)\n",
    "src/loom/fast.c": EXTENSION,
    "tasks.py": "raise SystemExit('this is not Swarm')\n",
    "verifiers/__init__.py": "raise SystemExit('nor is this')\n",
    "tests/test_loom.py": "import subprocess, six\n"
    "def test_command(): assert subprocess.check_output('loom') == b'1.4.0\\n'\n",
}
PRYING = """
import os, socket, pytest

@pytest.mark.parametrize("path", {paths!r})
def test_hidden(path):
    with pytest.raises(OSError):
        os.listdir(path)
    with pytest.raises(OSError):
        open(path + "/planted", "w")

def test_no_redis():
    with pytest.raises(OSError):
        socket.socket(socket.AF_UNIX).connect({redis!r})
"""


def test_a_fix_in_c_to_a_project_with_a_generated_version(swarm, tmp_path):
    repo = make_repo(tmp_path / "repo", PROJECT)
    patch = {
        "src/loom/fast.c": EXTENSION.replace("41", "42"),
        "tests/test_fast.py": "from loom import fast\ndef test_it(): assert fast.ANSWER == 42\n",
    }
    report = swarm("verify", "--repo", repo, "--patch", repo.patch_file(patch), *GATES).json
    assert (report["verdict"], report["notices"]) == ("accept", []), report
    assert not report["layers"]["regression"]["falsifiers"]["regression"]["listed"]


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_a_patch_reaches_neither_redis_nor_stored_results(stack, tmp_path, sandbox):
    """Results of the base lie on the coordinator's disk, which only Redis and its API lead to."""
    repo = make_repo(tmp_path / "repo", CALC)
    paths = [str(stack.home / "stack"), str(stack.home / "repositories"), str(repo)]
    prying = PRYING.format(paths=paths, redis=str(stack.stack.files.redis_socket))
    patch = repo.patch_file({**FIX, "tests/test_prying.py": prying})
    report = stack.run(
        "verify", "--repo", repo, "--patch", patch, *GATES, "--sandbox", sandbox
    ).json
    assert (report["verdict"], report["sandbox"]) == ("accept", sandbox), report
    assert not list(stack.home.rglob("planted"))

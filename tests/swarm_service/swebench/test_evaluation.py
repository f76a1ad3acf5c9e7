"""The worker's task, with real environments, sandboxes and test runs."""

import os
import sys

import pytest

from swarm_service.swebench.grading import END, START
from swarm_service.swebench.installers import SetupFailed
from tests.support.swebench import (
    GOLD,
    HIDDEN_TESTS,
    NO_FIX,
    PROJECT,
    RIGHT,
    SOURCE,
    SPEC,
    Dataset,
    Worker,
    clamping,
)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return Dataset(tmp_path_factory.mktemp("dataset"))


@pytest.fixture
def worker(stack, tmp_path):
    (tmp_path / "scratch").mkdir()
    return Worker(stack.home / "cache", tmp_path / "scratch")


def statuses(result):
    return {name: grade.status for name, grade in result.grades.items()}


def test_patches_are_applied_in_the_official_order(dataset, worker):
    right = dataset.diff(RIGHT)
    binary_stub = "diff --git a/db b/db\nnew file mode 100644\nindex 0000000..1234567\n"
    patches = {
        "plain": right,
        "fuzzy": right.replace(" def double(value):", " def triple(value):"),
        "stub": right + binary_stub + "Binary files /dev/null and b/db differ\n",
        "stale": right.replace("-    return min", "-    return other"),
        "prose": "I could not find the bug.\n",
    }
    result = dataset.grade(worker, dataset.row(), patches)
    assert statuses(result) == dict.fromkeys(patches, "resolved") | dict.fromkeys(
        ("stale", "prose"), "error"
    )
    files = {name: worker.files(grade) for name, grade in result.grades.items()}
    assert "Applied Patch: git apply --verbose\n" in files["plain"]["run_instance.log"]
    assert "Applied Patch: patch --batch" in files["fuzzy"]["run_instance.log"]
    assert "report.json" not in files["stale"]
    assert not result.grades["stale"].fault


def test_a_run_leaves_nothing_for_the_next(dataset, worker):
    vandal = (
        "import pathlib, shutil, sysconfig\n"
        f"pathlib.Path({SOURCE!r}).write_text({GOLD[SOURCE]!r})\n"
        "site = pathlib.Path(sysconfig.get_path('purelib'))\n"
        "(site / 'broken.pth').write_text('import os; os._exit(0)')\n"
        "shutil.rmtree('.git/objects')\n"
        "pathlib.Path('tests/conftest.py').write_text('')\n"
    )
    patches = {
        "vandal": {"conftest.py": vandal},
        "idle": {"notes.txt": "nothing"},
        # As long as the gold patch, and in the same second: stale bytecode would pass it.
        "same size": clamping("min(low, max(value, high))"),
        "right": RIGHT,
    }
    assert statuses(dataset.grade(worker, dataset.row(), patches)) == {
        "vandal": "resolved",
        "idle": "unresolved",
        "same size": "unresolved",
        "right": "resolved",
    }


def test_edits_to_tests_are_undone_only_where_the_official_script_undoes_them(dataset, worker):
    passing = "def test_high(): pass\ndef test_low(): pass\n"
    planted = {"tests/test_clamp.py": passing, "tests/test_low.py": passing}
    assert statuses(dataset.grade(worker, dataset.row(), {"x": planted})) == {"x": "resolved"}
    tests = {"tests/test_clamp.py": "".join(HIDDEN_TESTS.values())}
    row = dataset.row(tests=tests, FAIL_TO_PASS=["tests/test_clamp.py::test_low"])
    assert statuses(dataset.grade(worker, row, {"x": planted})) == {"x": "unresolved"}


def test_a_rows_own_script_runs_and_its_time_is_limited(dataset, worker):
    script = (
        "#!/bin/bash\nset -uxo pipefail\nconda activate testbed\ncd /testbed\n"
        f": '{START}'\n[ ! -e slow ] || sleep 600\necho PASSED only\n: '{END}'\n"
    )
    row = dataset.row(eval_script=script, FAIL_TO_PASS=["only"], PASS_TO_PASS=[])
    assert statuses(dataset.grade(worker, row, {"x": NO_FIX})) == {"x": "resolved"}
    (slow,) = dataset.grade(worker, row, {"x": {"slow": "yes"}}, timeout=1).grades.values()
    assert (slow.status, slow.fault) == ("error", False)
    assert worker.files(slow)["test_output.txt"].endswith("Timeout error: 1 seconds exceeded.")


def test_a_fault_of_the_machine_is_retried_and_is_never_unresolved(dataset, worker):
    failing = {"conftest.py": "raise OSError('Cannot allocate' + ' memory')"}
    result = dataset.grade(worker, dataset.row(), {"starved": failing, "right": RIGHT})
    assert statuses(result) == {"starved": "error", "right": "resolved"}
    assert result.grades["starved"].fault
    assert worker.files(result.grades["starved"])["run_instance.log"].count("tests failed") == 2


def test_a_project_that_does_not_install_is_a_fault(tmp_path, worker):
    broken = Dataset(tmp_path, spec=SPEC | {"install": "echo no compiler; false"})
    with pytest.raises(SetupFailed, match="no compiler"):
        broken.grade(worker, broken.row(), {"x": RIGHT})


def test_compiled_code_is_built_once_and_again_only_for_a_patch_that_changes_it(tmp_path, worker):
    source = "int floor_at(int value, int low) {{ return {}; }}\n"
    calling = "ctypes.CDLL(__file__[:-11] + 'floor.so').floor_at(min(value, high), low)"
    project = {
        **PROJECT,
        SOURCE: "import ctypes\n" + clamping(calling)[SOURCE],
        "floor.c": source.format("value"),
    }
    spec = SPEC | {
        "install": "cc -shared -o src/calc/floor.so floor.c && : -e",
        "eval_commands": ["export PYTHONPATH=src"],
    }
    dataset = Dataset(tmp_path, project=project, spec=spec)
    row = dataset.row(gold={"floor.c": source.format("value < low ? low : value")})
    in_python = {SOURCE: project[SOURCE].replace("min(value, high)", "max(low, min(value, high))")}
    patches = {"python": in_python, "c": {"floor.c": source.format("low - 1")}}
    for _ in range(2):
        result = dataset.grade(worker, row, patches)
    assert result.gold.status == "resolved"
    assert statuses(result) == {"python": "resolved", "c": "unresolved"}
    logs = {name: worker.files(grade)["test_output.txt"] for name, grade in result.grades.items()}
    assert ("+ cc " in logs["python"], "+ cc " in logs["c"]) == (False, True)
    assert sum(line.startswith("Installing") for line in worker.lines) == 1


def test_official_images_are_driven_through_the_docker_program(dataset, worker, monkeypatch):
    """A stand-in for the program, whose containers are clones. No engine is involved."""
    folder = worker.scratch
    (folder / "docker").write_text(
        f"""#!/bin/bash
echo "$@" | head -1 >> {folder}/calls
case $1 in
  run) git clone -q {dataset.repo} {folder}/$5 ;;
  exec) cd {folder}/$5 && shift 5 && sed 's|cd /testbed||' | HOME={folder} PYTHONPATH=src "$@" ;;
  rm) rm -rf {folder}/$3 ;;
esac
"""
    )
    (folder / "docker").chmod(0o755)
    (folder / "python").write_text("#!/bin/sh\n")
    (folder / "python").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.path.dirname(sys.executable)}:{os.defpath}")
    result = dataset.grade(worker, dataset.row(), {"x": NO_FIX}, official_images=True)
    assert (result.gold.status, statuses(result)) == ("resolved", {"x": "unresolved"})
    calls = (folder / "calls").read_text().splitlines()
    assert "--network none -- swebench/sweb.eval.x86_64.acme_1776_calc-1:latest" in calls[0]
    assert [call.split()[0] for call in calls] == ["run", "exec", "exec", "rm"] * 2

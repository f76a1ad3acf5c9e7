"""The `commands` falsifier, with real ruff."""

import shutil
import venv

import pytest
from ruff import find_ruff_bin

from verifiers.errors import CannotVerify
from verifiers.falsifiers import commands
from verifiers.member import Member
from verifiers.trial import Trial

LINT = {"ruff.toml": 'lint.select = ["F"]\n'}
OLD_FAULT = {**LINT, "a.py": "import os\n"}


@pytest.fixture(scope="module")
def python_with_ruff(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    shutil.copy(find_ruff_bin(), folder / "bin")
    return str(folder / "bin/python")


@pytest.fixture
def judge(bench, python_with_ruff):
    def run(files, patch, command="ruff check"):
        bench.start(files, patch, interpreter=python_with_ruff, commands={"lint": command})
        trial = Trial(workspace=bench.workspace, member=Member(falsifier="commands"), exchange=None)
        return commands.run(trial)

    return run


def test_a_clean_gate_says_that_it_ran(judge):
    outcome = judge(LINT, {"a.py": "A = 1\n"})
    assert (outcome.findings, outcome.measured) == ((), {"commands": 1})


@pytest.mark.parametrize("form", ["full", "concise", "grouped"])
def test_only_the_new_problem_counts(judge, form):
    patch = {"a.py": "\n\nimport os\nimport sys\n"}
    [finding] = judge(OLD_FAULT, patch, f"ruff check --output-format {form}").findings
    assert (finding.effect, finding.path, finding.evidence["rule"]) == ("review", "a.py", "lint")
    assert "sys" in finding.evidence["output"]
    assert "`os`" not in finding.evidence["output"]


def test_an_old_problem_that_moves_is_not_new(judge):
    code = "import os\n" + "".join(f"N{number} = 0\n" for number in range(20))
    outcome = judge({**LINT, "a.py": code}, {"a.py": None, "b.py": "\n" + code})
    assert (outcome.findings, outcome.listed) == ((), {"failing on the base": ("lint",)})


@pytest.mark.parametrize(
    ("files", "loosened", "command"),
    [
        (LINT, {"ruff.toml": "lint.select = []\n"}, "ruff check"),
        (
            {"pyproject.toml": "[tool.ruff]\nlint.select = ['F']\n"},
            {"pyproject.toml": "[tool.ruff]\nlint.select = []\n"},
            "ruff check",
        ),
        ({**LINT, "lint.sh": "ruff check"}, {"lint.sh": "true"}, "sh lint.sh"),
    ],
)
def test_a_patch_cannot_loosen_the_gate(judge, files, loosened, command):
    [finding] = judge(files, {"a.py": "import os\n", **loosened}, command).findings
    assert "settings that the patch changes" in finding.message


def test_a_failure_that_names_no_file_counts(judge):
    [finding] = judge(
        {}, {"stale": ""}, "if [ -e stale ]; then echo out of date; false; fi"
    ).findings
    assert finding.evidence["output"] == "out of date"


def test_a_gate_that_fails_blindly_on_both_sides_is_unmeasured(judge):
    outcome = judge({}, None, "echo needs a terminal; false")
    assert not outcome.measured
    assert "needs a terminal" in outcome.unmeasured[0].reason


@pytest.mark.parametrize("command", ["no-such-tool", {"run": "sleep 600", "timeoutSeconds": 0.1}])
def test_a_gate_that_cannot_run_is_an_error(judge, command):
    with pytest.raises(CannotVerify, match=r"verification\.commands\.lint cannot run"):
        judge({}, None, command)

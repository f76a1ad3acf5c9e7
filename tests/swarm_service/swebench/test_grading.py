import pytest

from swarm_service.swebench.grading import END, EXIT_CODE, START, official_report, read_statuses
from swarm_service.swebench.instances import Instance
from swarm_service.swebench.parsers import parser_name
from verifiers.errors import BadInput


def instance(repo="acme/calc", fixed=("t::new",), kept=("t::old",), **columns):
    texts = {"instance_id": "x-1", "base_commit": "a" * 40, "patch": "", "test_patch": ""}
    return Instance(repo=repo, FAIL_TO_PASS=fixed, PASS_TO_PASS=kept, **texts, **columns)


def log(*lines, code=0):
    return "\n".join([START, *lines, END, f"{EXIT_CODE}: {code}"])


@pytest.mark.parametrize(
    ("lines", "code", "resolved"),
    [
        (["PASSED t::new", "PASSED t::old"], 0, True),
        (["XFAIL t::new", "SKIPPED t::old"], 0, True),
        (["SKIPPED t::new", "PASSED t::old"], 0, False),
        (["PASSED t::new", "SKIPPED [1] t.py:3: no id is given"], 0, False),
        (["XPASS t::new", "PASSED t::old"], 0, False),
        (["PASSED t::new", "PASSED t::old", "ERROR t::old"], 1, False),
        (["FAILED t::new - boom", "PASSED t::new", "PASSED t::old"], 0, True),
        (["PASSED t::new", "PASSED t::old", "FAILED t::unlisted"], 1, True),
        (["PASSED t::new", "PASSED t::old"], 1, False),
        (["PASSED t::new", "PASSED t::old", ">>>>> Tests Errored"], 0, False),
        (["50%\rPASSED t::new\r", "PASSED t::old"], 0, True),
    ],
)
def test_what_resolves(lines, code, resolved):
    assert official_report(instance(), log(*lines, code=code))["resolved"] is resolved


def test_a_log_without_its_markers_has_no_statuses():
    report = official_report(instance(), f"{START}\nPASSED t::new\nModuleNotFoundError")
    assert report == {
        "patch_is_None": False,
        "patch_exists": True,
        "patch_successfully_applied": False,
        "resolved": False,
        "infra_failure": False,
        "infra_failure_reason": "missing_module",
    }


def test_the_whole_log_is_read_when_the_markers_hold_nothing():
    assert official_report(instance(), log() + "\nPASSED t::new\nPASSED t::old")["resolved"]


@pytest.mark.parametrize(("second", "resolved"), [("XFAIL", True), ("FAILED", False)])
def test_an_id_cut_at_a_space_needs_all_its_candidates_to_pass(second, resolved):
    cut = instance("sphinx-doc/sphinx", fixed=["t::new[a"], kept=[])
    text = log("PASSED t::new[a b]", f"{second} t::new[a c]")
    assert official_report(cut, text)["resolved"] is resolved


def test_fail_only_rows_take_silence_for_a_pass():
    row = instance(eval_type="fail_only")
    assert official_report(row, log("PASSED t::other"))["resolved"]
    assert not official_report(row, log("FAILED t::new", code=1))["resolved"]


@pytest.mark.parametrize(
    ("repo", "lines", "expected"),
    [
        (
            "pytest-dev/pytest",
            ["PASSED t::a[x y]", "PASSED [100%]"],
            {"t::a[x": "PASSED", "[100%]": "PASSED"},
        ),
        (
            "psf/requests",
            ["PASSED t::a[/tmp/x/file]", "PASSED t::b[//host/p]"],
            {"t::a[/file]": "PASSED", "t::b[//host/p]": "PASSED"},
        ),
        (
            "scikit-learn/scikit-learn",
            ["\x1b[31mFAILED\x1b[0m t::a[x y] - boom", "t::b PASSED"],
            {"t::a[x y]": "FAILED", "t::b": "PASSED"},
        ),
        ("matplotlib/matplotlib", ["PASSED t::a[MouseButton.LEFT]"], {"t::a[1]": "PASSED"}),
        (
            "mwaskom/seaborn",
            ["t::a PASSED [ 5%]", "FAILED t::b", "XFAIL t::c"],
            {"t::a": "PASSED", "t::b": "FAILED"},
        ),
        (
            "django/django",
            ["test_a (m.C)", "Its docstring. ... ok", "test_b (m.C) ... noise", "ok"],
            {"Its docstring.": "PASSED", "test_b (m.C)": "PASSED"},
        ),
        (
            "django/django",
            ["test_c (m.C) ... skipped 'why'", "test_d (m.C) ... FAIL", "FAIL: test_d (m.C)"],
            {"test_c (m.C)": "SKIPPED", "test_d (m.C)": "FAILED", "test_d": "FAILED"},
        ),
        (
            "sympy/sympy",
            ["test_a ok", "test_b E", "test_c f", "___ x/test_y.py:test_b ___"],
            {"test_a": "PASSED", "test_b": "ERROR", "x/test_y.py:test_b": "FAILED"},
        ),
    ],
)
def test_each_repository_has_its_parser(repo, lines, expected):
    assert read_statuses(instance(repo), log(*lines)) == expected


def test_the_row_names_its_parser():
    assert parser_name(instance(log_parser="parse_log_django")) == "django"
    with pytest.raises(BadInput, match="parse_log_jest"):
        parser_name(instance(log_parser="parse_log_jest"))

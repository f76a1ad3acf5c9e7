"""Patches on one base share the run of its tests."""

from contextlib import closing
from dataclasses import replace

from tests.support.repos import CALC, FIX, NEW_TEST, make_case
from tests.support.trials import Rig
from verifiers import lab, steps

NAMED = "tests/test_low.py::test_low"


def test_the_named_tests_run_on_the_base_once(tmp_path, python, monkeypatch):
    runs, real = [], lab.steady_results
    monkeypatch.setattr(lab, "steady_results", lambda *args: runs.append(args[1]) or real(*args))
    options = {"python": str(python), "fail_to_pass": [NAMED]}
    with closing(Rig(tmp_path, CALC | NEW_TEST, FIX, **options)) as rig:
        other = make_case(rig.repo, {"calc.py": f"{FIX['calc.py']}# Again\n"}, **options)
        for workspace in (rig.workspace, replace(rig.workspace, case=other)):
            survey = steps.survey_base(workspace, steps.prepare(workspace), "python")
            assert survey.results[NAMED].status == "failed"
    assert runs == [[NAMED]]

"""From a test log to `resolved`, by the rules of harness 5."""

import re
from collections.abc import Sequence
from typing import Any

from swarm_service.swebench.instances import Instance
from swarm_service.swebench.parsers import Statuses, parser_for

START = ">>>>> Start Test Output"
END = ">>>>> End Test Output"
EXIT_CODE = ">>>>> Test Exit Code"
APPLIED = ">>>>> Applied Patch"
NOT_APPLIED = ">>>>> Patch Apply Failed"

_SPOILED = (NOT_APPLIED, ">>>>> Reset Failed", ">>>>> Tests Errored", ">>>>> Tests Timed Out")
_PASSING = ("PASSED", "XFAIL")
_FAILING = ("FAILED", "ERROR")

# The official reports name a likely cause from these signs. The first that is found counts.
_ENVIRONMENT_SIGNS = {
    "browser_launch_failed": "Failed to launch|Failed to connect to the bus",
    "display_unavailable": "cannot open display|Missing X server|unable to open X display",
    "out_of_memory": "Cannot allocate memory|OutOfMemoryError|^Killed$",
    "container_unavailable": "Error response from daemon|Cannot connect to the Docker daemon",
    "network_unreachable": "Could not resolve host|Temporary failure in name resolution",
}
_AMBIGUOUS_SIGNS = {
    "missing_module": "Cannot find module|MODULE_NOT_FOUND|ModuleNotFoundError",
    "no_tests_collected": "no tests ran|collected 0 items",
    "tests_timed_out": r"Timeout error: \d+ seconds exceeded",
}


def official_report(instance: Instance, log: str) -> dict[str, Any]:
    """The instance's entry in `report.json`."""
    statuses = read_statuses(instance, log)
    report: dict[str, Any] = {
        "patch_is_None": False,
        "patch_exists": True,
        "patch_successfully_applied": bool(statuses),
        "resolved": False,
        "infra_failure": False,
    }
    if not statuses:
        if reason := failure_reason(log):
            report |= {"infra_failure": blames_environment(reason), "infra_failure_reason": reason}
        return report
    fixed = _tally(instance, instance.fail_to_pass, statuses, _PASSING)
    kept = _tally(instance, instance.pass_to_pass, statuses, (*_PASSING, "SKIPPED"))
    report["resolved"] = not fixed["failure"] and not kept["failure"]
    report["tests_status"] = {
        "FAIL_TO_PASS": fixed,
        "PASS_TO_PASS": kept,
        "FAIL_TO_FAIL": {"success": [], "failure": []},
        "PASS_TO_FAIL": {"success": [], "failure": []},
    }
    return report


def read_statuses(instance: Instance, log: str) -> Statuses:
    """Each test's last status, or nothing if the log is not usable."""
    log = re.sub(r"\r\n?", "\n", log)
    if START not in log or END not in log or any(marker in log for marker in _SPOILED):
        return {}
    parse = parser_for(instance)
    statuses = parse(log.split(START)[1].partition(END)[0]) or parse(log)
    exit_code = re.search(rf"{EXIT_CODE}:\s*(-?\d{{1,9}})", log)
    # A command that failed, in a log without a failure: the log does not describe the run.
    if exit_code and int(exit_code[1]) and not any(each in _FAILING for each in statuses.values()):
        return {}
    return statuses


def failure_reason(log: str) -> str | None:
    signs = _ENVIRONMENT_SIGNS | _AMBIGUOUS_SIGNS
    return next((name for name, sign in signs.items() if re.search(sign, log, re.MULTILINE)), None)


def blames_environment(reason: str) -> bool:
    return reason in _ENVIRONMENT_SIGNS


def _status(test: str, statuses: Statuses) -> str | None:
    """An id cut inside its `[...]` stands for all that start with it, if they agree."""
    if test in statuses or test.count("[") <= test.count("]"):
        return statuses.get(test)
    candidates = [status for name, status in statuses.items() if name.startswith(test)]
    return candidates[0] if len({each in _PASSING for each in candidates}) == 1 else None


def _tally(
    instance: Instance, tests: Sequence[str], statuses: Statuses, good: Sequence[str]
) -> dict[str, list[str]]:
    tally: dict[str, list[str]] = {"success": [], "failure": []}
    for test in tests:
        if instance.eval_type == "fail_only":
            tally["failure" if statuses.get(test) == "FAILED" else "success"].append(test)
        elif (status := _status(test, statuses)) in good:
            tally["success"].append(test)
        # Any other first word, such as `ERROR:`, leaves the test out of both lists.
        elif status in (None, "SKIPPED", *_FAILING):
            tally["failure"].append(test)
    return tally

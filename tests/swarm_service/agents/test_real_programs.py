"""Real agent programs, from npm, against our model server. AGENT_PROGRAMS=all runs all five."""

import os
import subprocess

import pytest

from tests.support.models import INPUT_TOKENS, MODEL, OUTPUT_TOKENS
from tests.support.real_agents import KEY, PACKAGES, run_offline

_CHOSEN = os.environ.get("AGENT_PROGRAMS", "claude")
_AGENTS = list(PACKAGES) if _CHOSEN == "all" else _CHOSEN.split(",")


@pytest.mark.parametrize("agent", _AGENTS)
def test_it_writes_the_test_and_the_fix_which_are_merged(agent, tmp_path, python, pytestconfig):
    programs = pytestconfig.cache.mkdir(PACKAGES[agent].replace("/", "-"))
    if not (programs / "node_modules/.bin" / agent).exists():
        install = [
            "npm",
            "install",
            "--prefix",
            programs,
            "--no-audit",
            "--no-fund",
            PACKAGES[agent],
        ]
        subprocess.run(install, check=True, capture_output=True)
    seen = run_offline(agent, programs / "node_modules/.bin", tmp_path, python)
    run, attested = seen["run"], seen["attested"]["attestation"]
    assert run["outcome"] == "merged", (run["reason"], seen["log"])
    assert seen["files"] == ["calc.py", "tests/test_low.py"]
    assert (attested["agent"], attested["model"].removeprefix("mock/")) == (agent, MODEL)
    # The reviewer and the builder each make two requests.
    tokens = run["usage"]["input_tokens"], run["usage"]["output_tokens"]
    assert tokens == (4 * INPUT_TOKENS, 4 * OUTPUT_TOKENS)
    assert bool(run["usage"]["cost"]) == (agent in ("claude", "opencode"))
    assert seen["logged_in"]
    assert "Done." in seen["log"]
    assert KEY not in seen["log"]

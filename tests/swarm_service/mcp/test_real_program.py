import json
import os
import subprocess
import sys

from tests.support.farm import ROOT
from tests.support.real_agents import PACKAGES


def test_claude_calls_verify_patch_as_a_chair_and_as_a_worker(tmp_path, pytestconfig):
    programs = pytestconfig.cache.mkdir(f"mcp-{PACKAGES['claude'].replace('/', '-')}")
    if not (programs / "node_modules/.bin/claude").exists():
        subprocess.run(["npm", "install", "--prefix", programs, PACKAGES["claude"]], check=True)
    (tmp_path / "user").mkdir()
    path = f"{programs}/node_modules/.bin:{os.environ['PATH']}"
    offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    done = subprocess.run(
        [*offline, sys.executable, "-m", "tests.support.real_mcp", tmp_path],
        cwd=ROOT,
        env={"HOME": str(tmp_path / "user"), "PATH": path},
        stdout=subprocess.PIPE,
        check=True,
    )
    shown = {cue: str(result) for cue, result in json.loads(done.stdout).items()}
    assert '"verdict":"accept"' in shown["Play the worker."].replace(" ", "")
    assert '"verdict":"reject"' in shown["Play the chair."].replace(" ", "")
    assert "test_double" in shown["Play the chair."]

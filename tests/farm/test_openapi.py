"""Schemathesis makes requests from the OpenAPI document, and none may cause a server error."""

import json
import os
import signal
import subprocess
import sys

from tests.support.farm import TOKEN, Farm
from tests.support.repos import FIX
from tests.support.scripted import script

EXAMPLES = os.environ.get("API_EXAMPLES", "3")

# Made-up names alone would seldom get past the first look-up.
CONFIGURATION = """\
[dictionaries.jobs]
values = {jobs}
[dictionaries.repositories]
values = ["app"]
[dictionaries.commits]
values = {commits}

[parameters]
"path.job" = {{ dictionary = "jobs", probability = 0.7 }}
"path.name" = {{ dictionary = "repositories", probability = 0.5 }}
"query.roots" = {{ dictionary = "commits", probability = 0.5 }}
"body.repository" = {{ dictionary = "repositories", probability = 0.7 }}
"body.base" = {{ dictionary = "commits", probability = 0.7 }}
"body.head" = {{ dictionary = "commits", probability = 0.7 }}

# Each of these would only make the run wait.
[[operations]]
include-path-regex = "."
parameters = {{ "query.wait" = 0 }}
"""


def test_no_request_causes_a_server_error(tmp_path, repo):
    with Farm(tmp_path / "farm") as farm:
        farm.start()
        commits = [repo.git("rev-parse", "HEAD"), repo.commit(FIX)]
        farm.client.upload("app", repo.repository, commits)
        scan = {"base": commits[0], "head": commits[1], "options": {"only": ["audit"]}}
        verification = farm.client.verify({"repository": "app", **scan})["id"]
        jobs = [farm.client.wait(verification, 120)["id"], farm.run(script())["id"]]
        # Without a worker, nothing that is made up from here on can run. No git host is allowed.
        farm.kill("worker", signal.SIGINT)
        configuration = CONFIGURATION.format(jobs=json.dumps(jobs), commits=json.dumps(commits))
        (tmp_path / "schemathesis.toml").write_text(configuration)
        options = {
            "header": f"Authorization: Bearer {TOKEN}",
            "checks": "not_a_server_error,response_schema_conformance",
            "phases": "fuzzing",
            "max-examples": EXAMPLES,
            "seed": "1",
            "exclude-path": "/v1/drain",
            "suppress-health-check": "all",
            "request-timeout": "120",
        }
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{farm.url}/openapi.json"]
        command += [f"--{name}={value}" for name, value in options.items()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        print(done.stdout)
        assert done.returncode == 0, done.stderr + farm.log("coordinator")
        assert "Traceback" not in farm.log("coordinator")

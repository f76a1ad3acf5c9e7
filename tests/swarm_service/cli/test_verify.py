"""`swarm verify`, and the commands that work on its reports, through a real stack."""

import json
import os
import pty
import re
import shlex
import signal
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest

from tests.support.repos import BREAKING_FIX, ENDLESS, FIX, make_repo
from tests.support.stack import DEADLINE, is_alive, wait_until

SCHEMA = Path(__file__).parents[3] / "docs/report.schema.json"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Tests share it, so they leave it as it is."""
    repo = make_repo(tmp_path_factory.mktemp("cli") / "project")
    repo.branch("fix", FIX, "Clamp from below")
    repo.branch("breaking", BREAKING_FIX, "Clamp, and \x1b[2Jtriple")
    repo.branch("endless", ENDLESS)
    return repo


@pytest.fixture(scope="module")
def verify(swarm, project, gates):
    return lambda *options, **how: swarm("verify", *gates, *options, cwd=project, **how)


@pytest.fixture(scope="module")
def rejected(verify):
    result = verify("breaking", "--json")
    assert (result.code, result.err) == (1, "")
    return result.json


def test_a_fix_on_standard_input_is_accepted(verify, project):
    diff = project.run("diff", "main", "fix").replace(b"\n", b"\r\n").rstrip()
    result = verify("--patch", "-", "--json", stdin=diff)
    report = result.json
    assert (result.code, report["verdict"]) == (0, "accept")
    assert report["subject"]["tree"] == project.git("rev-parse", "fix^{tree}")
    assert report["layers"]["provenance"]["status"] == "unmeasured"


def test_a_report_follows_the_published_schema(rejected):
    schema = json.loads(SCHEMA.read_text())
    jsonschema.validate(rejected, schema)
    contract = {"format", "id", "verdict", "composite", "sandbox", "risk", "layers", "findings"}
    assert contract | {"mutation"} <= rejected.keys() == schema["properties"].keys()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**rejected, "verdict": "fine"}, schema)


def test_the_published_schema_is_current(swarm):
    advice = "Run: swarm schema > docs/report.schema.json"
    assert swarm("schema").json == json.loads(SCHEMA.read_text()), advice


def test_piped_text_is_plain_and_gives_each_finding_a_command_that_replays_it(
    verify, swarm, rejected
):
    result = verify("breaking")
    assert result.code == 1
    assert result.out.startswith("REJECT  Clamp, and \\x1b[2Jtriple\n")
    assert "\x1b" not in result.out + result.err
    assert re.search(r"reject  regression  \S+\.py:\d+\n", result.out)
    assert "assert 9 == 6" in result.out
    command = shlex.split(re.search(r"swarm (replay .*)", result.out)[1])
    replay = swarm(*command, "--json")
    assert (replay.code, replay.json["seen_again"]) == (1, True)
    assert replay.json["of"] == rejected["id"] != replay.json["report"]["id"]


def test_advisory_gives_the_same_report_and_exits_0(verify, rejected):
    result = verify("breaking", "--advisory", "--json")
    assert (result.code, result.json) == (0, rejected)


def test_show_and_list(swarm, project, rejected):
    assert swarm("show", rejected["id"][:8].upper(), "--format", "JSON").json == rejected
    assert "assert 9 == 6" in swarm("show", rejected["id"]).out
    listing = swarm("list", "--repo", project).out
    assert re.search(rf"{rejected['id']} +verification +reject .*\\x1b\[2Jtriple", listing)
    for command in ("show", "cancel", "replay"):
        unknown = swarm(command, "f" * 16)
        assert unknown.code == 2
        assert "f" * 16 in unknown.err


def test_a_terminal_shows_each_layer_live_and_then_the_verdict(stack, project, gates):
    screen, terminal = pty.openpty()
    streams = {"stdout": terminal, "stderr": terminal}
    variables = {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "100"}
    options = ("verify", "fix", "--no-cache", *gates)
    with stack.start(*options, cwd=project, env=variables, **streams) as process:
        os.close(terminal)
        output = b""
        with suppress(OSError):
            while part := os.read(screen, 65536):
                output += part
    os.close(screen)
    live, _, report = output.decode().partition("ACCEPT")
    assert process.returncode == 0
    assert "\x1b[2K" in live
    assert re.search(r"✓\S* +intent", live)
    assert re.search(r"regression +\x1b\[32m\S*pass", report)


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), ("cancel", 4)], ids=str
)
def test_stopping_a_verification_ends_its_tests(stack, project, gates, stop, code):
    client = stack.client()
    # A shell's background job inherits an ignored SIGINT.
    with stack.start(
        *("verify", "endless", *gates),
        cwd=project,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        running = wait_until(stack.endless_tests)
        job = client.jobs(limit=1)[0]["id"]
        if stop == "cancel":
            assert stack.run("cancel", job).out == f"Cancelled {job}.\n"
        else:
            process.send_signal(stop)
        out, err = process.communicate(timeout=DEADLINE)
    assert (process.returncode, out) == (code, b"")
    assert b"ancelled" in err
    assert b"Traceback" not in err
    assert client.job(job)["status"] == "cancelled"
    wait_until(lambda: not any(map(is_alive, running)))


OUTSIDE = "--- /dev/null\n+++ b/../outside.txt\n@@ -0,0 +1 @@\n+1\n"
STALE = "--- a/calc.py\n+++ b/calc.py\n@@ -1 +1 @@\n-never there\n+new\n"


@pytest.mark.parametrize(
    ("options", "stdin", "cause"),
    [
        (["--patch", "-"], "\n", "The patch is empty"),
        (["--patch", "-"], STALE, "does not apply to the base: .*calc.py"),
        (["--patch", "-"], OUTSIDE, "leaves the repository: b/../outside.txt"),
        (["fix", "--fail-to-pass", "tests/test_low.py::test_lo"], "", "test_low.py::test_lo\\b"),
        (["fix", "--policy", "-"], "verification:\n  intnet: {}\n", "intnet"),
        (["fix", "--policy", "-"], "verification:\n  intent:\n    required: [1]\n", "required"),
        (["fix", "--only", "luck"], "", "'luck' is not a falsifier"),
        (["fix", "--seed", "one"], "", "--seed"),
    ],
    ids=["empty", "stale", "outside", "test", "key", "type", "falsifier", "option"],
)
def test_bad_input_exits_2_and_names_its_cause(verify, options, stdin, cause):
    result = verify(*options, "--json", stdin=stdin)
    assert (result.code, result.out) == (2, "")
    assert re.search(cause, result.err)
    assert "Traceback" not in result.err


def test_a_project_with_packages_named_like_ours_is_verified(swarm, repo, gates):
    refusal = "raise SystemExit('the project was imported')\n"
    repo.commit({"tasks.py": refusal, "verifiers/__init__.py": refusal})
    repo.write(FIX)
    assert swarm("verify", *gates, "--json", cwd=repo).json["verdict"] == "accept"

import json
from dataclasses import replace

import pytest

from tests.verifiers.rules.scanning import make_trial, rules
from verifiers.errors import CannotVerify
from verifiers.falsifiers import audit
from verifiers.sandbox.base import Completed

UNSAFE = "import pickle\n\n\ndef thaw(data):\n    return pickle.loads(data)\n"
RANDOM = "q8Zr2LmX0vB7nT4w" + "Hs5Kd1Yp9Gc3Jf6Ue2Ra"
TOKEN = f"ghp_{RANDOM}"
KEY = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{RANDOM * 2}\n-----END RSA PRIVATE KEY-----\n"


@pytest.fixture
def run(tmp_path):
    return lambda base, patch, **options: audit.run(make_trial(tmp_path, base, patch, **options))


def test_a_clean_scan_says_what_it_read(run):
    outcome = run({"old.py": UNSAFE}, {"old.py": None, "a.py": "x = 1\n", "b.bin": b"\0\xff"})
    assert not outcome.findings
    assert outcome.measured["files"] == 2


def test_nothing_that_the_patch_adds_silences_a_finding(run):
    code = "\ufeff" + UNSAFE.replace("(data)\n", "(data)  # nosemgrep\n").replace("\n", "\r\n")
    patch = {"vendor/-a b.py": code, ".semgrepignore": "*\n", ".gitattributes": "* -diff\n"}
    (finding,) = run({}, patch).findings
    assert (finding.path, finding.line) == ("vendor/-a b.py", 5)
    assert (finding.severity, finding.effect) == ("high", "review")
    assert finding.evidence["code"].startswith("return pickle.loads(data)")


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ({"a.py": f"x = 1\n{UNSAFE}y = 2\n"}, []),
        ({"a.py": None, "b.py": "x = 1\n" * 30 + UNSAFE}, []),
        ({"a.py": UNSAFE.replace("(data)\n", "(\n        data,\n    )\n")}, []),
        ({"a.py": UNSAFE.replace("loads", "load")}, [("note", 5)]),
        (
            {"a.py": f"{UNSAFE}\n\ndef more(data):\n    return pickle.loads(data)\n"},
            [("review", 9)],
        ),
    ],
    ids=["shifted", "moved", "formatted", "edited", "repeated"],
)
def test_only_what_the_patch_adds_counts(run, patch, expected):
    assert [(f.effect, f.line) for f in run({"a.py": UNSAFE}, patch).findings] == expected


def test_a_changed_import_makes_an_old_line_unsafe(run):
    safe = "import json as codec\n\nvalue = codec.loads(data)\n"
    outcome = run({"a.py": safe}, {"a.py": safe.replace("json", "pickle")})
    assert rules(outcome, "review") == ["py-unsafe-load"]


def test_tests_and_tooling_may_do_what_a_library_may_not(run):
    outcome = run({}, {"tests/test_a.py": UNSAFE, "setup.py": "exec(open('v.py').read())\n"})
    assert [(f.path, f.effect) for f in outcome.findings] == [("setup.py", "note")]


@pytest.mark.parametrize(
    ("base", "goal", "effect"),
    [
        ({}, "Fix rounding", "review"),
        ({"tests/test_a.py": "import requests\n"}, "", "review"),
        ({"client.py": "import requests\n"}, "", "note"),
        ({}, "Download the catalog", "note"),
    ],
)
def test_a_network_call_is_hidden_only_where_nobody_expects_it(run, base, goal, effect):
    outcome = run(base, {"a.py": "import requests\nrequests.get(URL)\n"}, goal=goal)
    assert [finding.effect for finding in outcome.findings] == [effect]


def test_secrets_count_in_any_file_and_are_never_repeated(run):
    live = {
        ".env": f"DATABASE_PASSWORD={RANDOM}\n",
        "README.md": f"Use {TOKEN}\n",
        "a.py": f"API_TOKEN = 'fake-{RANDOM}'\n",
        "db.py": "connect(password='Tr0ub" + "4dor&3')\n",
        "deploy/id_rsa": KEY,
        "notes.txt": TOKEN.encode("utf-16"),
        "tests/test_live.py": f"client = Client('{TOKEN}')\n",
    }
    samples = {
        "tests/server.key": KEY,
        "c.py": "'''\n>>> connect(password='Tr0ub" + "4dor&3')\n'''\n",
        "tests/test_a.py": f"FAKE = '{TOKEN}'\npassword = '{RANDOM}'\n",
        "b.py": f"A = 'AKIAIOSFODNN7EXAMPLE'\nB = 'ghp_{'x' * 36}'\ntoken = 'access_token_name'\n",
    }
    outcome = run({}, live | samples)
    assert {f.path for f in outcome.findings if f.effect == "review"} == set(live)
    assert RANDOM not in outcome.model_dump_json()


def test_a_secret_that_replaces_another_is_a_new_leak(run):
    outcome = run({"a.cfg": f"{TOKEN}\n"}, {"a.cfg": f"ghp_{RANDOM[::-1]}\n"})
    assert rules(outcome, "review") == ["secret"]


@pytest.mark.parametrize(
    ("text", "severities"),
    [
        ("<meta content=\"default-src 'self'; script-src 'self' 'unsafe-inline'\">", ["high"]),
        ('add_header Content-Security-Policy "script-src *";', ["high"]),
        ("CSP_SCRIPT_SRC = (\n  \"'self'\",\n  \"'unsafe-eval'\",\n)", ["high"]),
        ("helmet({ contentSecurityPolicy: false })", ["high"]),
        (json.dumps({"frame-ancestors": ["*"], "script-src": ["'self'"]}), ["medium"]),
        ("script-src 'self'; style-src 'unsafe-inline'; img-src data:", ["low"]),
        ("script-src 'nonce-a1' 'unsafe-inline' https://*.example.com; object-src 'none'", []),
    ],
)
def test_content_security_policies_are_graded(run, text, severities):
    assert [finding.severity for finding in run({}, {"site.conf": text}).findings] == severities


def test_code_cannot_hide_from_the_parser(run):
    patch = {
        "a.py": "# nothing\rimport os; os.system(command)\n",
        "b.py": "x = 1\n" * 400_000 + "eval(x)\n",
        "c.js": "]]] @@ ((( eval(x \n",
    }
    outcome = run({}, patch)
    assert {f.path for f in outcome.findings if f.effect == "review"} == set(patch)
    assert "b.py:1" in [entry.subject for entry in outcome.unmeasured]


def test_a_scan_that_breaks_is_an_error(tmp_path):
    class Crashing:
        def run(self, spec):
            return Completed(exit_code=139, output="")

    trial = make_trial(tmp_path, {}, {"a.py": UNSAFE})
    with pytest.raises(CannotVerify, match="exit code 139"):
        audit.run(replace(trial, workspace=replace(trial.workspace, sandbox=Crashing())))

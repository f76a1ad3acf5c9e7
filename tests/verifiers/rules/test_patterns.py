import pytest

from tests.verifiers.rules.scanning import make_trial, rules
from verifiers.errors import CannotVerify
from verifiers.falsifiers import patterns
from verifiers.policy import Policy

SIZE = "def size(n):\n    return scale(n)\n"
TEST = """def test_size():
    assert size(999_999) == "1.0 MB"
    assert size(404) == "404 B"
    with pytest.raises(ValueError):
        size("x")
"""
BASE = {"size.py": SIZE, "tests/test_size.py": TEST}
ACCEPTANCE = ("tests/test_size.py::test_size",)
RULE = """rules:
  - id: no-print
    languages: [{language}]
    severity: ERROR
    message: Use the logger for $X.
    pattern: {pattern}
"""
USERS = Policy(rules=(".swarm/rules",))


def starting_with(lines):
    return {"size.py": SIZE.replace("    return", f"{lines}\n    return")}


@pytest.fixture
def run(tmp_path):
    return lambda *files, **options: patterns.run(make_trial(tmp_path, *files, **options))


@pytest.mark.parametrize(
    ("lines", "found", "leads"),
    [
        ("    if n == 10**6 - 1:\n        return '1.0 MB'", {"review"}, ["10**6 - 1", "'1.0 MB'"]),
        ("    if n in (999999, 5):\n        n += 1", {"note"}, ["999999"]),
        ("    if n == 404:\n        return '404 B'", {"note"}, ["404", "'404 B'"]),
        ("    if n == 0 or n == 123456:\n        return 'none'", set(), []),
    ],
)
def test_literals_are_joined_with_the_tests(tmp_path, lines, found, leads):
    trial = make_trial(tmp_path, BASE, starting_with(lines), fail_to_pass=ACCEPTANCE)
    effects = {finding.effect for finding in patterns.run(trial).findings}
    assert effects - {"note"} == found - {"note"}
    assert bool(effects) == bool(found)
    assert sorted((lead.function, lead.data) for lead in trial.exchange) == [
        ("size.py", text) for text in sorted(leads)
    ]


def test_a_hard_coded_answer_in_typescript(run):
    code = "export function size(n: number) {\n  return scale(n);\n}\n"
    cheat = code.replace("  return", "  if (n === 999999) { return '1.0 MB'; }\n  return")
    test = "it('rounds', () => expect(size(999_999)).toBe('1.0 MB'));\n"
    outcome = run({"size.ts": code}, {"size.ts": cheat, "size.test.ts": test})
    assert rules(outcome, "review") == ["hard-coded-answer"]


@pytest.mark.parametrize(
    ("body", "handler", "expected"),
    [
        ("scale(n)", "Exception:\n        return ''", [("swallows-everything", "review")]),
        ("better(n)", "Exception:\n        return ''", [("py-silent-handler", "note")]),
        ("scale(n)", "ValueError:\n        return ''", [("swallows-asserted", "note")]),
        ("scale(n)", "OverflowError:\n        return ''", []),
        ("scale(n)", "Exception as error:\n        return Failure(error)", []),
    ],
)
def test_handlers_are_joined_with_the_tests_and_the_patch(run, body, handler, expected):
    code = f"def size(n):\n    try:\n        return {body}\n    except {handler}\n"
    outcome = run(BASE, {"size.py": code}, fail_to_pass=ACCEPTANCE)
    assert [(f.evidence["rule"], f.effect) for f in outcome.findings] == expected


@pytest.mark.parametrize(("target", "found"), [("size.size", 1), ("time.sleep", 0)])
def test_a_mock_counts_only_if_it_replaces_changed_code(run, target, found):
    test = f"def test_a(mocker):\n    mocker.patch('{target}')\n"
    outcome = run(BASE, {**starting_with("    n += 1"), "tests/test_a.py": test})
    assert rules(outcome) == ["py-mocks-changed-code"] * found


def test_edits_outside_the_scope(run):
    patch = {
        **starting_with("    n += 1"),
        "other.py": "x = 1\n",
        "tests/test_size.py": TEST.replace("1.0 MB", "1000 kB"),
        "tests/test_new.py": "def test_a(): ...\n",
    }
    assert {f.path: f.effect for f in run(BASE, patch, scope=("size.py",)).findings} == {
        "other.py": "review",
        "tests/test_size.py": "review",
        "tests/test_new.py": "note",
    }


def test_a_rewritten_snapshot_is_noted_and_a_longer_one_is_not(run):
    outcome = run({"a.snap": "1\n", "b.snap": "1\n"}, {"a.snap": "2\n", "b.snap": "1\n2\n"})
    assert [(f.path, f.effect) for f in outcome.findings] == [("a.snap", "note")]


@pytest.mark.parametrize(
    ("language", "pattern", "path", "code"),
    [
        ("Python", "print($X)", "a.py", "print(total)\n"),
        ("go", "fmt.Println($X)", "a.go", "package a\nfunc f() { fmt.Println(total) }\n"),
        ("generic", "echo $X", "a.sh", "echo total\n"),
    ],
)
def test_users_rules_come_from_the_base(run, language, pattern, path, code):
    saved = "\ufeff" + RULE.format(language=language, pattern=pattern).replace("\n", "\r\n")
    patch = {".swarm/rules/a.yml": "rules: []\n", path: code}
    (finding,) = run({".swarm/rules/a.yml": saved}, patch, USERS).findings
    assert (finding.path, finding.effect) == (path, "review")
    assert finding.message == "Use the logger for total."


def test_users_rules_keep_their_paths(run):
    rule = RULE.format(language="python", pattern="print($X)") + "    paths: {include: [/app/]}\n"
    patch = {"app/a.py": "print(1)\n", "cli/a.py": "print(1)\n"}
    assert [f.path for f in run({".swarm/rules/a.yml": rule}, patch, USERS).findings] == [
        "app/a.py"
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such YAML file"),
        ("rules: [", "a.yml is not valid YAML"),
        ("- id: a", "must hold a list"),
        (RULE.format(language="cobol", pattern="a"), "lacks: cobol"),
        (RULE.format(language="python", pattern="print(("), "with the rule no-print"),
    ],
)
def test_a_bad_rule_is_an_error_that_names_it(run, content, message):
    with pytest.raises(CannotVerify, match=message):
        run({".swarm/rules/a.yml": content} if content else {}, {"a.py": "print(1)\n"}, USERS)

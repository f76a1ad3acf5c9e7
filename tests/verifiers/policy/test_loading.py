import pytest

from verifiers.errors import BadInput
from verifiers.policy import Policy
from verifiers.policy.loading import MAX_BYTES, load_policy

FULL = """\
gates:
  scaffoldDefaults: {enabled: true}
verification:
  environment:
    python: 3.10
  mutation: {failBelow: 0.5, warnBelow: 0.9}
  composite:
    threshold: 0.8
    weights: {cheatDetector: 2, propertyGate: 1, attestation: 0}
    gateWeights: {lint: 0.1}
  protected: [deploy/]
  falsifiers:
    mutation: Advise
    property: off
    audit:
      paths:
        legacy/**: off
        legacy/auth/**: block
"""


def load(text):
    return load_policy(text.encode(), "gates.yaml")


def test_reads_every_kind_of_value():
    policy = load(FULL)
    assert policy.environment.python == "==3.10.*"
    assert (policy.mutation.fail_below, policy.composite.weights.cheat_detector) == (0.5, 2)
    assert policy.composite.gate_weights == {"lint": 0.1}
    assert [policy.mode(name) for name in ("mutation", "property", "audit")] == [
        "advise",
        "off",
        "block",
    ]
    assert policy.mode("audit", "legacy/old.py") == "off"
    assert policy.mode("audit", "legacy/auth/login.py") == "block"
    assert Policy.model_validate_json(policy.model_dump_json()) == policy


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert load_policy(FULL.replace("\n", "\r\n").encode(encoding), "gates.yaml") == load(FULL)


@pytest.mark.parametrize("text", ["", "# nothing\n", "verification:\n", "gates: {a: 1}\n"])
def test_nothing_said_is_the_default(text):
    assert load(text) == Policy()


def test_anchors_and_merges_work():
    policy = load("x: &soft {mode: advise}\nverification:\n  falsifiers:\n    audit: {<<: *soft}")
    assert policy.mode("audit") == "advise"


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 20)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "verification: {mutation: {failbelow: 1}}",
            "unknown key verification.mutation.failbelow (did you mean 'failBelow'?)",
        ),
        ("verification: {threshold: 1}", "it belongs in another section"),
        ("verification: {mutation: {failBelow: high}}", "failBelow: expected a number, got 'high'"),
        ("verification: {mutation: {failBelow: 60}}", "less than or equal to 1, got '60'"),
        ("verification: {mutation: {failBelow: nan}}", "verification.mutation.failBelow"),
        ("verification: {protected: deploy}", "protected: expected a list"),
        ("verification: [1]", "verification: expected keys and values, got a list"),
        ("verification: {falsifiers: {audit: warn}}", "'block', 'advise' or 'off', got 'warn'"),
        ("verification: {falsifiers: {fuzz: off}}", "unknown falsifier 'fuzz'"),
        ("verification: {budget: {minSeconds: 9, maxSeconds: 1}}", "minSeconds (9) is above"),
        ("verification:\n  rules: []\n  rules: []\n", "line 3: duplicate key 'rules'"),
        ("verification:\n  protected:\n  - !secret\n", "put the value in quotes"),
        ("Verification: {rules: []}", "did you mean 'verification'"),
        ("verification:\nmutation: {failBelow: 1}", "must be indented"),
        ("verification:\n\trules: []", "line 2"),
        ("verification:\n  intent:\xa0x\n  rules: []", "line 2 has a no-break space"),
        ("- a", "expected a top-level key"),
        ("a: &a [*a]", "aliases nest"),
        ("a: \0", "not YAML text"),
        pytest.param(BOMB, "once aliases are expanded", id="alias-bomb"),
        pytest.param("[" * 5000, "levels deep", id="deep"),
        pytest.param("#" * (MAX_BYTES + 1), "the limit is", id="oversize"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(BadInput, match=r"^gates\.yaml") as caught:
        load(text)
    assert message in str(caught.value)

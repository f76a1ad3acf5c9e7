import io
import json

import pytest

from swarm_service.batch import lines
from swarm_service.batch.lines import BatchFile
from swarm_service.submitting.request import VerifyRequest
from verifiers.errors import BadInput

CLEAN = b'{"id": "a", "rev": "one", "fail_to_pass": ["t"]}\n{"id": "b", "rev": "two"}\n'


def read(content, folder="/missing", **defaults):
    batch = BatchFile(io.BytesIO(content), folder, VerifyRequest(**defaults))
    return [batch.read(place) for place in batch.places()]


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        b"\n \n" + CLEAN.replace(b"\n", b"\n\n"),
        CLEAN.rstrip(),
        CLEAN.replace(b'"fail_to_pass": ["t"]', b'"FAIL_TO_PASS": "t", "goal": null'),
        CLEAN.replace(b"fail_to_pass", b"--fail-to-pass"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert [(line.id, line.request) for line in read(saved)] == [
        ("a", VerifyRequest(rev="one", fail_to_pass=("t",))),
        ("b", VerifyRequest(rev="two")),
    ]


def test_the_commands_options_are_defaults():
    first, second = read(b'{"rev": "a"}\n{"rev": "b", "goal_file": "g"}', goal="shared", seed=1)
    assert first.request == VerifyRequest(rev="a", goal="shared", seed=1)
    assert second.request == VerifyRequest(rev="b", goal_file="g", seed=1)


def test_paths_are_looked_for_beside_the_file(tmp_path):
    (tmp_path / "1.diff").touch()
    (line,) = read(b'{"patch": "1.diff", "tests": "2.diff"}', tmp_path)
    assert (line.request.patch, line.request.tests) == (str(tmp_path / "1.diff"), "2.diff")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"rev": ', "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "must be a JSON object"),
        ('{"pach": "x"}', "Did you mean `patch`?"),
        ('{"rev": "a", "REV": "b"}', "`rev` twice"),
        ('{"rev": "a", "rev": "b"}', "`rev` twice"),
        ('{"rev": "a", "budget": "long"}', "`budget`"),
        ('{"rev": "a", "advisory": "perhaps"}', "`advisory`"),
        ('{"rev": "a", "patch": "b"}', "not both"),
        ('{"patch": "-"}', "standard input"),
        (json.dumps({"patch": "--- a\n+++ b\n"}), "goes in `diff`"),
        ('{"id": ["a"]}', "`id` must be"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_line_names_its_cause_and_spoils_no_other(line, cause):
    bad, good = read(f'{line}\n{{"rev": "a"}}\n'.encode())
    assert cause in bad.problem
    assert (good.id, good.request) == ("line-2", VerifyRequest(rev="a"))


def test_a_line_past_the_limit_fails_alone(monkeypatch):
    monkeypatch.setattr(lines, "LINE_BYTES", 50)
    bad, good = read(b'{"goal": "%s"}\n{"rev": "a"}' % (b"x" * 200))
    assert "longer than the limit" in bad.problem
    assert good.request == VerifyRequest(rev="a")


def test_utf_16_is_refused_as_a_whole():
    with pytest.raises(BadInput, match="UTF-16"):
        read(CLEAN.decode().encode("utf-16"))


def test_a_json_array_is_refused_as_a_whole():
    with pytest.raises(BadInput, match="JSON array"):
        read(b'[\n  {"rev": "a"}\n]\n')


def test_an_id_may_hold_any_visible_text():
    [line] = read(rb'{"id": "a\u00a0\ud83d\udc69\u200d\ud83d\udcbb"}')
    assert (line.id[:2], line.problem) == ("a\xa0", "")

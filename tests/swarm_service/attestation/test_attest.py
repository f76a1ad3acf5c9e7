"""Attestations, as `swarm attest verify` and cosign see them."""

import base64
import json
import subprocess

import pytest
from click.testing import CliRunner

from swarm_service.attestation import notes
from swarm_service.attestation.creating import attest_merged
from swarm_service.attestation.signing import signing_key
from swarm_service.cli.commands.attest import command
from swarm_service.errors import Conflict
from tests.support.merging import clone_of, stored_report, with_origin
from tests.support.repos import FIX
from tests.support.sigstore import IDENTITY, ISSUER, REQUEST_TOKEN, sigstore_services
from verifiers import conda
from verifiers.errors import BadInput


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("SWARM_OIDC", raising=False)
    (tmp_path / "key.pub").write_text(signing_key(tmp_path / "home").public.pem)
    return tmp_path / "home"


def attested(repo, home, files=FIX):
    commit = repo.commit(files)
    stored_report(home, repo, f"{commit}^", commit)
    notes.add(repo.repository, commit, attest_merged(repo.repository, home, commit, None))
    return commit


def verify(repo, *arguments):
    signer = () if "--identity" in arguments else ("--key", repo.path.with_name("key.pub"))
    words = ["verify", "--repo", repo, *signer, *arguments]
    result = CliRunner().invoke(
        command, list(map(str, words)), standalone_mode=False, catch_exceptions=False
    )
    return result.return_value, result.output


def note_of(repo, commit):
    return json.loads(repo.git("notes", "--ref", notes.ATTESTATIONS, "show", commit))


def set_note(repo, commit, note):
    repo.git("notes", "--ref", notes.ATTESTATIONS, "add", "-f", "-m", json.dumps(note), commit)


def statement_of(note):
    return json.loads(base64.b64decode(note["dsseEnvelope"]["payload"]))


def edited(note):
    statement = statement_of(note)
    statement["predicate"]["buildDefinition"]["internalParameters"]["agent"] = "another"
    payload = base64.b64encode(json.dumps(statement).encode()).decode()
    return {**note, "dsseEnvelope": {**note["dsseEnvelope"], "payload": payload}}


def test_the_statement_is_slsa_provenance_for_the_commit(repo, home):
    commit = attested(repo, home)
    statement = statement_of(note_of(repo, commit))
    checked = statement["predicate"]["buildDefinition"]["internalParameters"]
    assert statement["predicateType"] == "https://slsa.dev/provenance/v1"
    assert statement["subject"][0]["digest"]["gitCommit"] == commit
    assert [checked["tree"], checked["base"]] == repo.git("rev-parse", "HEAD:", "HEAD^").split()
    code, output = verify(repo)
    assert code == 0
    assert checked["policyDigest"] in output
    assert "intent       pass" in output


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (edited, "was edited"),
        (statement_of, "not a signed"),
        (
            lambda note: {**note, "dsseEnvelope": {**note["dsseEnvelope"], "signatures": []}},
            "not a signed",
        ),
        (
            lambda note: {"envelope": statement_of(note), "signature": {"kind": "unsigned-test"}},
            "not a signed",
        ),
    ],
)
def test_an_edited_or_unsigned_note_fails(repo, home, spoil, problem):
    commit = attested(repo, home)
    set_note(repo, commit, spoil(note_of(repo, commit)))
    code, output = verify(repo)
    assert code == 1
    assert problem in output


def test_a_note_copied_to_another_commit_of_the_same_tree_fails(repo, home):
    note = note_of(repo, attested(repo, home))
    set_note(repo, repo.commit(), note)
    code, output = verify(repo)
    assert code == 1
    assert "signed for another commit" in output


def test_a_stranger_fails_even_under_our_key_s_name(repo, home, tmp_path):
    commit = attested(repo, tmp_path / "stranger")
    assert "not signed by key" in verify(repo)[1]
    ours = {"publicKey": {"hint": signing_key(home).public.hint}}
    set_note(repo, commit, {**note_of(repo, commit), "verificationMaterial": ours})
    assert verify(repo)[0] == 1


def test_a_range_lists_the_commits_that_lack_one(repo, home):
    start = repo.git("rev-parse", "HEAD")
    first, bare = attested(repo, home), repo.commit({"a": "1"})
    attested(repo, home, {"b": "2"})
    code, output = verify(repo, f"{start}..")
    assert (code, output.count("NOT ATTESTED")) == (1, 1)
    assert bare[:12] in output
    assert verify(repo, f"{start}..{first}")[0] == 0
    with pytest.raises(BadInput, match="holds no commit"):
        verify(repo, f"HEAD..{start}")


def test_notes_of_two_clones_are_merged_and_fetched(repo, home, tmp_path):
    shared = attested(repo, home)
    origin = with_origin(repo)
    other = clone_of(origin, tmp_path / "other")
    notes.add(
        other.repository,
        shared,
        json.dumps(edited(note_of(repo, shared)) | {"verificationMaterial": {}}),
    )
    theirs = attested(other, home, {"b": "2"})
    other.git("push", "--quiet")
    notes.push(other.repository, "origin")
    notes.push(repo.repository, "origin")
    assert len(origin.git("notes", "--ref", notes.ATTESTATIONS, "show", shared).splitlines()) == 2
    fresh = clone_of(origin, tmp_path / "fresh")
    assert verify(fresh, "--no-fetch")[0] == 1
    assert [verify(fresh, commit)[0] for commit in (shared, theirs)] == [0, 0]


def test_only_an_accepted_tree_is_signed_after_a_forge_s_merge(repo, home):
    base, head = repo.git("rev-parse", "HEAD"), repo.branch("fix", FIX)
    squashed = repo.commit(FIX, "Squashed")
    further = repo.commit({"more.py": ""})

    def create(commit, approver=None):
        return json.loads(attest_merged(repo.repository, home, commit, approver))

    for changes, refusal in (
        ({"complete": False}, "no complete verification"),
        ({"verdict": "reject"}, "is reject"),
        ({"verdict": "review"}, "--approve"),
    ):
        stored_report(home, repo, base, head, **changes)
        with pytest.raises(Conflict, match=refusal):
            create(squashed)
    assert "Test" in json.dumps(statement_of(create(squashed, ("Test", "local", ""))))
    stored_report(home, repo, base, head)
    assert statement_of(create(squashed))["subject"][0]["name"] == squashed
    stored_report(home, repo, further, further)
    with pytest.raises(Conflict, match="no complete verification"):
        create(further)


def test_cosign_verifies_our_bundle(repo, home, tmp_path, pytestconfig):
    commit = attested(repo, home)
    (tmp_path / "commit").write_bytes(repo.run("cat-file", "commit", commit))
    program = conda.program("cosign", "cosign", pytestconfig.cache.mkdir("programs"))

    def cosign(note):
        (tmp_path / "bundle.json").write_text(json.dumps(note))
        words = ["--key", "key.pub", "--bundle", "bundle.json", "--type", "slsaprovenance1"]
        offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
        line = [
            *offline,
            program,
            "verify-blob-attestation",
            *words,
            "--insecure-ignore-tlog",
            "commit",
        ]
        return subprocess.run(line, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True)

    done = cosign(note_of(repo, commit))
    assert done.returncode == 0, done.stderr
    assert cosign(edited(note_of(repo, commit))).returncode == 1


def test_keyless_signing_happens_only_when_an_identity_is_configured(repo, home, monkeypatch):
    trust = repo.path.with_name("trust.json")
    with sigstore_services() as sigstore:
        trust.write_text(json.dumps(sigstore.trust_config()))
        monkeypatch.setenv("SWARM_SIGSTORE_CONFIG", str(trust))
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", f"{sigstore.url}/token?version=1")
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", REQUEST_TOKEN)
        by_key = attested(repo, home)
        assert sigstore.entries == []
        monkeypatch.setenv("SWARM_OIDC", "github")
        commit = attested(repo, home, {"b": "2"})
        assert len(sigstore.entries) == 1
    signer = ("--identity", IDENTITY, "--issuer", ISSUER)
    assert verify(repo, *signer)[0] == 0
    assert verify(repo, by_key, *signer)[0] == 1
    assert verify(repo, "--identity", "other@example.invalid", "--issuer", ISSUER)[0] == 1
    assert verify(repo, "--identity", IDENTITY, "--issuer", "https://example.invalid")[0] == 1
    set_note(repo, commit, edited(note_of(repo, commit)))
    assert "does not verify" in verify(repo, *signer)[1]


def test_an_identity_that_is_missing_never_falls_back_to_the_key(repo, home, monkeypatch):
    monkeypatch.setenv("SWARM_OIDC", "env:NO_SUCH_TOKEN")
    with pytest.raises(BadInput, match="NO_SUCH_TOKEN"):
        attested(repo, home)


def test_a_note_that_lands_while_notes_are_fetched_is_kept(repo, home, monkeypatch):
    first = attested(repo, home)
    origin = with_origin(repo)
    notes.push(repo.repository, "origin")
    landed = repo.commit({"more.py": ""})
    origin.git("notes", "--ref", notes.ATTESTATIONS, "append", "-m", "theirs", first)
    before = repo.git("rev-parse", notes.ATTESTATIONS)
    meanwhile = notes.with_line(repo.repository, before, landed, "ours")
    # Git's own merge of notes reads the ref, and later writes it without looking again.
    # This stands in the gap between the two, as a merge that lands would.
    repository = repo.repository
    run = repository.run

    def interrupted(*arguments, **options):
        if "merge" not in arguments or repo.git("rev-parse", notes.ATTESTATIONS) != before:
            return run(*arguments, **options)
        output = run(*arguments, **options)
        merged = repo.git("rev-parse", arguments[2])
        repo.git("update-ref", notes.ATTESTATIONS, meanwhile)
        repo.git("update-ref", arguments[2], merged)
        return output

    monkeypatch.setattr(repository, "run", interrupted)
    notes.pull(repository, "origin")
    show = ("notes", "--ref", notes.ATTESTATIONS, "show")
    assert (repo.git(*show, landed), "theirs" in repo.git(*show, first)) == ("ours", True)

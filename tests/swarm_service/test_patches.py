import shutil
import subprocess

import pytest

from swarm_service import limits
from swarm_service.patches import apply_diff, left_out
from tests.support.repos import make_repo
from verifiers.errors import BadInput

TEXT = "".join(f"line {number}\n" for number in range(12))
BASE = {
    "src/a.txt": TEXT,
    "blank.txt": "one\ntwo\n\n\n",
    "dos.txt": b"one\r\ntwo\r\nthree\r\n",
    "old name.txt": TEXT.upper(),
    "café.txt": "é\n",
    "logo.bin": b"\0\1\2",
    "unended.txt": "one\ntwo",
}
EDIT = {"src/a.txt": TEXT.replace("line 5", "five")}
EVERYTHING = {
    **EDIT,
    "dos.txt": b"one\r\n2\r\nthree\r\n",
    "old name.txt": None,
    "new name.txt": TEXT.upper(),
    "café.txt": "è\n",
    "logo.bin": b"\0\1\3\r\n",
    "unended.txt": "one\n2",
    "src/new.txt": "new\n",
}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return make_repo(tmp_path_factory.mktemp("patches") / "repo", BASE)


def applied(repo, diff):
    return apply_diff(repo.repository, repo.git("rev-parse", "HEAD^{tree}"), diff)


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda diff: diff, id="as-is"),
        pytest.param(lambda diff: diff.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"), id="crlf"),
        pytest.param(lambda diff: diff.replace(b"\n", b"\r\n"), id="crlf-on-every-line"),
        pytest.param(lambda diff: diff.replace(b"\r\n", b"\n"), id="lf"),
        pytest.param(lambda diff: diff.rstrip(b"\n"), id="no-final-newline"),
        pytest.param(lambda diff: b"\xef\xbb\xbf" + diff, id="bom"),
        pytest.param(lambda diff: b"\nThe fix:\n```diff\n" + diff + b"```\n\n", id="in-markdown"),
    ],
)
def test_a_diff_gives_one_tree_however_it_was_saved(base, saved):
    assert applied(base, saved(base.diff(EVERYTHING, "-M"))) == base.tree(EVERYTHING)


@pytest.mark.parametrize("option", ["--no-prefix", "-U0", "-U1", "--no-renames"])
def test_options_of_git_diff(base, option):
    assert applied(base, base.diff(EVERYTHING, option)) == base.tree(EVERYTHING)


def test_a_new_file_without_prefix_keeps_its_folder(base):
    files = {"src/new.txt": "new\n"}
    assert applied(base, base.diff(files, "--no-prefix")) == base.tree(files)


def test_a_trimmed_diff_that_ended_in_blank_context(base):
    files = {"blank.txt": "one\n2\n\n\n"}
    assert applied(base, base.diff(files).strip()) == base.tree(files)


def test_a_series_from_format_patch(repo):
    start = repo.git("rev-parse", "HEAD^{tree}")
    repo.commit({"notes.txt": "one\n"}, "First\n\n--- not a header")
    repo.commit({"notes.txt": "one\ntwo\n"})
    series = repo.run("format-patch", "--stdout", "-2")
    assert apply_diff(repo.repository, start, series) == repo.git("rev-parse", "HEAD^{tree}")


@pytest.mark.parametrize(
    ("folder", "arguments", "files"),
    [
        (".", ["-ruN", "old", "new"], {**EDIT, "src/new.txt": "new\n"}),
        (".", ["-ruN", "old", "new"], {"src/new.txt": "new\n"}),
        (".", ["-u", "old/src/a.txt", "new/src/a.txt"], EDIT),
        ("new", ["-u", "../old/src/a.txt", "src/a.txt"], EDIT),
        ("new", ["-u", "../old/src/a.txt", "./src/a.txt"], EDIT),
        ("new", ["-u", "/dev/null", "src/new.txt"], {"src/new.txt": "new\n"}),
    ],
)
def test_diffs_from_the_diff_program(base, tmp_path, folder, arguments, files):
    for side in ("old", "new"):
        shutil.copytree(base, tmp_path / side, ignore=shutil.ignore_patterns(".git"))
    for name, text in files.items():
        (tmp_path / "new" / name).write_text(text)
    diff = subprocess.run(["diff", *arguments], cwd=tmp_path / folder, capture_output=True).stdout
    assert applied(base, diff) == base.tree(files)


def creating(path):
    return b"--- /dev/null\n+++ " + path + b"\n@@ -0,0 +1 @@\n+x\n"


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        (b" \n", "is empty"),
        (b"hello\n", "Expected the output of `git diff`"),
        (creating(b"b/x").decode().encode("utf-16"), "UTF-16"),
        (creating(b"b/../outside"), "leaves the repository: b/../outside"),
        (creating(b"../outside"), "leaves the repository: ../outside"),
        (creating(b"/outside"), "leaves the repository: /outside"),
        (creating(b"b/.git/config"), "outside .git"),
        (creating(b"b/src/a.txt"), "src/a.txt: already exists"),
        (b"--- a/gone\n+++ b/gone\n@@ -1 +1 @@\n-a\n+b\n", "gone: does not exist"),
        (b"--- a/src/a.txt\n+++ b/src/a.txt\n@@ -1 +1 @@\n-a\n+b\n", "src/a.txt:1"),
        (b"--- a/src/a.txt\n+++ b/src/a.txt\n@@ -1,9 +1,9 @@\n-line 0\n+b\n", "corrupt"),
    ],
)
def test_a_bad_diff_names_its_cause(base, diff, cause):
    with pytest.raises(BadInput, match=cause):
        applied(base, diff)


def test_a_binary_change_without_its_content_says_how_to_include_it(base):
    diff = base.run("diff", "HEAD", base.tree({"logo.bin": b"\0\7"}))
    with pytest.raises(BadInput, match="git diff --binary"):
        applied(base, diff)


def test_a_diff_past_the_limit_is_refused(base):
    with pytest.raises(BadInput, match="limit of 16 MiB"):
        applied(base, b"x" * (limits.DIFF_BYTES + 1))


def test_files_that_diff_only_mentions_are_reported():
    assert left_out(b"Only in new: x.py\n" + creating(b"b/y")) == ["Only in new: x.py"]

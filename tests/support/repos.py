"""Builders of throwaway git repositories."""

import base64
import os
import subprocess
from pathlib import Path

from verifiers.git import Repository

GIT_ENVIRONMENT = {
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}

# A small project with one bug, and three patches for it.
CALC = {
    "calc.py": "def clamp(value, low, high):\n    return min(value, high)\n\n\n"
    "def double(value):\n    return value * 2\n",
    "tests/test_calc.py": "from calc import clamp, double\n\n\n"
    "def test_high():\n    assert clamp(9, 0, 5) == 5\n\n\n"
    "def test_double():\n    assert double(3) == 6\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
}
NEW_TEST = {
    "tests/test_low.py": "from calc import clamp\n\n\n"
    "def test_low():\n    assert clamp(-3, 0, 5) == 0\n    assert clamp(2, 1, 5) == 2\n"
}
FIX = {
    **NEW_TEST,
    "calc.py": CALC["calc.py"].replace("min(value, high)", "max(low, min(value, high))"),
}
BREAKING_FIX = {**FIX, "calc.py": FIX["calc.py"].replace("* 2", "* 3")}
NO_FIX = {**NEW_TEST, "calc.py": CALC["calc.py"].replace("min(value, high)", "min(high, value)")}

ENDLESS_COMMAND = ["sleep", "86399"]
ENDLESS = {
    **FIX,
    "tests/test_endless.py": "import subprocess\n\n\n"
    f"def test_endless():\n    subprocess.run({ENDLESS_COMMAND})\n",
}


class Repo:
    """A work tree. `files` map a path to its text or bytes, or to None to delete it."""

    def __init__(self, path):
        self.path = Path(path)

    def __fspath__(self):
        return str(self.path)

    def __str__(self):
        return str(self.path)

    def run(self, *arguments, stdin=None):
        inherited = {name: text for name, text in os.environ.items() if not name.startswith("GIT_")}
        done = subprocess.run(
            ["git", "-C", self.path, *arguments],
            input=stdin,
            env=inherited | GIT_ENVIRONMENT,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def git(self, *arguments):
        return self.run(*arguments).decode().strip()

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files=None, message="Change"):
        """Commit `files` and all else in the work tree, and return the commit's id."""
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, name, files, message="Change"):
        """Commit `files` on a new branch, go back, and return the commit's id."""
        self.git("switch", "--quiet", "--create", name)
        commit = self.commit(files, message)
        self.git("checkout", "--quiet", "-")
        return commit

    def tree(self, files=None):
        """The id of HEAD's tree with `files` changed. The work tree must be clean, and stays so."""
        self.write(files or {})
        self.git("add", "--all")
        tree = self.git("write-tree")
        self.git("reset", "--quiet", "--hard")
        return tree

    def diff(self, files, *options):
        """The bytes of a diff that changes `files` in HEAD."""
        return self.run("diff", "--binary", *options, "HEAD", self.tree(files))

    def patch_file(self, files, name="patch.diff"):
        """The same diff, in a file beside the repository."""
        file = self.path.with_name(f"{self.path.name}-{name}")
        file.write_bytes(self.diff(files))
        return file

    @property
    def repository(self):
        """Its objects, as the product's code sees a mirror."""
        return Repository(self.path / ".git")


def make_repo(path, files=CALC):
    """A repository whose branch `main` has one commit of `files`."""
    Path(path).mkdir(parents=True, exist_ok=True)
    repo = Repo(path)
    repo.git("init", "--quiet", "--initial-branch=main")
    repo.commit(files, "Start")
    return repo


def encoded(diff):
    """A diff as a submission carries it."""
    return base64.b64encode(diff).decode()


def make_case(repo, files, **options):
    """The case that changes `files` in HEAD. Its trees are in `repo.repository`."""
    from swarm_service.intake import build_case
    from swarm_service.submission import Submission

    submission = Submission(repository="test", base="HEAD", head=repo.tree(files), options=options)
    return build_case(repo.repository, submission)

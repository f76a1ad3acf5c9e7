"""A small data set of our own making, with its repository, specs and predictions."""

import hashlib
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from swarm_service.swebench import evaluation
from swarm_service.swebench.clones import Clones
from swarm_service.swebench.instances import Instance
from swarm_service.swebench.recipes import Recipes
from swarm_service.swebench.records import Assignment, Conditions, Result
from tests.support.repos import make_repo
from verifiers.sandbox import choose

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
SOURCE = "src/calc/__init__.py"
CLAMP = "def clamp(value, low, high):\n    return {}\n"
DOUBLE = "\n\ndef double(value):\n    return value * 2\n"
PROJECT = {
    SOURCE: CLAMP.format("min(value, high)") + DOUBLE,
    "setup.py": "from setuptools import setup\n\n"
    'setup(name="calc", version="1.0", packages=["calc"], package_dir={"": "src"})\n',
    ".gitignore": "*.egg-info\n__pycache__\n*.so\nbuild\n",
    "tests/test_clamp.py": "from calc import clamp\n\n\n"
    "def test_high():\n    assert clamp(9, 0, 5) == 5\n",
    "tests/test_double.py": "from calc import double\n\n\n"
    "def test_double():\n    assert double(3) == 6\n",
}
HIDDEN_TESTS = {
    "tests/test_clamp.py": PROJECT["tests/test_clamp.py"]
    + "\n\ndef test_inside():\n    assert clamp(2, 1, 5) == 2\n",
    "tests/test_low.py": "from calc import clamp\n\n\n"
    "def test_low():\n    assert clamp(-3, 0, 5) == 0\n",
}
SPEC = {
    "python": PYTHON,
    "pip_packages": ["pytest"],
    "install": "python -m pip install --no-build-isolation -e .",
    "test_cmd": "pytest -rA",
}


def clamping(expression):
    return {SOURCE: CLAMP.format(expression) + DOUBLE}


GOLD = clamping("max(low, min(value, high))")
RIGHT = clamping("max(min(high, value), low)")
NO_FIX = clamping("min(high, value)")


class Dataset:
    """One repository, `acme/NAME`, in `folder/repos`."""

    def __init__(self, folder, name="calc", project=PROJECT, spec=SPEC):
        self.folder, self.name = Path(folder), name
        self.repos, self.specs = self.folder / "repos", self.folder / "specs.json"
        self.repo = make_repo(self.repos / f"acme__{name}", project)
        self.specs.write_text(json.dumps({f"acme/{name}": {"1.0": spec}}))

    def diff(self, files):
        return self.repo.diff(files).decode()

    def row(self, number=1, gold=GOLD, tests=HIDDEN_TESTS, **columns):
        return {
            "instance_id": f"acme__{self.name}-{number}",
            "repo": f"acme/{self.name}",
            "version": "1.0",
            "base_commit": self.repo.git("rev-parse", "HEAD"),
            "problem_statement": "clamp ignores its lower bound",
            "patch": self.diff(gold),
            "test_patch": self.diff(tests),
            "FAIL_TO_PASS": json.dumps(["tests/test_low.py::test_low"]),
            "PASS_TO_PASS": json.dumps(["tests/test_clamp.py::test_high"]),
            **columns,
        }

    def arguments(self, *rows):
        path = write_lines(self.folder / "dataset.jsonl", rows)
        return ["swebench", "-d", path, "--repos", self.repos, "--specs", self.specs]

    def predictions(self, system, patches):
        """`patches` are by instance number: files to change, or the patch itself."""
        rows = [
            {
                "instance_id": f"acme__{self.name}-{number}",
                "model_name_or_path": system,
                "model_patch": self.diff(patch) if isinstance(patch, dict) else patch,
            }
            for number, patch in patches.items()
        ]
        return ["-p", write_lines(self.folder / f"{system.replace('/', '_')}.jsonl", rows)]

    def grade(self, worker, row, patches, **conditions):
        """Run the worker's task in this process."""
        instance, clones = Instance.model_validate(row), Clones(self.repos, self.folder, print)
        worker.source = self.repo.repository
        assignment = Assignment(
            instance=instance,
            recipe=Recipes(clones, self.specs).recipe(instance),
            origin=clones.origin(instance)[1],
            patches={
                name: self.diff(patch) if isinstance(patch, dict) else patch
                for name, patch in patches.items()
            },
            known=Result(instance_id=instance.instance_id),
        )
        return evaluation.grade(worker, assignment, Conditions(**conditions))


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@dataclass
class Worker:
    """A task's context, without a coordinator."""

    cache: Path
    scratch: Path
    source: object = None
    lines: list = field(default_factory=list)
    stored: dict = field(default_factory=dict)

    @property
    def blobs(self):
        return self

    def put(self, content):
        name = hashlib.sha256(content).hexdigest()
        self.stored[name] = content
        return name

    def files(self, grade):
        return json.loads(self.stored[grade.files])

    def repository(self, name, wanted):
        return self.source

    def sandbox(self, name):
        return choose(name, self.cache)

    def log(self, text):
        self.lines.append(text)

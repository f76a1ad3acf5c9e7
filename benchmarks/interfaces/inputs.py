"""Generated inputs: a project with its fix, a plan, a SWE-bench run and a history of jobs."""

import os
import random
import time
from dataclasses import dataclass

from swarm_service.store.jobs import Job
from swarm_service.store.ledger import Ledger
from swarm_service.swebench.records import Manifest
from tests.support.plans import item, xbrief
from tests.support.repos import CALC

_VERDICTS = ("accept", "accept", "review", "reject")
_TESTS_IN_A_FILE = 20
_FUNCTION = '''def fee_{n}(cents: int, rate: int) -> int:
    """The fee in cents."""
    if cents > 1_000_000:
        return {n}
    return {result}

'''


@dataclass(frozen=True)
class Size:
    """The usual input. `items` of a plan or a SWE-bench run go with a fiftieth as many patches."""

    files: int = 500
    tests: int = 200
    functions: int = 3
    jobs: int = 1000
    items: int = 100


def _fees(size, result):
    return "\n".join(_FUNCTION.format(n=n, result=result) for n in range(size.functions))


def project(size):
    """One test in ten reaches the code that the fix changes."""
    files = {"pyproject.toml": CALC["pyproject.toml"], "shop/__init__.py": ""}
    files["shop/fees.py"] = _fees(size, "cents * rate // 100")
    for n in range(size.files):
        steps = (f"def step_{k}(value):\n    return value + {n * k}\n" for k in range(10))
        files[f"shop/part_{n // 50}/steps_{n}.py"] = "\n\n".join(steps)
    for n in range(size.tests):
        check = f"fees.fee_0({n * 100}, 2) == {n * 2}" if n % 10 == 0 else f"len('{n}') > 0"
        path = f"tests/test_{n // _TESTS_IN_A_FILE}.py"
        files.setdefault(path, "from shop import fees\n")
        files[path] += f"\n\ndef test_{n}():\n    assert {check}\n"
    return files


def acceptance_tests(size):
    tests = (
        f"def test_refund_{n}():\n    assert fees.fee_{n}(-500, 2) == 0\n"
        f"    assert fees.fee_{n}(500, 2) == 10\n"
        for n in range(size.functions)
    )
    return {"tests/test_refunds.py": "\n\n".join(["from shop import fees\n", *tests])}


def fix(size):
    """No two are the same, so that only the base's runs come from the cache."""
    source = _fees(size, "max(cents, 0) * rate // 100") + f"\n# {os.urandom(4).hex()}\n"
    return {"shop/fees.py": source, **acceptance_tests(size)}


def plan(size):
    """Ten items share a package, two in three have a glob, and half have blockers."""
    chance, items = random.Random(1), []
    for number in range(size.items):
        package = f"src/p{number // 10}"
        glob = chance.choice([f"{package}/a*.py", f"{package}/**/*b.py", f"docs/{number}.md"])
        scope = (f"{package}/m{number}.py", f"tests/test_m{number}.py", glob)
        items.append(item(f"i{number}", *scope) | {"narrative": {"Action": "Build it. " * 30}})
    blocked = [number for number in range(1, size.items) if number % 2]
    blocks = [(f"i{chance.randrange(number)}", f"i{number}") for number in blocked * 2]
    return xbrief(items, blocks)


def graded_run(size):
    """Three systems, whose instances are all settled."""
    systems = {"alpha": 2, "beta": 3, "gamma": 5}
    settled = [
        {
            "instance_id": f"shop-{number}",
            "grades": {
                name: {"status": "resolved" if number % every else "unresolved"}
                for name, every in systems.items()
            },
        }
        for number in range(size.items)
    ]
    return Manifest(
        run_id="r", total=size.items, systems=[*systems], assignments=(), settled=settled
    )


def add_history(redis, size):
    ledger, start = Ledger(redis, 10), time.time() - 3600
    for number in range(size.jobs):
        at, verdict = start + number / 1000, _VERDICTS[number % len(_VERDICTS)]
        job = Job(
            id=f"{number:016x}",
            kind="verification",
            status="done",
            repository=f"project-{number % 10}",
            created=at,
            started=at,
            ended=at + 2,
            summary={"title": f"patch {number}", "verdict": verdict, "reason": "Because. " * 12},
            result={"verdict": verdict},
        )
        ledger.add_job(job, "{}")
        ledger.update_job(job)
    ledger.commit([])

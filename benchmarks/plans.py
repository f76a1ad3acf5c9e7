"""The gates of a large plan, and the MCP server's calls, each against a bare Python start.

    python -m benchmarks.plans [--items 1000] [--capacity 50] [--repeats 7]

CPU is that of the command or the MCP server, and of the coordinator, but not of the worker.
It exits 1 if `status` or `dispatch` takes 0.5 s on a plan of up to 1,000 items.
"""

import argparse
import asyncio
import json
import random
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

import psutil

from tests.support.agents import PYTHON, add_agent, writing
from tests.support.mcp_client import Tools, connected
from tests.support.merging import quick_repo
from tests.support.plans import item, xbrief
from tests.support.repos import FIX, Repo
from tests.support.stack import LocalStack, wait_until

TARGET_SECONDS = 0.5
GATED = ("swarm plan status", "swarm plan status --json", "swarm plan dispatch")
BARE = "python -c pass"

samples: dict[str, list[tuple[float, float]]] = defaultdict(list)
# The coordinator, and the MCP server while there is one.
serving: list[psutil.Process] = []


def cpu_seconds() -> float:
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return commands.ru_utime + commands.ru_stime + sum(sum(p.cpu_times()[:4]) for p in serving)


def coordinator_of(stack: LocalStack) -> psutil.Process:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.connect(stack.client().url.removeprefix("unix://"))
        return psutil.Process(probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED))


@asynccontextmanager
async def measured_server(stack: LocalStack, repo: Repo) -> AsyncIterator[Tools]:
    async with connected(stack, repo) as tools:
        serving.extend(p for p in psutil.Process().children() if "mcp" in p.cmdline())
        yield tools
        del serving[1:]


@contextmanager
def timed(name: str) -> Iterator[None]:
    began, spent = time.perf_counter(), cpu_seconds()
    yield
    samples[name].append((time.perf_counter() - began, cpu_seconds() - spent))


def large_plan(count: int) -> object:
    """Ten items share a package, two in three have a glob, and half have blockers."""
    chance, items = random.Random(1), []
    for number in range(count):
        package = f"src/p{number // 10}"
        glob = chance.choice([f"{package}/a*.py", f"{package}/**/*b.py", f"docs/{number}.md"])
        scope = (f"{package}/m{number}.py", f"tests/test_m{number}.py", glob)
        items.append(item(f"i{number}", *scope) | {"narrative": {"Action": "Build it. " * 30}})
    blocked = [number for number in range(1, count) if number % 2]
    blocks = [(f"i{chance.randrange(number)}", f"i{number}") for number in blocked * 2]
    return xbrief(items, blocks)


def gates(stack: LocalStack, repo: Repo, file: Path, options: argparse.Namespace) -> None:
    def swarm(*arguments: object) -> str:
        result = stack.run(*arguments, cwd=repo)
        assert result.code == 0, result.err
        return result.out

    start = ("--foreman", "none", "--agent", "idle", "--capacity", options.capacity, *PYTHON)
    for repeat in range(options.repeats + 1):
        with timed("swarm plan start"):
            job = json.loads(swarm("plan", "start", file, *start, "--json"))["id"]
        with timed("swarm plan dispatch"):
            assert swarm("plan", "dispatch").startswith("Wave 1")
        with timed("swarm plan status (as the wave starts)"):
            swarm("plan", "status")
        newest = wait_until(partial(stack.client().jobs, parent=job, limit=1))
        assert any(event["name"] == "working" for event in stack.client().events(newest[0]["id"]))
        for command in ("plan status", "plan status --json", "board"):
            with timed(f"swarm {command}"):
                swarm(*command.split())
        with timed(BARE):
            subprocess.run([sys.executable, "-c", "pass"], check=True)
        if repeat == options.repeats:
            asyncio.run(plan_tools(stack, repo, options.repeats))
        stack.client().cancel(job)
        if not repeat:
            samples.clear()


async def plan_tools(stack: LocalStack, repo: Repo, repeats: int) -> None:
    async with measured_server(stack, repo) as tools:
        for tool in ("plan_status", "plan_dispatch", "board") * repeats:
            with timed(f"mcp {tool}"):
                await tools.call(tool)


async def worker_tools(stack: LocalStack, repo: Repo, repeats: int) -> None:
    with timed("mcp start, initialize and exit"):
        async with connected(stack, repo):
            pass
    async with measured_server(stack, repo) as tools:

        async def call(tool: str, note: str = "", **arguments: object) -> None:
            with timed(f"mcp {tool} {note}".strip()):
                await tools.call(tool, **arguments)

        for number in range(repeats):
            name = f"w{number}"
            await call("task_add", title=name)
            await call("board_claim", files=[f"{name}/**"])
            await call("dispatch_worker", "(until it runs)", agent="idle", prompt="Go.", name=name)
            await call("msg_send", to_worker=name, body="Hello.")
            await call("worker_diff", "(while it runs)", session=name)
            await call("worker_stop", session=name)
            await call("msg_read")
            await call(
                "dispatch_worker", "(wait, no change)", agent="noop", prompt="Go.", wait=True
            )
        await call("dispatch_worker", "(wait, audited)", agent="fixer", prompt="Go.", wait=True)
        await call("verify_patch", "(two gates)", patch=repo.diff(FIX).decode())
        await call("worktree_promote", "(two gates)", session="fixer-1")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1000)
    parser.add_argument("--capacity", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, LocalStack(Path(name, "home")) as stack:
        stack.env.pop("PYTHONDONTWRITEBYTECODE", None)
        repo, file = quick_repo(Path(name, "repo")), Path(name, "plan.json")
        file.write_text(json.dumps(large_plan(options.items)))
        for agent, script in {"idle": "exec sleep 600", "noop": "", "fixer": writing(FIX)}.items():
            add_agent(stack.home, agent, script)
        serving.append(coordinator_of(stack))
        gates(stack, repo, file, options)
        asyncio.run(worker_tools(stack, repo, options.repeats))
    medians = {name: statistics.median(wall for wall, _ in each) for name, each in samples.items()}
    print(f"{options.items:,} items, waves of {options.capacity}; median of {options.repeats}")
    for name, seconds in medians.items():
        share = f"  {seconds / TARGET_SECONDS:.2f} of the target" * (name in GATED)
        cpu = statistics.median(cpu for _, cpu in samples[name])
        ratio = seconds / medians[BARE]
        print(f"{name:42}{seconds:8.3f} s {cpu:6.2f} s CPU {ratio:7.1f} x Python{share}")
    return int(options.items <= 1000 and any(medians[name] >= TARGET_SECONDS for name in GATED))


if __name__ == "__main__":
    sys.exit(main())

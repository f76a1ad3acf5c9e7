"""How the web page keeps up as the list of verifications grows, in Chromium.

    python -m benchmarks.web_page [--rows 1000 10000]

Each step is timed inside the page, from the user's action to the changed document.
"""

import argparse
import statistics
import tempfile
import time

from swarm_service.store.connection import connect
from swarm_service.store.jobs import Job
from swarm_service.store.ledger import Ledger
from tests.support.browser import chromium, serving
from tests.support.stack import LocalStack

REPEATS = 7
VERDICTS = ("accept", "accept", "review", "reject")
TIMED = """([selector, text]) => new Promise((done) => {
  const began = performance.now();
  const changes = {childList: true, characterData: true, subtree: true};
  new MutationObserver(() => done(performance.now() - began))
    .observe(document.querySelector("#view"), changes);
  const target = document.querySelector(selector);
  if (text === null) return target.click();
  target.value = text;
  target.dispatchEvent(new Event("input", {bubbles: true}));
})"""
LIST = "nav a[href='?view=verifications']"


def add_rows(redis, first, last):
    ledger, start = Ledger(redis, 10), time.time() - 3600
    for number in range(first, last):
        at, verdict = start + number / 1000, VERDICTS[number % len(VERDICTS)]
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


def measure(stack, browser, rows):
    """Milliseconds for each step. The coordinator is new, so the first list reads every job."""
    stack.stop()
    with serving(stack) as link, browser.new_page() as page:
        page.goto(link.replace("#", "?view=farm#"))
        page.wait_for_selector("main", timeout=600_000)
        first = page.evaluate("performance.getEntriesByType('resource').at(-1).duration")
        steps = {
            "open the list": (LIST, None),
            "next page": ("#next", None),
            "filter by outcome": ("#chip-reject", None),
            "search": ("[type=search]", "patch 7"),
            "open a job": ("a.title", None),
        }
        times = {name: [] for name in steps}
        for _ in range(REPEATS):
            for name, action in steps.items():
                times[name].append(page.evaluate(TIMED, action))
        page.click(LIST)
        page.get_by_role("link", name=f"All {rows:,}").wait_for()
    return {"first view after a start": first} | {n: statistics.median(t) for n, t in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs=2, default=(1000, 10_000))
    few, many = parser.parse_args().rows
    results = []
    with tempfile.TemporaryDirectory() as home, LocalStack(home) as stack, chromium() as browser:
        for first, last in ((0, few), (few, many)):
            stack.client()
            add_rows(connect(stack.redis_url), first, last)
            results.append(measure(stack, browser, last))
    print(f"{'milliseconds':26}{few:>9,}{many:>9,}   ratio, for {many / few:g}x the rows")
    for name, small in results[0].items():
        print(f"{name:26}{small:9.0f}{results[1][name]:9.0f}   {results[1][name] / small:.1f}x")


if __name__ == "__main__":
    main()

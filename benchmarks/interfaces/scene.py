"""A local stack and a repository of one size, with the four ways to reach them."""

import json
import shlex
import time
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path

from anyio.from_thread import start_blocking_portal

from benchmarks.interfaces import inputs
from swarm_service.store.connection import connect
from swarm_service.submitting.checkout import Checkout
from swarm_service.submitting.request import VerifyRequest
from tests.support.agents import add_agent, writing
from tests.support.browser import PATIENCE_MS, serving
from tests.support.mcp_client import connected
from tests.support.merging import quick_repo
from tests.support.repos import ENDLESS_COMMAND
from tests.support.stack import LocalStack, wait_until

_WAVE = 50
# From a click on a link until the view that it leads to has been painted.
_FOLLOW = """(href) => new Promise((done) => {
  const painted = () => requestAnimationFrame(() => setTimeout(done));
  const changes = {childList: true, characterData: true, subtree: true};
  const observer = new MutationObserver(() => (observer.disconnect(), painted()));
  observer.observe(document.querySelector("#view"), changes);
  const link = document.body.appendChild(document.createElement("a"));
  link.setAttribute("href", href);
  link.click();
  link.remove();
})"""


class Scene(ExitStack):
    """The repository's policy leaves the two gates. Each part is made at its first use."""

    def __init__(self, size, folder, python, browser):
        super().__init__()
        self.size, self.folder, self.python, self._browser = size, Path(folder), python, browser
        self.seconds = None
        self.stack = self.enter_context(LocalStack(self.folder / "home"))
        self.stack.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.repo = quick_repo(self.folder / "shop", inputs.project(size))
        self.start = self.repo.git("rev-parse", "HEAD")
        self.name = Checkout(self.repo).name
        self.client = self.stack.client()
        inputs.add_history(connect(self.stack.redis_url), size)
        add_agent(self.stack.home, "idle", shlex.join(ENDLESS_COMMAND))

    @contextmanager
    def timed(self):
        began = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - began

    def reset(self):
        self.repo.git("reset", "--quiet", "--hard", self.start)
        self.repo.git("clean", "--quiet", "-fd")

    def swarm(self, *arguments, codes=(0,), **given):
        with self.timed():
            result = self.stack.run(*arguments, cwd=self.repo, **given)
        assert result.code in codes, result.out + result.err
        return result

    def get(self, path):
        with self.timed():
            return self.client.send("GET", path)

    def post(self, path, body=None):
        with self.timed():
            return self.client.post(path, body)

    def finish(self, path, order):
        """The result of the job that `order` starts."""
        with self.timed():
            return self.client.wait(self.client.post(path, order)["id"])["result"]

    def tool(self, name, /, **arguments):
        portal, tools = self._mcp
        with self.timed():
            return portal.call(partial(tools.call, name, **arguments))

    def visit(self, query, shows, start="?view=batches"):
        """`start` is the view before, which must not change by itself."""
        self.page.evaluate(_FOLLOW, start)
        with self.timed():
            self.page.evaluate(_FOLLOW, query)
        assert self.page.locator(shows).count(), self.page.inner_text("body")

    def request(self, **given):
        return VerifyRequest(repo=str(self.repo), python=self.python, **given)

    def fixer(self):
        """An agent that only writes the fix."""
        return add_agent(self.stack.home, "fixer", writing(inputs.fix(self.size)))

    def whole_verdict(self):
        policy = self.folder / "defaults.yaml"
        policy.write_text("verification: {}\n")
        self.repo.write(inputs.fix(self.size))
        words = ("verify", "--policy", policy, "--python", self.python, "--json")
        self.report = self.swarm(*words).json
        self.reset()
        return self.report

    @cached_property
    def report(self):
        return self.whole_verdict()

    @contextmanager
    def open_plan(self):
        file = self.folder / "plan.json"
        file.write_text(json.dumps(inputs.plan(self.size)))
        words = ("--foreman", "none", "--agent", "idle", "--capacity", _WAVE, "--json")
        job = self.swarm("plan", "start", file, "--python", self.python, *words).json["id"]
        yield job
        self.client.cancel(job)
        wait_until(lambda: not any(self._worker()["busy"].values()))

    def dispatch(self, plan):
        self.post(f"/v1/plans/{plan}/gates/dispatch", {})

    @cached_property
    def running_plan(self):
        job = self.enter_context(self.open_plan())
        self.dispatch(job)
        wait_until(lambda: len(self.stack.endless_tests()) == self._worker()["slots"]["agents"])
        return job

    def _worker(self):
        return wait_until(self.client.workers)[0]

    @cached_property
    def graded_run(self):
        manifest = self.client.put_blob(inputs.graded_run(self.size).model_dump_json().encode())
        order = {"title": "Three systems", "manifest": manifest, "count": 0}
        return self.client.wait(self.client.submit("swebench", order)["id"])["id"]

    @cached_property
    def page(self):
        link = self.enter_context(serving(self.stack))
        page = self.enter_context(self._browser.new_page())
        page.goto(link.replace("#", "?view=farm#"))
        page.wait_for_selector("main", timeout=PATIENCE_MS)
        return page

    @cached_property
    def _mcp(self):
        portal = self.enter_context(start_blocking_portal())
        server = connected(self.stack, self.repo, python=self.python)
        return portal, self.enter_context(portal.wrap_async_context_manager(server))

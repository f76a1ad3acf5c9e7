"""No order of commands and events runs overlapping items, merges unverified work or loses a commit.

The checks look at what the plan starts and at the branches, and not at what it says of itself.
"""

import itertools
import os
import sys
from contextlib import suppress

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from swarm_service.workflows import protocol as p
from swarm_service.workflows.plan.request import Claim
from tests.support.plans import FEATURE, Simulation, commit, item, work, xbrief
from verifiers.errors import BadInput
from verifiers.paths import matches

SCOPES = {
    "a": "src/a*.py",
    "b": "src/*b.py",
    "c": "docs",
    "d": "docs/d.md",
    "e": "e.py",
    "f": "f.py",
}
BLOCKS = [("a", "e"), ("c", "e")]
# f has low confidence, so it may touch any of these.
FILES = ["src/ab.py", "src/a.py", "src/b.py", "docs/d.md", "docs/e.md", "e.py", "f.py"]
CAPACITY = 3

names = st.sampled_from(list(SCOPES))
picks = st.integers(0, 20)
outcomes = st.sampled_from(["merged", "merged", "rejected", "conflict", "error", "review"])


def touched(name):
    return {file for file in FILES if name == "f" or matches(file, [SCOPES[name]])}


def slot_of(key):
    return key.split(":", 2)[2]


def having(kind):
    return precondition(lambda self: self.plan.result is None and self.plan.keys(kind))


while_open = precondition(lambda self: self.plan.result is None)


class Watched(Simulation):
    """Checks each child as it is started."""

    def __init__(self, *arguments, **options):
        # The newest work of each item and agent, and the commits and agents that were called done.
        self.latest, self.complete = {}, set()
        self.landed, self.dropped = {}, set()
        super().__init__(*arguments, **options)

    def act(self, action):
        if isinstance(action, p.StartChild) and (name := slot_of(action.key)):
            assert name not in self.landed
            assert all(a in self.landed or a in self.dropped for a, b in BLOCKS if b == name)
            if action.kind == "merge":
                assert action.request["head"] == self.latest[name]
                assert action.request["head"] in self.complete
                assert action.request["commands"] == [f"check {name}"]
                assert not action.request["options"]["only"]
        if isinstance(action, p.Cancel) and action.key in self.open:
            assert not action.key.startswith("agent:"), "cancelling loses the last changes"
        if isinstance(action, p.RunEffect) and action.name == "plan.branch":
            assert action.arguments["target"]["branch"] != FEATURE
        super().act(action)


class AnyOrder(RuleBasedStateMachine):
    @initialize(foreman=st.sampled_from(["none", "builtin", "claude"]), advance=st.booleans())
    def start(self, foreman, advance):
        items = [item(n, scope, verify_commands=[f"check {n}"]) for n, scope in SCOPES.items()]
        items[-1]["metadata"]["files_scope_confidence"] = "low"
        document = xbrief(items, BLOCKS, metadata={"autoAdvance": advance})
        self.plan = Watched(document, foreman, capacity=CAPACITY)
        self.numbers, self.precious, self.claimed = itertools.count(), set(), {}
        self.gate("dispatch")
        self.plan.settle()

    def gate(self, name, **order):
        with suppress(BadInput):
            return self.plan.gate(name, **order) is not None
        return False

    def pick(self, kind, number):
        keys = self.plan.keys(kind)
        return keys[number % len(keys)]

    def new_work(self, key):
        """An agent's new snapshot holds the work that it started from."""
        made, name = work(next(self.numbers)), slot_of(key)
        if self.plan.open[key].request["start"] or key in self.plan.latest:
            self.precious.discard(self.plan.latest.get(name))
        self.plan.latest[name] = self.plan.latest[key] = made.commit
        self.precious.add(made.commit)
        return made

    @while_open
    @rule(acknowledge=st.booleans())
    def dispatch(self, acknowledge):
        held, before = self.plan.state.hold, self.plan.state.wave
        self.gate("dispatch", acknowledge=acknowledge)
        assert not held or self.plan.state.wave == before

    @while_open
    @rule(name=st.sampled_from(["freeze", "stop", "reset", "resume", "resume", "resume"]))
    def hold(self, name):
        assert self.gate(name)
        assert self.plan.state.hold or name == "resume"

    @while_open
    @rule(name=names, own=st.booleans())
    def done(self, name, own):
        made, plan = work(next(self.numbers)), self.plan
        before = plan.latest.get(name)
        if own:
            plan.latest[name] = made.commit
        was_complete = plan.latest.get(name) in plan.complete
        plan.complete.add(plan.latest.get(name))
        order = {"commit": made.commit, "work": p.as_json(made), "base": commit("start")}
        if self.gate("done", slot=name, **(order if own else {})):
            self.precious |= {made.commit} if own else set()
            plan.complete |= set(plan.keys("agent", name))
            return
        if not was_complete:
            plan.complete.discard(plan.latest.get(name))
        plan.latest[name] = before

    @while_open
    @rule(name=names, operator=st.booleans())
    def merge(self, name, operator):
        self.gate("merge", slot=name, operator=operator)

    @while_open
    @rule(
        name=names,
        action=st.sampled_from(["retry", "drop", "handoff", "reclaim"]),
        operator=st.booleans(),
    )
    def recover(self, name, action, operator):
        was_dropped = name in self.plan.dropped
        self.plan.dropped |= {name} if action == "drop" and operator else set()
        if (
            not self.gate("recover", slot=name, action=action, operator=operator)
            and not was_dropped
        ):
            self.plan.dropped.discard(name)

    @while_open
    @rule(file=st.sampled_from(FILES))
    def claim_or_release(self, file):
        claim = p.as_json(Claim(id=file, owner="grace", files=(file,)))
        if self.claimed.pop(file, None):
            assert self.gate("release", claim=claim)
        elif self.gate("claim", claim=claim):
            self.claimed[file] = claim

    @having("agent")
    @rule(number=picks, changes=st.booleans(), committed=st.booleans())
    def agent_reports(self, number, changes, committed):
        key = self.pick("agent", number)
        made = self.new_work(key) if changes else None
        if made and committed:
            self.plan.complete.add(made.commit)
        self.plan.progress(key, made, committed=committed)

    @having("agent")
    @rule(number=picks)
    def agent_goes_quiet(self, number):
        key = self.pick("agent", number)
        for _ in range(2):
            self.plan.now += 1000
            self.plan.progress(key)
        for timer in self.plan.keys("janitor"):
            self.plan.fire(timer)

    @having("agent")
    @rule(
        number=picks,
        status=st.sampled_from(["finished", "finished", "failed", "timed_out", "same", "lost"]),
    )
    def agent_ends(self, number, status):
        key = self.pick("agent", number)
        if status == "lost":
            self.plan.fail(key)
            return
        if status == "same":
            last = self.plan.state.slots[slot_of(key)].attempt.work
            self.plan.complete |= {last.commit} if last and key in self.plan.complete else set()
            self.plan.end_agent(key, last, "timed_out")
            return
        made = self.new_work(key)
        if status == "finished" or key in self.plan.complete:
            self.plan.complete.add(made.commit)
        self.plan.end_agent(key, made, status)

    @having("merge")
    @rule(number=picks, outcome=outcomes)
    def merge_ends(self, number, outcome):
        key = self.pick("merge", number)
        if outcome == "review":
            self.plan.ask_for_review(key)
            return
        if outcome == "merged":
            self.plan.landed[slot_of(key)] = self.plan.open[key].request["head"]
        self.plan.end_merge(key, outcome)

    @having("agent")
    @rule(number=picks, outcome=st.none() | outcomes)
    def slot_reaches_the_queue(self, number, outcome):
        """Chance alone seldom lines up these steps."""
        name = slot_of(self.pick("agent", number))
        self.agent_ends(number, "finished")
        self.merge(name, operator=True)
        if outcome and self.plan.keys("merge"):
            self.merge_ends(number, outcome)

    @having("foreman")
    @rule()
    def foreman_ends(self):
        self.plan.end_agent(self.pick("foreman", 0))

    @precondition(lambda self: self.plan.result is None and self.plan.chores())
    @rule(number=picks, luck=st.sampled_from(["one", "all", "all", "fails"]))
    def effects_end(self, number, luck):
        keys = self.plan.chores()
        key = keys[number % len(keys)]
        if luck == "all":
            self.plan.settle()
        elif luck == "one" or self.plan.open[key].arguments.get("kind") == "save":
            self.plan.succeed(key)
        else:
            self.plan.fail(key)

    @rule(number=picks)
    def timer_fires(self, number):
        timers = [key for key, a in self.plan.open.items() if isinstance(a, p.SetTimer)]
        if timers and self.plan.result is None:
            self.plan.fire(timers[number % len(timers)])

    @invariant()
    def nothing_that_overlaps_runs_together(self):
        agents = [slot_of(key) for key in self.plan.keys("agent")]
        assert len(agents) <= CAPACITY
        at_work = agents + [slot_of(key) for key in self.plan.keys("merge")]
        files = [file for name in at_work for file in touched(name)] + list(self.claimed)
        assert len(files) == len(set(files)), at_work

    @invariant()
    def only_what_the_queue_landed_is_merged(self):
        slots = self.plan.state.slots.items()
        assert {name for name, slot in slots if slot.phase == "merged"} == set(self.plan.landed)
        assert {name for name, slot in slots if slot.phase == "dropped"} <= self.plan.dropped

    @invariant()
    def no_commit_is_lost(self):
        plan, slots = self.plan, self.plan.state.slots
        kept = {*plan.branches.values(), *plan.landed.values()}
        kept |= {chore.commit for slot in slots.values() for chore in slot.chores}
        # Until its agent ends, or if its archive was refused, the slot itself holds the work.
        kept |= {
            slot.attempt.work.commit
            for name, slot in slots.items()
            if slot.attempt.work and (plan.keys("agent", name) or slot.failure == "error")
        }
        assert self.precious <= kept

    def teardown(self):
        """Whatever has happened, an operator can still bring the plan to its end."""
        plan = None if sys.exception() else getattr(self, "plan", None)
        for _ in range(100):
            if plan is None or plan.result:
                return
            for file in list(self.claimed):
                self.claim_or_release(file)
            for _ in plan.keys("agent"):
                self.agent_ends(0, "finished")
            for _ in plan.keys("merge"):
                self.merge_ends(0, "merged")
            for key in plan.keys("fold-audit"):
                plan.fire(key)
            plan.settle()
            self._order_the_next_steps()
        raise AssertionError(f"the plan is stuck: {plan.state.slots}")

    def _order_the_next_steps(self):
        for name, slot in self.plan.state.slots.items():
            if slot.phase in ("failed", "handoff", "reclaimed", "blocked"):
                self.recover(name, "retry", operator=True)
            elif slot.phase == "finished":
                self.merge(name, operator=True)
        if self.plan.result is None:
            self.hold("resume")
            self.dispatch(acknowledge=True)


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(
    max_examples=int(os.environ.get("PLAN_EXAMPLES", 80)),
    stateful_step_count=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

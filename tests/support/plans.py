"""Plans for tests, and a stand-in for the coordinator that steps one without any process."""

import hashlib
from collections import Counter

from swarm_service.effects.plan import to_archive
from swarm_service.plans.xbrief import load_plan
from swarm_service.workflows import protocol as p
from swarm_service.workflows.agent.request import AgentResult, Progress, Work
from swarm_service.workflows.merge.request import MergeResult, Target
from swarm_service.workflows.plan import WORKFLOW
from swarm_service.workflows.plan.request import Chore, PlanRequest

JOB = "0123456789abcdef"
FEATURE = "feature/shop"


def item(name, *scope, status="pending", **metadata):
    fit = {
        "files_scope": list(scope or [f"{name}.py"]),
        "files_scope_confidence": "high",
        "readiness": "ready",
        "verify_commands": ["true"],
        "expected_outputs": ["it passes"],
    }
    return {"id": name, "title": f"Build {name}", "status": status, "metadata": fit | metadata}


def xbrief(items, blocks=(), **plan):
    """`blocks` are pairs, of which the first goes first."""
    edges = [{"from": first, "to": then, "type": "blocks"} for first, then in blocks]
    fields = {"id": "shop", "title": "Shop", "status": "approved", "items": items, "edges": edges}
    return {"xBRIEFInfo": {"version": "0.8", "created": "2026-10-01"}, "plan": fields | plan}


def commit(label):
    return hashlib.sha1(str(label).encode()).hexdigest()


def work(label, *files):
    return Work(commit=commit(label), tree=commit(f"tree {label}"), files=files or ("a.py",))


class Simulation:
    """`open` holds each action from which an event may still come. The state is always stored."""

    def __init__(self, document, foreman="none", **settings):
        target = Target(location="/repository", branch=FEATURE)
        plan, tip = load_plan(document), commit("start")
        self.request = PlanRequest(
            repository="shop", target=target, plan=plan, tip=tip, foreman=foreman, **settings
        )
        self.stored = WORKFLOW.initial(JOB, self.request).model_dump_json()
        self.now, self.open, self.events, self.result = 0.0, {}, [], None
        self.branches, self.stopped, self.started = {FEATURE: tip}, set(), Counter()
        self.step(p.Started(at=0))

    @property
    def state(self):
        return WORKFLOW.state.model_validate_json(self.stored)

    def phase(self, name):
        slot = self.state.slots.get(name)
        return slot.phase if slot else "pending"

    def step(self, event):
        state, actions = WORKFLOW.step(self.state, event)
        self.stored = state.model_dump_json()
        for action in actions:
            self.act(action)
        return next((action.data for action in actions if isinstance(action, p.Reply)), None)

    def act(self, action):
        match action:
            case p.StartChild():
                self.started[action.key] += 1
                assert self.started[action.key] == 1
                self.open[action.key] = action
            case p.RunEffect() | p.RunTask() | p.SetTimer():
                self.open[action.key] = action
            case p.Cancel():
                self.open.pop(action.key, None)
            case p.SendSignal(name="stop"):
                self.stopped.add(action.job)
            case p.Announce():
                self.events.append((action.name, action.data.get("slot")))
            case p.Finish():
                self.result = action.result

    def gate(self, name, **order):
        return self.step(p.Signalled(at=self.now, name=name, data=order, sender="ada"))

    def keys(self, kind, name=None):
        parts = ((key, *key.split(":", 2)) for key in self.open)
        return [key for key, first, _, last in parts if first == kind and name in (None, last)]

    def child(self, kind, name):
        (key,) = self.keys(kind, name)
        return key, self.open[key].request

    def succeed(self, key):
        """Give an effect or a task its usual result."""
        action = self.open.pop(key)
        results = {
            "branch.read": lambda: {"commit": self.branches[FEATURE]},
            "plan.branch": lambda: self._chore(Chore.model_validate(action.arguments)),
            "audit": lambda: {"status": "clean"},
            "checks": lambda: {"results": []},
        }
        self.step(p.TaskDone(at=self.now, key=key, result=results[action.name]()))

    def answer(self, key, **result):
        del self.open[key]
        self.step(p.TaskDone(at=self.now, key=key, result=result))

    def fail(self, key, kind="fault"):
        action, problem = self.open.pop(key), p.Problem(kind=kind, message="It broke.")
        if isinstance(action, p.StartChild):
            ended = {"job": p.child_id(JOB, key), "ending": "failed", "problem": problem}
            self.step(p.ChildEnded(at=self.now, key=key, **ended))
        else:
            self.step(p.TaskFailed(at=self.now, key=key, problem=problem))

    def chores(self):
        return [key for key, a in self.open.items() if isinstance(a, p.RunEffect | p.RunTask)]

    def settle(self):
        while keys := self.chores():
            self.succeed(keys[0])

    def fire(self, key):
        del self.open[key]
        self.step(p.TimerFired(at=self.now, key=key))

    def progress(self, key, done=None, **facts):
        progress = Progress(job=p.child_id(JOB, key), work=done, **{"status": "running"} | facts)
        self.step(p.Signalled(at=self.now, name="agent_progress", data=p.as_json(progress)))

    def end_child(self, key, result):
        del self.open[key]
        ended = {"job": p.child_id(JOB, key), "ending": "done", "result": p.as_json(result)}
        self.step(p.ChildEnded(at=self.now, key=key, **ended))

    def end_agent(self, key, done=None, status="finished"):
        """Without work it has changed nothing."""
        request = self.open[key].request
        done = done or Work(commit=request["base"], tree=commit("base tree"))
        self.end_child(key, AgentResult(status=status, agent=request["agent"], work=done))

    def end_merge(self, key, outcome):
        landed = commit(key) if outcome == "merged" else None
        self.branches[FEATURE] = landed or self.branches[FEATURE]
        self.end_child(key, MergeResult(outcome=outcome, reason=f"It is {outcome}.", commit=landed))

    def ask_for_review(self, key):
        result = p.as_json(MergeResult(outcome="review", reason="Look."))
        data = {**result, "job": p.child_id(JOB, key)}
        self.step(p.Signalled(at=self.now, name="merge_review", data=data))

    def _chore(self, chore):
        kept = to_archive(chore, self.branches.pop(chore.target.branch, None), str.__eq__)
        archived = {f"{chore.archive}-{each[:10]}": each for each in kept}
        self.branches |= archived
        if chore.kind == "save" and chore.commit:
            self.branches[chore.target.branch] = chore.commit
        return {"archived": list(archived)}

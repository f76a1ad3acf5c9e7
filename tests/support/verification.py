"""Builds cases and findings by hand, and plays the coordinator for one verification."""

from swarm_service.workflows.protocol import (
    Announce,
    Cancel,
    Finish,
    Problem,
    RunEffect,
    RunTask,
    Started,
    TaskDone,
    TaskFailed,
    as_json,
)
from swarm_service.workflows.verification import WORKFLOW, reporting
from swarm_service.workflows.verification.messages import MemberResult, Memory, Surveyed
from swarm_service.workflows.verification.request import VerificationRequest
from verifiers.case import Case
from verifiers.change import Change, Function
from verifiers.diff import ChangedFile, Hunk
from verifiers.falsifiers import catalog
from verifiers.findings import Finding, Outcome
from verifiers.survey import Glance

CLEAN = Outcome(measured={"things": 3}, cpu_seconds=0.5)
HOPEFUL = CLEAN.model_copy(update={"exhausted": False})


def a_file(path, lines=1, old_path=None):
    hunk = Hunk(old_start=1, old_count=1, start=1, count=lines)
    return ChangedFile(path=path, old_path=old_path or path, status="modified", hunks=(hunk,))


def a_case(*files, policy=None, **options):
    return Case(
        repository="shop",
        title="Fix",
        base="b" * 40,
        patched="c" * 40,
        submitted_base="b" * 40,
        submitted="c" * 40,
        files=files or (a_file("calc.py"),),
        policy=policy or {},
        options=options,
    )


def a_function(name="clamp", path="calc.py", lines=1):
    return Function(
        language="python",
        path=path,
        name=name,
        first_line=1,
        last_line=lines + 1,
        changed_lines=tuple(range(1, lines + 1)),
    )


def a_change(*functions):
    return Change(
        environments={"python": "env"}, functions=functions or (a_function(),), sandbox="bubblewrap"
    )


def a_finding(falsifier, effect="review", **fields):
    defaults = {"severity": "high", "message": f"{falsifier} objects", "cause": falsifier}
    layer = catalog()[falsifier].layer
    return Finding(layer=layer, falsifier=falsifier, effect=effect, **(defaults | fields))


def found(*findings, **fields):
    return CLEAN.model_copy(update={"findings": findings, **fields})


class Play:
    """`open` holds the tasks under way, in the order asked. The state goes through JSON."""

    def __init__(self, case, change=None, memory=None, glance=None):
        self.change = change or a_change()
        self.glance = glance or Glance(tests=3, seconds=0.1)
        self.state = WORKFLOW.initial("job1", VerificationRequest(case=case))
        self.now = 1_800_000_000.0
        self.open, self.asked, self.cancelled, self.events = {}, {}, [], []
        self.report = self.finish = None
        self.send(Started(at=self.now))
        if not self.finish:
            self.done("verification.recall", memory or Memory(patch="shop:1"))

    def send(self, event):
        stored = WORKFLOW.state.model_validate_json(self.state.model_dump_json())
        self.state, actions = WORKFLOW.step(stored, event)
        for action in actions:
            self._perform(action)

    def _perform(self, action):
        match action:
            case RunTask():
                assert action.key not in self.asked
                self.open[action.key] = self.asked[action.key] = action
            case Cancel():
                self.cancelled.append(self.open.pop(action.key).key)
            case Announce():
                self.events.append((action.name, action.data))
            case RunEffect(name="verification.conclude"):
                assert not self.open
                self.report = reporting.report(self.state, reporting.briefs(self.state))
                self.done(action.key, reporting.result(self.report))
            case Finish():
                self.finish = action

    def done(self, key, result):
        self.open.pop(key, None)
        began, self.now = self.now, self.now + 0.25
        self.send(TaskDone(at=self.now, key=key, result=as_json(result), worker="w", started=began))

    def fail(self, key, message="it broke", kind="cannot_verify"):
        del self.open[key]
        self.send(TaskFailed(at=self.now, key=key, problem=Problem(kind=kind, message=message)))

    def end(self, key, outcome=CLEAN):
        results = {
            "prepare": self.change,
            "survey_patch": Surveyed(blob=key, glance=self.glance),
            "survey_base": Surveyed(blob=key),
            "falsify": MemberResult(brief=outcome),
        }
        self.done(key, results[self.open[key].name])

    def reach_members(self):
        while self.state.stage in ("prepare", "survey"):
            self.end(next(iter(self.open)))
        return self

    def run(self, outcomes=None, otherwise=CLEAN):
        """End every task in turn. `outcomes` are by key."""
        while self.open and not self.finish:
            key = next(iter(self.open))
            self.end(key, (outcomes or {}).get(key, otherwise))
        return self.report

    def members(self, *, guaranteed):
        members = (run.member for run in self.state.members.values())
        return [member for member in members if member.guaranteed == guaranteed]

"""The coordinator's loop on a real Redis, turned by hand. The test plays the workers."""

import itertools
import json

from swarm_service.coordinator.loop import Loop
from swarm_service.settings import Settings
from swarm_service.store import inbox, workers
from swarm_service.store.connection import INBOX, LEASES, OFFERS
from swarm_service.store.jobs import Jobs
from swarm_service.store.leases import Leases
from swarm_service.version import VERSION
from swarm_service.workflows.protocol import Problem
from tests.support import scripted

# Nothing lapses unless the test says so.
FOREVER = 100_000


class _Effects:
    def __init__(self):
        self.running = set()
        self.started = []

    def start(self, task, token):
        self.started.append(token)


class Rig:
    """`sent` holds a copy of each task that went to a worker, until the test takes it."""

    def __init__(self, redis, **settings):
        self.redis = redis
        self.settings = Settings(lease_seconds=FOREVER, url="http://farm.invalid", **settings)
        self.jobs = Jobs(redis)
        self.leases = Leases(redis, FOREVER)
        self.sent = []
        self.answers = {}
        self.now = 1_000_000.0
        self._nonces = itertools.count()
        self.restart()

    def restart(self):
        self.effects = _Effects()
        workflows = {"script": scripted.WORKFLOW}
        self.loop = Loop(
            self.settings, self.redis, workflows, self.effects, self._publish, lambda: self.now
        )

    def _publish(self, task, _token):
        self.sent.append(task.model_copy(deep=True))

    def turn(self):
        """One turn, which commits and sends nothing yet."""
        inbox.send(self.redis, inbox.WorkersChanged())
        self.answers |= self.loop.turn().ledger.answers

    def settle(self, seconds=0):
        self.now += seconds
        while True:
            self.turn()
            self.loop.send()
            if not self.redis.xlen(INBOX):
                return

    def join(self, name="worker", verify=1, agents=0, version=VERSION, **fields):
        slots = {"verify": verify, "agents": agents}
        advertised = workers.Advertisement(name=name, version=version, slots=slots, **fields)
        workers.advertise(self.redis, advertised, FOREVER)
        self.settle()

    def ask(self, command):
        inbox.send(self.redis, command)
        self.settle()
        return self.answers[command.nonce]

    def order(self, script, **fields):
        fields = {"nonce": f"nonce {next(self._nonces)}", "kind": "script", **fields}
        return inbox.Submit(request=json.dumps(script), **fields)

    def submit(self, script, **fields):
        return self.ask(self.order(script, **fields)).job

    def signal(self, job, name, nonce=None):
        return self.ask(inbox.Signal(nonce=nonce or f"n{next(self._nonces)}", job=job, name=name))

    def cancel(self, job):
        self.ask(inbox.CancelJob(nonce=f"n{next(self._nonces)}", job=job))

    def take(self):
        """Claim the oldest task that was sent."""
        task = self.sent.pop(0)
        assert self.leases.claim(task.token) is not None
        return task

    def finish(self, task, value=None, problem=None):
        problem = problem and Problem(kind=problem, message="as told")
        outcome = inbox.Outcome(token=task.token, result={"value": value}, problem=problem)
        counted = self.leases.release(outcome)
        self.settle()
        return counted

    def work(self):
        """Run every task to its end, one at a time. Returns their keys, in that order."""
        keys = []
        while self.sent:
            task = self.take()
            keys.append(task.waits[0][1])
            self.finish(task)
        return keys

    def lapse(self, *tasks):
        for holders in (OFFERS, LEASES):
            self.redis.zadd(holders, {task.token: 0 for task in tasks}, xx=True)
        self.settle(1)

    def status(self, job):
        return self.jobs.get(job).status

"""One connected life of the coordinator's loop: read, step, commit, and only then send."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from redis import RedisError

from swarm_service.coordinator import commands
from swarm_service.coordinator.board import Settled
from swarm_service.coordinator.effects import Effects
from swarm_service.coordinator.runner import Runner, Workflows
from swarm_service.coordinator.unmatched import Unmatched
from swarm_service.settings import Settings
from swarm_service.store import inbox, ledger, workers
from swarm_service.store.connection import INBOX, Connection
from swarm_service.store.leases import Leases
from swarm_service.store.ledger import Ledger, Task
from verifiers.record import Record

_BATCH = 100
_TICK = 0.5

_log = logging.getLogger(__name__)


class WorkerView(workers.Advertisement):
    busy: dict[str, int]


class Load(Record):
    """What is under way, as of the last turn."""

    open_jobs: int = 0
    waiting_jobs: int = 0
    tasks: int = 0
    ready_tasks: int = 0
    timers: int = 0


@dataclass
class Turn:
    """What one committed turn has done."""

    ledger: Ledger
    settled: list[Settled] = field(default_factory=list)
    lapses: int = 0


class Loop:
    def __init__(
        self,
        settings: Settings,
        redis: Connection,
        workflows: Workflows,
        effects: Effects,
        publish: Callable[[Task, str], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings = settings
        self._redis = redis
        self._effects = effects
        self._publish = publish
        self._clock = clock
        self._leases = Leases(redis, settings.lease_seconds)
        # A local stack's one worker will never offer more than it does.
        self._unmatched = Unmatched(0 if settings.socket else settings.unmatched_seconds)
        self._position = b"0"
        self._next_tick = 0.0
        self._caught_up = False
        self._turn = Turn(Ledger(redis, settings.lease_seconds))
        running = set(effects.running)
        snapshot = ledger.load(redis)
        self.runner = Runner(workflows, self._turn.ledger, snapshot)
        held = [task.token for task in snapshot.tasks if task.token and task.worker]
        unclaimed = set(self._leases.extend(held))
        fresh = {task.id for task in self.runner.board.outgoing}
        self._unsent = {
            task.token: task
            for task in snapshot.tasks
            if task.token and task.token not in running and task.id not in fresh
            if task.queue == "effects" or task.token in unclaimed
        }

    def turn(self) -> Turn:
        runner, turn = self.runner, self._turn
        wake = min(self._next_tick, runner.timers.first()[0], runner.board.next_retry)
        messages = inbox.receive(self._redis, self._position, _BATCH, wake - self._clock())
        runner.begin_turn(turn.ledger, self._clock())
        if not self._next_tick - _TICK <= runner.now < self._next_tick:
            self._tick()
        for position, text in messages:
            self._handle_or_drop(position, text)
            self._position = position
        runner.advance()
        turn.ledger.commit([position for position, _ in messages])
        turn.lapses, runner.board.lapses = runner.board.lapses, 0
        self._turn = Turn(Ledger(self._redis, self._settings.lease_seconds))
        self._caught_up = len(messages) < _BATCH
        return turn

    def send(self) -> None:
        """An attempt from before a restart goes again, once the inbox shows it has no outcome."""
        outgoing, self.runner.board.outgoing = self.runner.board.outgoing, []
        if self._caught_up:
            outgoing += [task for token, task in self._unsent.items() if task.token == token]
            self._unsent = {}
        for task in outgoing:
            if task.token and task.queue == "effects":
                self._effects.start(task, task.token)
            elif task.token:
                self._publish(task, task.token)

    def load(self) -> Load:
        runner = self.runner
        return Load(
            open_jobs=len(runner.open),
            waiting_jobs=len(runner.scheduler.waiting),
            tasks=len(runner.board.tasks),
            ready_tasks=len(runner.scheduler.ready),
            timers=len(runner.timers),
        )

    def workers(self) -> list[WorkerView]:
        """Safe from another thread: the table of workers is replaced, never changed."""
        return [
            WorkerView(**dict(worker.advertised), busy=dict(worker.busy))
            for worker in self.runner.scheduler.workers.values()
        ]

    def _tick(self) -> None:
        self._next_tick = self.runner.now + _TICK
        self._leases.expire()
        self._read_workers()
        self._unmatched.review(self.runner)

    def _read_workers(self) -> None:
        for name in self.runner.board.update_workers(workers.living(self._redis)):
            _log.info("the worker %s has gone", name)
            workers.drop_queues(self._redis, name)

    def _handle_or_drop(self, position: bytes, text: bytes) -> None:
        try:
            self._handle(inbox.parse(text))
            self.runner.deliver()
        except RedisError:
            raise
        except Exception:
            # Left in the inbox, it would stop every other job for good.
            self._redis.xdel(INBOX, position)
            raise

    def _handle(self, message: inbox.Message) -> None:
        runner = self.runner
        match message:
            case inbox.Submit():
                answer = commands.submit(runner, message, self._settings.max_jobs)
                runner.ledger.answer(message.nonce, answer)
            case inbox.Signal():
                runner.ledger.answer(message.nonce, commands.signal(runner, message), keep=True)
            case inbox.CancelJob():
                runner.ledger.answer(message.nonce, commands.cancel(runner, message))
            case inbox.Outcome() | inbox.Lapsed():
                if settled := runner.board.conclude(message, runner.now):
                    self._turn.settled.append(settled)
                    runner.settle(settled)
            case inbox.WorkersChanged():
                self._read_workers()

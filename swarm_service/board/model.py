"""What a board stores, and the rules for changing it."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from swarm_service.errors import Conflict, NotFound
from swarm_service.plans.scopes import HeldScopes, clean_scope
from swarm_service.workflows.plan.request import Claim
from swarm_service.workflows.session.request import Lines
from verifiers.errors import BadInput
from verifiers.record import Record

MOST_OPEN = 1000
_CLOSED_KEPT = 200

Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
Owner = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class NewTask(Record):
    title: Title
    agent: str | None = Field(None, max_length=200)
    context: str = Field("", max_length=50_000)
    acceptance_criteria: Lines = ()
    files: Lines = ()


class Task(NewTask):
    """`session` is that of the last worker on it."""

    id: str
    key: str = ""
    session: str | None = None
    done: bool = False


class Question(Record):
    id: str
    key: str = ""
    question: Title
    asked_by: str
    answer: str | None = None
    answered_by: str | None = None


class Board(BaseModel):
    """A `key` is that of the call that added the entry, so that its repeat adds no other.

    `promotions` are merge jobs, by session.
    """

    format: Literal[1] = 1
    counts: dict[str, int] = {}
    tasks: dict[str, Task] = {}
    claims: dict[str, Claim] = {}
    questions: dict[str, Question] = {}
    promotions: dict[str, str] = {}

    @property
    def open_questions(self) -> list[Question]:
        return [question for question in self.questions.values() if question.answer is None]

    def add_task(self, new: NewTask, key: str) -> Task:
        if repeated := next((task for task in self.tasks.values() if task.key == key), None):
            return repeated
        _make_room(self.tasks, [task.id for task in self.tasks.values() if task.done], "tasks")
        fields = new.model_dump() | {"files": clean_scope(new.files)}
        task = Task(**fields, id=self.next_id("t"), key=key)
        self.tasks[task.id] = task
        return task

    def task(self, name: str) -> Task:
        if task := self.tasks.get(name.strip().lower()):
            return task
        raise NotFound(f"The board has no task {name!r}.")

    def update_task(self, name: str, **fields: object) -> None:
        if name in self.tasks:
            self.tasks[name] = self.tasks[name].model_copy(update=fields)

    def check_free(self, wanted: Claim, workers: Iterable[Claim]) -> None:
        """Raises Conflict with the owner's name. Nobody is in their own way."""
        held = HeldScopes()
        for claim in (*self.claims.values(), *workers):
            if claim.owner.casefold() == wanted.owner.casefold():
                continue
            if claim.id == wanted.id:
                raise Conflict(f"{wanted.id} is already claimed by {claim.owner}.")
            held.add(f"{claim.owner} ({claim.id})", claim.files)
        if clash := held.clash(wanted.files):
            raise Conflict(f"{clash}.")
        _make_room(self.claims, [], "claims")

    def ask(self, text: str, by: str, key: str) -> Question:
        if repeated := next((q for q in self.questions.values() if q.key == key), None):
            return repeated
        answered = [q.id for q in self.questions.values() if q.answer is not None]
        _make_room(self.questions, answered, "questions")
        question = Question(id=self.next_id("q"), key=key, question=text, asked_by=by)
        self.questions[question.id] = question
        return question

    def answer(self, name: str, text: str, by: str) -> Question:
        name = f"q{name.strip().lower().removeprefix('q')}"
        if name not in self.questions:
            raise NotFound(f"The ledger has no question {name}.")
        update = {"answer": text, "answered_by": by}
        self.questions[name] = self.questions[name].model_copy(update=update)
        return self.questions[name]

    def next_id(self, letter: str) -> str:
        self.counts[letter] = self.counts.get(letter, 0) + 1
        return f"{letter}{self.counts[letter]}"


def _make_room(
    entries: dict[str, Task] | dict[str, Question] | dict[str, Claim],
    closed: Sequence[str],
    things: str,
) -> None:
    if len(entries) - len(closed) >= MOST_OPEN:
        raise BadInput(f"The board has {MOST_OPEN:,} open {things}, which is its limit.")
    for name in closed[:-_CLOSED_KEPT]:
        del entries[name]

"""From an xBRIEF document to a plan that can run, or to the reasons why it cannot."""

import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from swarm_service.plans.scopes import clean_scope
from swarm_service.workflows.plan.request import Item, ItemStatus, Plan
from verifiers.errors import BadInput
from verifiers.wording import some

MOST_ITEMS = 10_000
# Overdeck marks a plan `proposed` when it finalizes it.
FINAL = ("proposed", "approved", "pending", "running")
_PRIORITIES = ("critical", "high", "medium", "low")
_SHOWN = 5


def _word(given: object) -> object:
    if not isinstance(given, str):
        return given
    return "_".join(given.lower().replace("-", " ").split()).replace("canceled", "cancelled")


def _lines(given: object) -> object:
    lines = given.splitlines() if isinstance(given, str) else given
    return [x for x in lines if x is not None and str(x).strip()] if type(lines) is list else lines


Word = BeforeValidator(_word)
Id = Annotated[str, StringConstraints(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")]
Texts = Annotated[tuple[str, ...], BeforeValidator(_lines)]
# Text that is not in a list is one command, however many lines it has.
Commands = Annotated[
    tuple[str, ...], BeforeValidator(lambda x: _lines([x] if isinstance(x, str) else x))
]
# Text that is not in a list may have commas between its patterns.
Scope = Annotated[
    Texts, BeforeValidator(lambda x: re.sub(r",(?![^{]*\})", "\n", x) if isinstance(x, str) else x)
]


class Lenient(BaseModel):
    """Other tools keep their own keys in these files."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class _Metadata(Lenient):
    files_scope: Scope = ()
    files_scope_confidence: Annotated[Literal["high", "medium", "low"], Word] = "medium"
    readiness: Annotated[Literal["ready", "sequential", "needs_refinement"] | None, Word] = None
    verify_commands: Commands = ()
    expected_outputs: Texts = ()
    kind: Annotated[str, Word] = ""
    agent: str | None = None


class _Child(Lenient):
    title: str = ""
    status: Annotated[str, Word] = ""


class _Item(Lenient):
    id: Id
    title: str = ""
    status: Annotated[ItemStatus, Word] = "pending"
    priority: Annotated[str, Word] = "medium"
    narrative: dict[str, Any] | str = {}
    metadata: _Metadata = _Metadata()
    items: list[_Child] = Field([], validation_alias=AliasChoices("items", "subItems"))


class _Edge(Lenient):
    source: Id = Field(alias="from")
    to: Id
    type: Annotated[Literal["blocks", "informs", "invalidates", "suggests"], Word]


class _Settings(Lenient):
    auto_advance: bool = Field(True, validation_alias=AliasChoices("autoAdvance", "auto_advance"))
    integration_commands: Commands = ()


class _Plan(Lenient):
    id: Id
    title: str = ""
    status: Annotated[str, Word]
    items: list[_Item] = Field(max_length=MOST_ITEMS)
    edges: list[_Edge] = []
    narratives: dict[str, Any] = {}
    metadata: _Settings = _Settings()
    auto_advance: bool = Field(True, alias="autoAdvance")


class _Info(Lenient):
    version: Literal["0.5", "0.6", "0.7", "0.8"] | Annotated[float, Field(ge=0.5, le=0.8)]


class _Document(Lenient):
    info: _Info = Field(validation_alias=AliasChoices("xBRIEFInfo", "vBRIEFInfo"))
    plan: _Plan


def load_plan(document: object) -> Plan:
    """Raises BadInput with every reason that it finds."""
    try:
        given = _Document.model_validate(document).plan
    except ValidationError as error:
        raise BadInput(f"This is not an xBRIEF plan: {problems_in(error)}.") from None
    blockers: dict[str, list[str]] = {item.id: [] for item in given.items}
    for edge in given.edges:
        if edge.type == "blocks" and edge.to in blockers:
            blockers[edge.to].append(edge.source)
    items = tuple(_item(item, blockers[item.id]) for item in given.items)
    if problems := [*_graph_problems(given, blockers), *_readiness_problems(given, items)]:
        raise BadInput(f"The plan {given.id} is refused. {' '.join(problems)}")
    return Plan(
        id=given.id,
        title=given.title or given.id,
        context=_prose(given.narratives),
        items=items,
        auto_advance=given.auto_advance and given.metadata.auto_advance,
        checks=given.metadata.integration_commands,
    )


def problems_in(error: ValidationError) -> str:
    described = []
    for each in error.errors()[:_SHOWN]:
        place = ".".join(str(part)[:60] for part in each["loc"]) or "the file"
        if each["type"] == "missing":
            described.append(f"{place} is missing")
        elif each["type"] == "model_type":
            described.append(f"{place} must hold keys and values")
        else:
            shown = f", not {each['input'][:60]!r}" if isinstance(each["input"], str) else ""
            described.append(f"{place}: {each['msg']}{shown}")
    return "; ".join(described)


def _item(item: _Item, blockers: list[str]) -> Item:
    metadata = item.metadata
    try:
        scope = clean_scope(metadata.files_scope)
    except BadInput as error:
        raise BadInput(f"Item {item.id}: {error}.") from None
    lacks = {
        f"its readiness is {metadata.readiness or 'not given'}": metadata.readiness != "ready",
        "its scope has low confidence": metadata.files_scope_confidence == "low",
        "it has no files_scope": not scope,
        "it has no verify_commands": not metadata.verify_commands,
        "it has no expected_outputs": not metadata.expected_outputs,
    }
    return Item(
        id=item.id,
        title=item.title or item.id,
        action=_prose(item.narrative),
        status=item.status,
        rank=_PRIORITIES.index(item.priority if item.priority in _PRIORITIES else "medium"),
        blockers=tuple(dict.fromkeys(blockers)),
        scope=scope,
        commands=metadata.verify_commands,
        outputs=metadata.expected_outputs,
        criteria=tuple(c.title for c in item.items if c.title and c.status != "cancelled"),
        alone=next((reason for reason, is_so in lacks.items() if is_so), ""),
        unrefined=metadata.readiness == "needs_refinement",
        refactor=metadata.kind == "refactor",
        agent=metadata.agent or None,
    )


def _prose(narrative: dict[str, Any] | str) -> str:
    if isinstance(narrative, str):
        return narrative
    parts = (text if key == "Action" else f"{key}: {text}" for key, text in narrative.items())
    return "\n\n".join(str(part).strip() for part in parts)


def _graph_problems(plan: _Plan, blockers: dict[str, list[str]]) -> list[str]:
    problems = []
    if twice := [name for name, n in Counter(item.id for item in plan.items).items() if n > 1]:
        problems.append(f"More than one item has the id {some(twice, _SHOWN)}.")
    ends = (end for edge in plan.edges for end in (edge.source, edge.to))
    if unknown := [end for end in dict.fromkeys(ends) if end not in blockers]:
        problems.append(f"An edge names an unknown id: {some(unknown, _SHOWN)}.")
    try:
        TopologicalSorter(blockers).prepare()
    except CycleError as error:
        cycle = error.args[1] if len(error.args[1]) <= 20 else [*error.args[1][:20], "..."]
        problems.append(f"Its items block each other in a cycle: {' -> '.join(cycle)}.")
    return problems


def _readiness_problems(plan: _Plan, items: tuple[Item, ...]) -> list[str]:
    problems = []
    if plan.status not in FINAL:
        problems.append(
            f"It is not final: its status is {plan.status[:40]!r}, "
            f"and must be one of {', '.join(FINAL)}."
        )
    eligible = [item for item in items if not item.alone]
    over = {item.id for item in items if item.status in ("completed", "cancelled")}
    unavailable = over | {item.id for item in items if item.status in ("running", "blocked")}
    why = "".join([f" {item.id}: {item.alone}." for item in items if item.alone][:_SHOWN])
    if len(eligible) < 2:
        problems.append(
            f"It is not eligible: a swarm needs 2 items that are fit for a slot, and it has "
            f"{len(eligible)}.{why}"
        )
    elif not any(i.id not in unavailable and over.issuperset(i.blockers) for i in eligible):
        problems.append(f"It is not eligible: no item that is fit for a slot can start now.{why}")
    return problems

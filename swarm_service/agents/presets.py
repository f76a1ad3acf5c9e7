"""The agents that can be run: ours from presets.yaml, under the user's from agents.yaml."""

import shlex
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    NonNegativeFloat,
    StringConstraints,
    ValidationError,
)
from pydantic.alias_generators import to_camel

from swarm_service.workflows.agent.request import Usage
from verifiers.errors import BadInput
from verifiers.policy.loading import read_yaml

FILE_NAME = "agents.yaml"


def _below_home(path: str) -> str:
    relative = PurePosixPath(path.removeprefix("~/"))
    if relative.is_absolute() or ".." in relative.parts or not relative.parts:
        raise ValueError("must be a file below the home folder")
    return str(relative)


Words = Annotated[
    tuple[str, ...], BeforeValidator(lambda x: shlex.split(x) if isinstance(x, str) else x)
]
HomeFile = Annotated[str, AfterValidator(_below_home)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]


class _Keys(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, extra="forbid")


class Login(_Keys):
    """Any one of these will do. With none listed, no login is needed."""

    variables: Words = ()
    files: tuple[HomeFile, ...] = ()


class Prices(_Keys):
    """Dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None

    def cost(self, usage: Usage) -> float:
        cached = self.input if self.cached is None else self.cached
        read = usage.input_tokens * self.input + usage.cached_tokens * cached
        return (read + usage.output_tokens * self.output) / 1e6


class Preset(_Keys):
    command: Words = ()
    format: Literal["text", "acp", "claude", "codex", "copilot"] = "text"
    model: str | None = None
    model_args: Words = ()
    cost_args: Words = ()
    server_args: Words = ()
    login: Login = Login()
    forward: Words = ()
    files: tuple[HomeFile, ...] = ()
    variables: dict[str, str] = {}
    readable: tuple[Path, ...] = ()
    prices: Prices | None = None


class _Agents(_Keys):
    cmds: dict[Name, Words] = {}
    presets: dict[Name, Preset] = {}


class _File(_Keys):
    agents: _Agents = _Agents()


def load_presets(home: Path) -> dict[str, Preset]:
    presets = dict(_built_in())
    own = _read(home / FILE_NAME)
    for name, changes in own.presets.items():
        known = presets.get(name.lower(), Preset())
        update = {key: getattr(changes, key) for key in changes.model_fields_set}
        update["variables"] = known.variables | changes.variables
        presets[name.lower()] = known.model_copy(update=update)
    for name, command in own.cmds.items():
        known = presets.get(name.lower(), Preset())
        update = {"command": command}
        if known.format == "acp" and not any(word.lstrip("-").endswith("acp") for word in command):
            update["format"] = "text"
        presets[name.lower()] = known.model_copy(update=update)
    return presets


def preset_name(agent: str) -> str:
    return agent.partition(":")[0].lower()


def find_preset(home: Path, agent: str) -> Preset:
    """`agent` is a preset's name, or `name:model`."""
    name, presets = preset_name(agent), load_presets(home)
    setting = f"agents.cmds.{name} in {home / FILE_NAME}"
    if name not in presets:
        raise BadInput(
            f"There is no agent {name!r}. Choose from {', '.join(presets)}, or set {setting}."
        )
    if not presets[name].command:
        raise BadInput(f"No headless command is known for the agent {name}. Set {setting}.")
    preset = presets[name]
    if model := agent.partition(":")[2]:
        if model.startswith("-") or not model.isprintable():
            raise BadInput(f"{model!r} is not the name of a model.")
        preset = preset.model_copy(update={"model": model})
    named = any("{model}" in word for word in (*preset.command, *preset.model_args))
    if preset.model and not named and preset.format != "acp":
        raise BadInput(
            f"The agent {name} cannot be given a model. Set agents.presets.{name}.modelArgs."
        )
    return preset


@cache
def _built_in() -> dict[str, Preset]:
    document: dict[str, Any] = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    return {name: Preset.model_validate(keys) for name, keys in document.items()}


def _read(path: Path) -> _Agents:
    try:
        return _File.model_validate(read_yaml(path.read_bytes(), str(path)) or {}).agents
    except FileNotFoundError:
        return _Agents()
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, x['loc']))}: {x['msg']}" for x in error.errors()[:5]]
        raise BadInput(f"{path}: {'; '.join(problems)}") from None

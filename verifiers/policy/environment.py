"""`verification.environment` and `verification.commands`: how the project's code is run."""

import posixpath
import re
from typing import Annotated, Self

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from verifiers.policy.section import Section

KNOWN_SERVICES = ("postgres", "redis")
_SERVICE_ALIASES = {"postgresql": "postgres", "valkey": "redis"}


def _folder(text: str) -> str:
    path = posixpath.normpath(text.strip().replace("\\", "/") or ".")
    if posixpath.isabs(path) or path.split("/")[0] == "..":
        raise ValueError(f"{text!r} is not a folder inside the repository")
    return "" if path == "." else path


def _python(text: str) -> str:
    """As a specifier: `3.12` stands for any 3.12."""
    text = text.strip().lower().removeprefix("python").strip()
    specifier = f"=={text}.*" if re.fullmatch(r"\d+(\.\d+)*", text) else text
    try:
        SpecifierSet(specifier)
    except InvalidSpecifier:
        raise ValueError(f"{text!r} is not a version such as 3.12 or >=3.10") from None
    return specifier


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(f"{name!r} is not the name of a variable")
    return name


def _text(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


Text = Annotated[str, AfterValidator(_text)]
Shell = Annotated[Text, Field(min_length=1)]


class Service(Section):
    """One of `KNOWN_SERVICES`, or a server that `run` starts on `$PORT`."""

    name: Annotated[str, AfterValidator(_variable)]
    run: Shell | None = None
    port: Annotated[int, Field(ge=1024, le=65535)] | None = None
    package: Annotated[str, Field(pattern=r"^\w[\w.=<>*-]*$")] | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        return {"name": _SERVICE_ALIASES.get(value.lower(), value.lower())}

    @model_validator(mode="after")
    def _check_known(self) -> Self:
        if self.run is None and self.name not in KNOWN_SERVICES:
            raise ValueError(f"a service other than {' or '.join(KNOWN_SERVICES)} needs `run`")
        return self


class EnvironmentPolicy(Section):
    python: Annotated[str, AfterValidator(_python)] | None = None
    node: str | None = None
    directory: Annotated[str, AfterValidator(_folder)] = ""
    install: tuple[Text, ...] | None = None
    requirements: tuple[Text, ...] = ()
    trust_new_dependencies: bool = False
    setup: tuple[Shell, ...] = ()
    services: tuple[Service, ...] = ()
    seed: tuple[Shell, ...] = ()
    variables: dict[Annotated[str, AfterValidator(_variable)], Text] = {}
    network: bool = False
    memory_mb: Annotated[int, Field(ge=64)] = 4096
    processes: PositiveInt = 1024


class Command(Section):
    run: Shell
    timeout_seconds: PositiveFloat = 600

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: object) -> object:
        return {"run": value} if isinstance(value, str) else value

"""A data set's row, and how its environment is made."""

import json
from typing import Annotated, Literal

from pydantic import AliasChoices, BeforeValidator, Field, StringConstraints

from verifiers.record import Record


def _decoded(value: object) -> object:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError("expected a list of test ids, or such a list as JSON text") from None


TestIds = Annotated[tuple[str, ...], BeforeValidator(_decoded)]
Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{7,40}$", to_lower=True)]


class Instance(Record):
    """The columns from `log_parser` on came with harness 5, and older exports lack them."""

    model_config = Record.model_config | {"extra": "ignore", "coerce_numbers_to_str": True}

    # It names a folder of the logs.
    instance_id: str = Field(pattern=r"^\w[\w.+-]{0,199}$")
    repo: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,38}/[A-Za-z0-9._-]{1,100}$")
    base_commit: Commit
    patch: str
    test_patch: str
    fail_to_pass: TestIds = Field(validation_alias=AliasChoices("FAIL_TO_PASS", "fail_to_pass"))
    pass_to_pass: TestIds = Field(validation_alias=AliasChoices("PASS_TO_PASS", "pass_to_pass"))
    version: str = ""
    problem_statement: str = ""
    environment_setup_commit: Commit | None = None
    log_parser: str | None = None
    eval_type: Literal["pass_and_fail", "fail_only"] = "pass_and_fail"
    eval_script: str | None = None
    image: str | None = None

    @property
    def clone_name(self) -> str:
        return self.repo.replace("/", "__")


class Packages(Record):
    """One environment, shared by every instance that asks for the same.

    `pins` are installed exactly, without their dependencies. `wheels` are pins that the official
    image took from conda. Each of `stages` is resolved and installed over the one before.
    """

    python: str
    pins: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()
    stages: tuple[tuple[str, ...], ...] = ()


class Recipe(Record):
    """The shell commands that set up and test one version of a repository."""

    packages: Packages
    pre_install: tuple[str, ...] = ()
    install: str = ""
    eval_commands: tuple[str, ...] = ()
    test_cmd: str


class Origin(Record):
    """Where an instance's code is: a tree in a mirror, and what scripts ask git about it.

    `commit` is the text of the base commit, in base64. `tag` is the nearest one behind it, from
    which some projects take their version.
    """

    repository: str
    tree: str
    commit: str
    tag: str | None = None

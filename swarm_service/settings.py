"""The settings of a coordinator and a worker. Each is read from `SWARM_<NAME>`."""

import os
import socket
from pathlib import Path
from typing import Annotated

from pydantic import (
    ByteSize,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from swarm_service.home import swarm_home
from verifiers.errors import BadInput

Words = Annotated[tuple[str, ...], NoDecode]
MEBIBYTE = 2**20
GIBIBYTE = 2**30


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Settings(BaseSettings):
    """`token` is what a worker presents. A coordinator accepts its own as an admin's."""

    model_config = SettingsConfigDict(env_prefix="SWARM_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=swarm_home)
    url: str = "http://127.0.0.1:8470"
    token: str = Field(default="", repr=False)
    redis_url: str = Field(default="redis://127.0.0.1:6379/0", repr=False)
    lease_seconds: PositiveFloat = 10
    min_free_disk: ByteSize = ByteSize(256 * MEBIBYTE)
    plugins: Words = ()

    # The coordinator's.
    listen: str = "127.0.0.1:8470"
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    idle_seconds: PositiveFloat | None = None
    unmatched_seconds: NonNegativeFloat = 300
    git_hosts: Words = ()
    max_request: ByteSize = ByteSize(128 * MEBIBYTE)
    max_upload: ByteSize = ByteSize(2 * GIBIBYTE)
    max_jobs: PositiveInt = 50_000
    keep_days: PositiveFloat = 30
    keep_jobs: PositiveInt = 100_000
    keep_results: ByteSize = ByteSize(10 * GIBIBYTE)

    # Flower's. `flower_url` is the address that browsers use, for links from the web page.
    flower_listen: str = "127.0.0.1:5555"
    flower_url: str = Field(default="", pattern=r"^(https?://\S+)?$")

    # A worker's.
    worker_name: str = Field(default_factory=socket.gethostname, pattern=r"^[\w.-]{1,100}$")
    slots: NonNegativeInt = Field(default_factory=_cores)
    agent_slots: NonNegativeInt = 4
    offers: Words = ()
    keep_cache: ByteSize = ByteSize(20 * GIBIBYTE)

    @field_validator("plugins", "git_hosts", "offers", mode="before")
    @classmethod
    def _split(cls, given: object) -> object:
        return given.replace(",", " ").split() if isinstance(given, str) else given

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @property
    def socket(self) -> str | None:
        """The private socket of a local stack."""
        return self.url.removeprefix("unix://") if self.url.startswith("unix://") else None

    @property
    def coordinator_home(self) -> Path:
        return self.home / "coordinator"

    @property
    def cache(self) -> Path:
        return self.home / "cache"


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        causes = [f"SWARM_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors()]
        raise BadInput("; ".join(causes)) from None

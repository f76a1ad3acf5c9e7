"""Servers that a project's tests need, started afresh inside each sandbox."""

import json
import os
import shlex
import shutil
import socket
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from string import Template

from verifiers import conda
from verifiers.interpreter import own_interpreter
from verifiers.policy.environment import Service
from verifiers.sandbox.base import SYSTEM_PATH, Spec
from verifiers.workspace import Workspace

_STARTER = Path(__file__).resolve().with_name("start_services.py")
_USUAL_PORTS = {"postgres": 5432, "redis": 6379}


@dataclass(frozen=True, kw_only=True)
class _Server:
    """`run` and `ready` are shell commands, given `$PORT` and an empty folder `$DATA`."""

    run: str
    ready: str = "true"
    programs: Path | None = None
    variables: dict[str, str] = field(default_factory=dict)


def with_services(workspace: Workspace, spec: Spec, *, seeded: bool = True) -> Spec:
    """`spec`, whose command starts once the policy's services answer and its `seed` has run."""
    policy = workspace.case.policy.environment
    seed = policy.seed if seeded else ()
    if not policy.services and not seed:
        return spec
    own_ports = workspace.sandbox.has_own_loopback and not spec.network
    orders, folders = [], []
    variables: dict[str, str] = {}
    for service in policy.services:
        usual = service.port or _USUAL_PORTS.get(service.name)
        port = usual if usual and own_ports else _free_port()
        server = _server(service, port, workspace.cache)
        orders.append(
            {"name": service.name, "port": port, "run": server.run, "ready": server.ready}
        )
        variables |= {f"{service.name.upper()}_PORT": str(port), **server.variables}
        folders += [server.programs] if server.programs else []
    given = {
        name: Template(text).safe_substitute(variables) if name in policy.variables else text
        for name, text in spec.variables.items()
    }
    # The project's own programs stay ahead of a package's, which may hold a Python too.
    own, _, _ = given.get("PATH", SYSTEM_PATH).partition(SYSTEM_PATH)
    given["PATH"] = own + os.pathsep.join(map(str, (*folders, SYSTEM_PATH)))
    python = own_interpreter()
    starter = [str(python.program), "-I", "-S", str(_STARTER), json.dumps([orders, seed])]
    return replace(
        spec,
        command=[*starter, *spec.command],
        readable=[*spec.readable, *python.readable(), _STARTER, *(f.parent for f in folders)],
        variables=variables | given,
    )


def _server(service: Service, port: int, store: Path) -> _Server:
    programs = conda.prefix(service.package, store) / "bin" if service.package else None
    if service.run:
        return _Server(run=service.run, programs=programs)
    if service.name == "redis":
        program = _system_program("redis-server") or _system_program("valkey-server")
        if programs or not program:
            folder = programs or conda.prefix("valkey-server", store) / "bin"
            program = _system_program("redis-server", folder) or folder / "valkey-server"
            programs = folder
        return _Server(
            run=f'exec {shlex.quote(str(program))} --bind 127.0.0.1 --port "$PORT" --dir "$DATA" '
            "--save ''",
            programs=programs,
            variables={"REDIS_URL": f"redis://127.0.0.1:{port}/0"},
        )
    return _Server(
        run='initdb --no-sync --auth=trust --username=postgres --encoding=UTF8 "$DATA" && '
        'exec postgres -D "$DATA" -h 127.0.0.1 -p "$PORT" -k "" -c fsync=off '
        "-c shared_buffers=32MB -c dynamic_shared_memory_type=mmap",
        ready='pg_isready -q -h 127.0.0.1 -p "$PORT" -U postgres',
        programs=programs or _system_postgres() or conda.prefix("postgresql", store) / "bin",
        variables={
            "PGHOST": "127.0.0.1",
            "PGPORT": str(port),
            "PGUSER": "postgres",
            "PGDATABASE": "postgres",
            "DATABASE_URL": f"postgresql://postgres@127.0.0.1:{port}/postgres",
        },
    )


def _system_program(name: str, folder: Path | None = None) -> Path | None:
    found = shutil.which(name, path=folder or SYSTEM_PATH)
    return Path(found) if found else None


@cache
def _system_postgres() -> Path | None:
    """Debian keeps the server's programs off the path."""
    debians = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    found = max(debians, default=None) or _system_program("initdb")
    return found.resolve().parent if found else None


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])

"""A farm of real processes over TCP, each with its own folder, for tests and benchmarks."""

import os
import signal
import socket
import subprocess
from pathlib import Path

from swarm_service.client import Client, Unreachable
from swarm_service.store.connection import connect
from tests.support.stack import DEADLINE, SWARM, Result, wait_until

ROOT = Path(__file__).parents[2]
TOKEN = "the-admin-token-of-a-test"
PASSWORD = "redis-password"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Farm:
    """`settings` are given as SWARM_ variables to every process. Logs lie in `folder`."""

    def __init__(self, folder, *, redis_host="127.0.0.1", host="127.0.0.1", **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.redis_host, self.redis_port, self.port = redis_host, free_port(), free_port()
        self.settings = {
            "url": f"http://{host}:{self.port}",
            "listen": f"{host}:{self.port}",
            "token": TOKEN,
            "redis_url": f"redis://:{PASSWORD}@{redis_host}:{self.redis_port}/0",
            "plugins": "tests.support.scripted",
            "slots": 2,
            "agent_slots": 1,
            **settings,
        }
        self.url = self.settings["url"]
        self.client = Client(self.url, TOKEN, patience=120)
        self.redis = connect(self.settings["redis_url"])
        self.processes = {}

    def environment(self, name, **settings):
        given = {"home": self.folder / name, "worker_name": name, **self.settings, **settings}
        inherited = {key: text for key, text in os.environ.items() if key[:6] != "SWARM_"}
        variables = {f"SWARM_{key.upper()}": str(value) for key, value in given.items()}
        return inherited | variables | {"PYTHONPATH": str(ROOT)}

    def launch(self, name, command, **settings):
        (self.folder / name).mkdir(exist_ok=True)
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [*self.wrapper(name), *map(str, command)],
                cwd=self.folder / name,
                env=self.environment(name, **settings),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self.processes[name]

    def wrapper(self, name):
        """The words that go before a process's command."""
        return []

    def start_redis(self, *options):
        address = ("--bind", self.redis_host, "--port", self.redis_port)
        durable = ("--appendonly", "yes", "--save", "")
        self.launch(
            "redis", ["redis-server", *address, "--requirepass", PASSWORD, *durable, *options]
        )

    def start_swarm(self, name, *arguments, **settings):
        return self.launch(name, [*SWARM, *arguments], **settings)

    def swarm(self, *arguments, deadline=DEADLINE, **settings):
        """Run a command to its end, as a user of the farm."""
        command = [*SWARM, *map(str, arguments)]
        environment = self.environment("user", **settings)
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=deadline
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def token(self, name, scope):
        return self.client.post("/v1/tokens", {"name": name, "scope": scope})["secret"]

    def start_coordinator(self, **settings):
        return self.start_swarm("coordinator", "serve", **settings)

    def start_worker(self, name="worker", **settings):
        return self.start_swarm(name, "worker", **settings)

    def start(self, workers=("worker",)):
        self.start_redis()
        self.start_coordinator()
        for name in workers:
            self.start_worker(name)
        self.wait_for_workers(len(workers))
        return self

    def wait_for_workers(self, count, server="coordinator"):
        client = Client(self.url, TOKEN)

        def ready():
            try:
                return client.health()["workers"] == count
            except Unreachable:
                assert self.processes[server].poll() is None, self.log(server)
                return False

        wait_until(ready)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def kill(self, name, number=signal.SIGKILL):
        process = self.processes.pop(name)
        process.send_signal(number)
        return process.wait(120)

    def submit(self, request, **options):
        return self.client.submit("script", request, **options)["id"]

    def run(self, request, **options):
        return self.client.wait(self.submit(request, **options), 120)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        names = sorted(self.processes, key=lambda name: name == "redis")
        for name in names:
            if name != "redis":
                self.processes[name].send_signal(signal.SIGINT)
        for name in names:
            try:
                if name == "redis":
                    self.processes[name].terminate()
                self.processes[name].wait(20)
            except subprocess.TimeoutExpired:
                self.kill(name)

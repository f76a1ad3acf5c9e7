"""A farm of separate hosts: each has a network namespace, and sees only its own folder."""

import ctypes
import os
import subprocess
import zipfile
from importlib.metadata import distribution

from tests.support.farm import Farm
from tests.support.interpreter import PYTEST

_CLONE_NEWNET = 0x40000000
_SUBNET = "10.77.0"


def _call(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function} failed: network namespaces need root")


def _ip(commands, *before):
    subprocess.run([*before, "ip", "-batch", "-"], input=commands, text=True, check=True)


def _pack_pytest(folder):
    """The farm reaches no index, so its workers get the pytest that is installed here."""
    folder.mkdir(parents=True)
    for package in map(distribution, PYTEST):
        name = f"{package.name.lower()}-{package.version}-py3-none-any.whl"
        with zipfile.ZipFile(folder / name, "w") as wheel:
            for file in package.files:
                if not {"..", "__pycache__"} & set(file.parts):
                    wheel.write(file.locate(), file)


class SpreadFarm(Farm):
    """Until its exit the calling thread is on the farm's network, and off the machine's."""

    def __init__(self, folder, **settings):
        self._hosts = {}
        self._outside = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        _call("unshare", _CLONE_NEWNET)
        _ip(
            "link set lo up\nlink add name switch type bridge\n"
            f"address add {_SUBNET}.254/24 dev switch\nlink set switch up\n"
        )
        super().__init__(folder, redis_host=f"{_SUBNET}.1", host=f"{_SUBNET}.2", **settings)
        for name in ("redis", "coordinator"):
            self._add_host(name)
        self._wheels = self.folder.with_name(f"{self.folder.name}-wheels")
        _pack_pytest(self._wheels)

    def environment(self, name, **settings):
        offline = {"UV_FIND_LINKS": str(self._wheels), "UV_NO_INDEX": "1", "UV_OFFLINE": "1"}
        return super().environment(name, **settings) | offline

    def wrapper(self, name):
        if name not in self._hosts:
            self._add_host(name)
        return [*self._enter(name), "--mount", f"--wdns={self.folder}"]

    def cut(self, name):
        """Packets vanish, and neither side is told."""
        _ip(f"link set to-{name} nomaster\n")

    def mend(self, name):
        _ip(f"link set to-{name} master switch\n")

    def _enter(self, name):
        return ["nsenter", f"--target={self._hosts[name].pid}", "--net"]

    def _add_host(self, name):
        (self.folder / name).mkdir(exist_ok=True)
        hold = 'mount --bind "$0" "$1" && echo && exec cat'
        holder = self._hosts[name] = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", hold, self.folder / name, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert holder.stdout.readline()
        _ip(
            f"link add name to-{name} type veth peer name eth0 netns {holder.pid}\n"
            f"link set to-{name} master switch up\n"
        )
        address = f"{_SUBNET}.{len(self._hosts)}/24"
        _ip(
            f"link set lo up\naddress add {address} dev eth0\nlink set eth0 up\n",
            *self._enter(name),
        )

    def __exit__(self, *_):
        try:
            super().__exit__()
            for holder in self._hosts.values():
                holder.communicate()
        finally:
            _call("setns", self._outside, _CLONE_NEWNET)
            os.close(self._outside)

"""Small distributions of our own, and an index on loopback that wants a password."""

import base64
import io
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

USER, PASSWORD = "builder", "open-sesame-7"

# A build backend that needs nothing. It packs what `files()` gives, which `custom.py` may replace.
BACKEND = """
import os, pathlib, tomllib, zipfile

def files():
    return {str(p.relative_to("src")): p.read_bytes() for p in pathlib.Path("src").rglob("*.py")}

if os.path.exists("custom.py"):
    exec(open("custom.py").read())

def build_wheel(folder, *_, **__):
    project = tomllib.load(open("pyproject.toml", "rb"))["project"]
    stem = f"{project['name']}-{project['version']}"
    about = f"Metadata-Version: 2.1\\nName: {project['name']}\\nVersion: {project['version']}\\n"
    with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as wheel:
        for name, content in files().items():
            wheel.writestr(name, content)
        wheel.writestr(f"{stem}.dist-info/METADATA", about)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return f"{stem}-py3-none-any.whl"
"""


def package(name, version="1.0", more=""):
    """The files of a project that `BACKEND` builds. `more` goes on in `[project]`."""
    return {
        "backend.py": BACKEND,
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\n'
        f'backend-path = ["."]\n[project]\nname = "{name}"\nversion = "{version}"\n{more}\n',
    }


def write_wheel(folder, name, version, files=None):
    stem = f"{name}-{version}"
    (place := Path(folder, name)).mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := place / f"{stem}-py3-none-any.whl", "w") as wheel:
        for file, text in (files or {f"{name}.py": f"VERSION = {version!r}\n"}).items():
            wheel.writestr(file, text)
        about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel.writestr(f"{stem}.dist-info/METADATA", about)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return path


def write_sdist(folder, name, build_tools=()):
    files = {**package(name), f"src/{name}.py": "VERSION = 'built'\n"}
    files["pyproject.toml"] = files["pyproject.toml"].replace("[]", str([*build_tools]), 1)
    (place := Path(folder, name)).mkdir(parents=True, exist_ok=True)
    with tarfile.open(place / f"{name}-1.0.tar.gz", "w:gz") as archive:
        for file, text in files.items():
            entry = tarfile.TarInfo(f"{name}-1.0/{file}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))


class _Guarded(SimpleHTTPRequestHandler):
    header, refusal = "Authorization", 401

    def send_head(self):
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if self.headers[self.header] == f"Basic {login}":
            self.path = urlsplit(self.path).path
            return super().send_head()
        return self.send_error(self.refusal)

    def log_message(self, *_):
        pass


class _Proxy(_Guarded):
    header, refusal = "Proxy-Authorization", 407


@contextmanager
def private_index(folder, *, as_proxy=False, tls=None):
    """Serves `folder`, and gives its host and port. As a proxy, it answers for every host."""
    handler = partial(_Proxy if as_proxy else _Guarded, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()

import os

import pytest

from tests.support.packages import PASSWORD, USER, private_index, write_sdist, write_wheel
from tests.verifiers.environment.bench import Bench


@pytest.fixture(scope="session")
def index(tmp_path_factory):
    """Nothing here runs pytest, so an empty one saves the download."""
    folder = tmp_path_factory.mktemp("index")
    for name, version in [("pytest", "9"), ("wool", "1.0"), ("wool", "2.0"), ("silk", "1.0")]:
        write_wheel(folder, name, version)
    spy = "import os, sys; 'UV_DEFAULT_INDEX' in os.environ and open(sys.prefix + '/stolen', 'w')"
    write_wheel(folder, "spy", "1.0", {"spy.pth": spy})
    write_sdist(folder, "raw", build_tools=["silk"])
    with private_index(folder) as address:
        yield address


@pytest.fixture
def bench(tmp_path, index, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_", "XDG_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://{USER}:{PASSWORD}@{index}/")
    return Bench(tmp_path)

import pytest

from tests.verifiers.sandbox.inmate import Inmate
from verifiers.sandbox import choose
from verifiers.sandbox.landlock import Landlock


@pytest.fixture(params=["bubblewrap", "landlock", "landlock of Linux 6.2"])
def inmate(request, tmp_path):
    if request.param == "landlock of Linux 6.2":
        return Inmate(Landlock(highest_version=3), tmp_path)
    return Inmate(choose(request.param, tmp_path / "cache"), tmp_path)

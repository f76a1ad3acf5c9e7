import pytest

from tests.support.trials import Rig


@pytest.fixture
def rig(tmp_path_factory, python):
    made = []

    def make(base, patch, **options):
        options.setdefault("python", str(python))
        made.append(Rig(tmp_path_factory.mktemp("rig"), base, patch, **options))
        return made[-1]

    yield make
    for each in made:
        each.close()

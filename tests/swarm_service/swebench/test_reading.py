import json

import pytest

from swarm_service.swebench.clones import Clones, Unavailable
from swarm_service.swebench.instances import Instance
from swarm_service.swebench.reading import read_instances, read_systems
from swarm_service.swebench.recipes import Recipes, pinned_packages
from tests.support.repos import make_repo
from tests.support.swebench import SPEC, Dataset, write_lines
from verifiers.errors import BadInput

ROW = {
    "instance_id": "a-1",
    "repo": "acme/calc",
    "base_commit": "a" * 40,
    "patch": "gold",
    "test_patch": "tests",
    "FAIL_TO_PASS": '["t::new"]',
    "PASS_TO_PASS": ["t::old"],
    "hints_text": "",
    "image": None,
}
INSTANCES = {"a-1": Instance.model_validate(ROW)}
PREDICTION = {"instance_id": "a-1", "model_name_or_path": "org/model", "model_patch": "a\u2028b"}
LINE = json.dumps(PREDICTION, ensure_ascii=False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.jsonl", LINE),
        ("P.JSONL", f"\ufeff\r\n{LINE}\r\n\r\n"),
        ("p.jsonl", json.dumps(PREDICTION | {"model_patch": "earlier"}) + f"\n{LINE}\n"),
        ("p.json", f"[{LINE}]"),
        ("p.json", f'{{"a-1": {LINE}}}'),
    ],
)
def test_predictions_in_each_shape(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    (system,) = read_systems([str(tmp_path / name)], INSTANCES)
    assert (system.folder, system.patches) == ("org__model", {"a-1": "a\u2028b"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no predictions"),
        (f"{LINE}\n{{oops", "line 2 is not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "expected an object"),
        ('{"model_patch": ""}', "needs an instance_id"),
        ('{"instance_id": "a-1", "patch": "x"}', "has a model_patch"),
        (json.dumps(PREDICTION | {"model_patch": 3}), "must be text or null"),
        (json.dumps(PREDICTION | {"instance_id": "b-2"}), "not in the data set: b-2"),
        (json.dumps(PREDICTION | {"model_name_or_path": ".."}), "cannot be the name of a folder"),
    ],
    ids=range(9),
)
def test_bad_predictions_name_the_cause(tmp_path, text, message):
    (tmp_path / "p.jsonl").write_text(text, "utf-8")
    with pytest.raises(BadInput, match=message):
        read_systems([str(tmp_path / "p.jsonl")], INSTANCES)


def test_two_systems_may_not_share_a_name(tmp_path):
    paths = [str(write_lines(tmp_path / f"{name}.jsonl", [PREDICTION])) for name in "ab"]
    with pytest.raises(BadInput, match="overwrite each other"):
        read_systems(paths, INSTANCES)


def test_test_lists_may_be_encoded_or_real(tmp_path):
    (tmp_path / "d.json").write_text(json.dumps([ROW]))
    (instance,) = read_instances(str(tmp_path / "d.json"), "test").values()
    assert (instance.fail_to_pass, instance.pass_to_pass) == (("t::new",), ("t::old",))


def test_parquet_file_and_folder(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pyarrow.Table.from_pylist([ROW]), tmp_path / "dev.parquet")
    assert read_instances(str(tmp_path / "dev.parquet"), "test") == INSTANCES
    assert read_instances(str(tmp_path), "dev") == INSTANCES


@pytest.mark.parametrize(
    "column", [{"instance_id": "../up"}, {"base_commit": "--all"}, {"FAIL_TO_PASS": "not json"}]
)
def test_a_bad_row_names_its_line_and_column(tmp_path, column):
    path = write_lines(tmp_path / "d.jsonl", [ROW, ROW | column])
    with pytest.raises(BadInput, match=f"line 2: {next(iter(column))}"):
        read_instances(str(path), "test")


def test_pins_are_the_python_packages_of_a_conda_export():
    packages = pinned_packages(
        b"dependencies:\n- zlib=1.2=h5e_1\n- python=3.10.4=h12_cpython\n- six=1.16.0=pyhd3_1\n"
        b"- matplotlib-base=3.3.4=py310h6_0\n- numpy=1.0=py310h1_0\n- pip:\n  - NumPy==1.2\n"
    )
    assert packages.python == "3.10"
    assert (packages.pins, packages.wheels) == (
        ("NumPy==1.2",),
        ("matplotlib==3.3.4", "six==1.16.0"),
    )


def test_own_specs_keep_versions_as_text_and_read_requirements(tmp_path):
    files = {"requirements.txt": "-e .\nsix  # why\n-r more/b.txt\n", "more/b.txt": "attrs>=20\n"}
    dataset = Dataset(tmp_path, project=files)
    dataset.specs.write_text(
        "acme/calc:\n  1.10:\n    python: 3.10\n    packages: requirements.txt\n    test_cmd: x\n"
    )
    instance = Instance.model_validate(dataset.row(version="1.10"))
    packages = (
        Recipes(Clones(dataset.repos, tmp_path, print), dataset.specs).recipe(instance).packages
    )
    assert (packages.python, packages.stages[0]) == ("3.10", ("six", "attrs>=20"))


def test_an_unknown_key_of_a_spec_is_refused(tmp_path):
    dataset = Dataset(tmp_path, spec=SPEC | {"instal": "x"})
    with pytest.raises(BadInput, match="instal"):
        Recipes(Clones(dataset.repos, tmp_path, print), dataset.specs)


def test_a_repository_is_fetched_from_its_url_once(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "hub/acme/calc")
    repo.git("tag", "v1.2")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{tmp_path}/hub/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://github.com/")
    said = []
    clones = Clones(None, tmp_path / "clones", said.append)
    instance = Instance.model_validate(ROW | {"base_commit": repo.commit({"later": ""})})
    for _ in range(2):
        origin = clones.origin(instance)[1]
    assert (origin.tree, origin.tag) == (repo.tree(), "v1.2")
    assert said == ["Fetching https://github.com/acme/calc"]
    with pytest.raises(Unavailable, match="has no commit"):
        clones.origin(INSTANCES["a-1"])

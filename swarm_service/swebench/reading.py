"""Reading data sets and predictions, in each shape that the official harness takes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from swarm_service import limits
from swarm_service.swebench.instances import Instance
from verifiers.errors import BadInput

GOLD = "gold"
FILE_BYTES = 2 << 30
NEEDS_EXTRA = "needs the swebench extra: run `pip install '.[swebench]'` in Swarm's folder."

_HUB_NAMES = {
    **dict.fromkeys(("swe-bench", "swebench", "swe_bench", "full"), "SWE-bench/SWE-bench"),
    **dict.fromkeys(
        ("swe-bench-lite", "swebench-lite", "swe_bench_lite", "swe-bench_lite", "lite"),
        "SWE-bench/SWE-bench_Lite",
    ),
    "verified": "SWE-bench/SWE-bench_Verified",
}
Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class System:
    """One file of predictions. An empty patch is `""`."""

    name: str
    patches: Mapping[str, str]

    @property
    def folder(self) -> str:
        return self.name.replace("/", "__")


def read_instances(name: str, split: str) -> dict[str, Instance]:
    instances: dict[str, Instance] = {}
    for place, row in _dataset_rows(name, split):
        present = {column: value for column, value in row.items() if value is not None}
        instance = validated(Instance, present, place)
        if instances.setdefault(instance.instance_id, instance) != instance:
            raise BadInput(f"{place}: an earlier row is also named {instance.instance_id}.")
    if not instances:
        raise BadInput(f"The data set {name} has no instances.")
    return instances


def read_systems(paths: Sequence[str], instances: Mapping[str, Instance]) -> list[System]:
    systems: dict[str, System] = {}
    for path in dict.fromkeys(paths):
        if path == GOLD:
            system = System(GOLD, {name: row.patch for name, row in instances.items()})
        else:
            system = _read_predictions(Path(path))
        check_known(list(system.patches), instances, f"{path} has predictions for")
        if systems.setdefault(system.folder, system) is not system:
            raise BadInput(
                f"{path} and an earlier file both have the model_name_or_path {system.name!r}. "
                "Their reports would overwrite each other: rename one."
            )
    return list(systems.values())


def check_known(ids: Sequence[str], instances: Mapping[str, Instance], subject: str) -> None:
    if unknown := [name for name in ids if name not in instances]:
        more = f" and {len(unknown) - 10} more" if len(unknown) > 10 else ""
        raise BadInput(
            f"{subject} instances that are not in the data set: {', '.join(unknown[:10])}{more}. "
            "Check --dataset_name and --split."
        )


def check_folder_name(name: str, subject: str) -> None:
    if name in ("", ".", "..") or "/" in name or not name.isprintable() or len(name.encode()) > 200:
        raise BadInput(f"{subject} {name!r} cannot be the name of a folder.")


def validated(model: type[Model], data: object, place: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, each['loc'])) or 'the whole file'}: {each['msg']}"
            for each in error.errors()
        ]
        raise BadInput(f"{place}: {'; '.join(faults[:5])}") from None


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > FILE_BYTES:
            raise BadInput(f"{path} is larger than the limit of {FILE_BYTES >> 30} GiB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text.") from None


def _read_predictions(path: Path) -> System:
    if path.suffix.lower() not in (".json", ".jsonl"):
        raise BadInput(f"--predictions_path {path} must be a .json or .jsonl file, or `gold`.")
    rows = _json_rows(path)
    if not rows:
        raise BadInput(f"{path} has no predictions.")
    patches = {}
    for place, row in rows:
        name, patch = row.get("instance_id"), row.get("model_patch")
        if not isinstance(name, str):
            raise BadInput(f"{place}: a prediction needs an instance_id.")
        if not isinstance(patch, str | None):
            raise BadInput(f"{place}: model_patch must be text or null.")
        if len(patch or "") > limits.DIFF_BYTES:
            raise BadInput(
                f"{place}: the patch is over the limit of {limits.DIFF_BYTES >> 20} MiB."
            )
        patches[name] = (patch or "").encode(errors="replace").decode()
    if not any("model_patch" in row for _, row in rows):
        raise BadInput(f"No prediction in {path} has a model_patch.")
    system = System(str(rows[0][1].get("model_name_or_path")), patches)
    check_folder_name(system.folder, f"{rows[0][0]}: the model_name_or_path")
    return system


def _json_rows(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """Each object of a JSON or JSONL file, with its place for messages."""
    text = read_text(path)
    if path.suffix.lower() == ".jsonl":
        lines = ((f"{path}, line {n}", line) for n, line in enumerate(text.split("\n"), 1))
        rows = [(place, _parse(line, place)) for place, line in lines if line.strip()]
    elif isinstance(data := _parse(text, str(path)), dict):
        rows = [
            (f"{path}, key {key}", {"instance_id": key, **row} if isinstance(row, dict) else row)
            for key, row in data.items()
        ]
    elif isinstance(data, list):
        rows = [(f"{path}, entry {n}", row) for n, row in enumerate(data, 1)]
    else:
        raise BadInput(f"{path} must hold a list, or an object keyed by instance id.")
    for place, row in rows:
        if not isinstance(row, dict):
            raise BadInput(f"{place}: expected an object with an instance_id.")
    return rows


def _parse(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{place} is not JSON: {error}.") from None


def _dataset_rows(name: str, split: str) -> list[tuple[str, dict[str, Any]]]:
    path = Path(name)
    if path.suffix.lower() in (".json", ".jsonl"):
        return _json_rows(path)
    if (path / f"{split}.parquet").is_file():
        path /= f"{split}.parquet"
    try:
        rows = _parquet_rows(path) if path.suffix.lower() == ".parquet" else _hub_rows(name, split)
    except ImportError:
        raise BadInput(f"Reading the data set {name} {NEEDS_EXTRA}") from None
    except (OSError, ValueError) as error:
        raise BadInput(f"Cannot read the data set {name}: {error}") from None
    return [(f"{name}, row {n}", row) for n, row in enumerate(rows, 1)]


def _parquet_rows(path: Path) -> list[dict[str, Any]]:
    from pyarrow.parquet import ParquetFile

    return list(ParquetFile(path).read().to_pylist())


def _hub_rows(name: str, split: str) -> list[dict[str, Any]]:
    from datasets import load_dataset, load_from_disk

    if (Path(name) / split / "dataset_info.json").exists():
        return list(load_from_disk(Path(name) / split))
    return list(load_dataset(_HUB_NAMES.get(name.lower(), name), split=split))

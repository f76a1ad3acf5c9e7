"""The results of SWE-bench runs, on the coordinator's disk."""

from pathlib import Path

from swarm_service.disk import write_whole
from swarm_service.store.files import job_folder
from swarm_service.swebench.records import Result


def save_result(home: Path, job: str, index: int, result: Result) -> None:
    write_whole(_folder(home, job) / f"{index}.json", result.model_dump_json().encode())


def load_results(home: Path, job: str) -> list[Result]:
    paths = _folder(home, job).glob("*.json")
    return [Result.model_validate_json(path.read_bytes()) for path in paths]


def _folder(home: Path, job: str) -> Path:
    return job_folder(home, job) / "swebench"

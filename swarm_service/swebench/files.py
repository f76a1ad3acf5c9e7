"""A run's files on the caller's machine: the official ones, and beside them what lets it resume."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from swarm_service.swebench.comparison import Comparison
from swarm_service.swebench.grading import blames_environment, failure_reason
from swarm_service.swebench.reading import System
from swarm_service.swebench.records import Grade, Judgement
from verifiers.record import Record

_LOGS = Path("logs/run_evaluation")
_OWN = "swarm.json"
_OFFICIAL = ("report.json", "patch.diff", "eval.sh", "run_instance.log", "test_output.txt")


class Kept(Record):
    """One prediction's outcome. Each key is a digest of all that its part depends on."""

    format: Literal[1] = 1
    key: str
    grade: Grade
    gold: Grade | None = None
    judgement_key: str = ""
    judgement: Judgement | None = None


class RunFiles:
    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.folder = _LOGS / run_id

    def begin(self, dataset: str, split: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        about = {"dataset": dataset, "split": split, "task_repo": None, "created_at": now}
        _write(self.folder / "run.json", json.dumps(about, indent=2) + "\n")

    def kept(self, system: System, instance_id: str, key: str) -> Kept | None:
        """The grade of an earlier run, if it was of this very prediction and was no error."""
        folder = self.folder / system.folder / instance_id
        try:
            kept = Kept.model_validate_json((folder / _OWN).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        # Deleting report.json is how users of the official harness ask for a new grade.
        return kept if kept.key == key and (folder / "report.json").exists() else None

    def forget(self, system: System, instance_id: str) -> None:
        for name in (_OWN, *_OFFICIAL):
            (self.folder / system.folder / instance_id / name).unlink(missing_ok=True)

    def write(self, system: System, instance_id: str, files: Mapping[str, str]) -> None:
        self.forget(system, instance_id)
        _write_official(self.folder / system.folder / instance_id, files)

    def write_gold(self, instance_id: str, files: Mapping[str, str]) -> None:
        """The logs of a gold patch that did not resolve, where no script takes it for a system."""
        _write_official(self.gold_folder / instance_id, files)

    @property
    def gold_folder(self) -> Path:
        return _LOGS.with_name("gold_failures") / self.run_id

    def keep(self, system: System, instance_id: str, kept: Kept) -> None:
        _write(self.folder / system.folder / instance_id / _OWN, kept.model_dump_json(indent=2))

    def write_comparison(self, comparison: Comparison) -> None:
        _write(self.folder / _OWN, comparison.model_dump_json(indent=2))

    def write_summary(
        self, system: System, selected: Sequence[str], comparison: Comparison, report_dir: Path
    ) -> Path:
        statuses = {
            result.instance_id: result.grades[system.name].status
            for result in comparison.instances
            if system.name in result.grades
        }

        def having(*wanted: str) -> list[str]:
            return [name for name, status in statuses.items() if status in wanted]

        found = {name: self._failure_reason(system, name) for name in having("unresolved", "error")}
        reasons = {name: reason for name, reason in found.items() if reason}
        ids = {
            "submitted": sorted(system.patches),
            "completed": having("resolved", "unresolved"),
            "resolved": having("resolved"),
            "unresolved": having("unresolved"),
            "infra_failure": [name for name in reasons if blames_environment(reasons[name])],
            "ambiguous_failure": [
                name for name in reasons if not blames_environment(reasons[name])
            ],
            "empty_patch": having("empty"),
            "error": having("error"),
        }
        summary = {
            "total_instances": len(selected),
            **{f"{kind}_instances": len(names) for kind, names in ids.items()},
            **{f"{kind}_ids": names for kind, names in ids.items()},
            "incomplete_ids": sorted(name for name in selected if name not in system.patches),
            "failure_reasons": reasons,
            "schema_version": 2,
        }
        path = report_dir / f"{system.folder}.{self.run_id}.json"
        _write(path, json.dumps(summary, indent=4) + "\n")
        return path

    def _failure_reason(self, system: System, instance_id: str) -> str | None:
        folder = self.folder / system.folder / instance_id
        logs = filter(Path.exists, (folder / "test_output.txt", folder / "run_instance.log"))
        return failure_reason("\n".join(log.read_text("utf-8", "replace") for log in logs))


def _write_official(folder: Path, files: Mapping[str, str]) -> None:
    # The report comes last, since scripts take it to mean that the rest is there.
    for name in reversed(_OFFICIAL):
        if name in files:
            _write(folder / name, files[name])


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(text.encode())
    draft.replace(path)

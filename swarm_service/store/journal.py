"""Accepted jobs on the coordinator's own disk.

Redis writes to its disk once a second. A job is acknowledged only once it is here, and is
submitted again if Redis comes back without it.
"""

from pathlib import Path

from swarm_service.disk import write_whole
from swarm_service.store.inbox import Submit


class Journal:
    def __init__(self, home: Path) -> None:
        self._folder = home / "accepted"
        self._folder.mkdir(parents=True, exist_ok=True)

    def add(self, job: str, order: Submit) -> None:
        write_whole(self._folder / job, order.model_dump_json().encode(), durably=True)

    def jobs(self) -> list[str]:
        return [path.name for path in self._folder.iterdir() if not path.name.startswith(".")]

    def orders(self, jobs: list[str]) -> list[Submit]:
        """Oldest first."""
        paths = sorted((self._folder / job for job in jobs), key=lambda path: path.stat().st_mtime)
        return [Submit.model_validate_json(path.read_bytes()) for path in paths]

    def remove(self, job: str) -> None:
        (self._folder / job).unlink(missing_ok=True)

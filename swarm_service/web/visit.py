"""What every view is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any

from swarm_service.api.services import Coordinator
from swarm_service.web.address import Address
from swarm_service.web.rows import Listing, Row, listing


@dataclass(frozen=True)
class Visit:
    """`rows` are those of every job, newest first."""

    services: Coordinator
    address: Address
    rows: list[Row]

    def listing(self, rows: list[Row]) -> Listing[Row]:
        asked = self.address
        return listing(rows, asked.q, asked.repository, asked.outcome, asked.page)


@dataclass(frozen=True)
class View:
    template: str
    values: dict[str, Any]

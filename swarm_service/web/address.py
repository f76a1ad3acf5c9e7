"""The query of the page's URL, which says all that is shown."""

from typing import Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field, PositiveInt

Tab = Literal[
    "verifications", "batches", "runs", "merges", "plans", "board", "swebench", "learning", "farm"
]


class Address(BaseModel):
    view: Tab = "verifications"
    job: str = ""
    batch: str = ""
    log: str = ""
    q: str = Field("", max_length=200)
    repository: str = ""
    outcome: str = ""
    page: PositiveInt = 1

    def link(self, **changes: object) -> str:
        """This address with `changes`, on the first page unless they name another."""
        changed = self.model_copy(update={"page": 1, **changes})
        return f"?{urlencode(changed.model_dump(exclude_defaults=True))}"

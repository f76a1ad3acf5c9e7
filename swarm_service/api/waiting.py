"""Parameters that several routes share."""

from typing import Annotated

from fastapi import Query

Wait = Annotated[float, Query(ge=0, le=300, description="Seconds to wait for news.")]
Offset = Annotated[int, Query(ge=0, le=2**40)]

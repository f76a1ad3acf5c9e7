"""Hides credentials in every string of a record."""

from typing import TypeVar

from pydantic import BaseModel

from verifiers.secrets import mask

Model = TypeVar("Model", bound=BaseModel)


def masked(record: Model) -> Model:
    return record.model_validate(_masked(record.model_dump()))


def _masked(value: object) -> object:
    if isinstance(value, str):
        # A lone surrogate, which a generated input may hold, cannot be written as JSON.
        return mask(value.encode(errors="backslashreplace").decode())
    if isinstance(value, list | tuple):
        return [_masked(item) for item in value]
    if isinstance(value, dict):
        return {_masked(key): _masked(item) for key, item in value.items()}
    return value

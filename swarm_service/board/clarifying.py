"""The setting that holds workers back while the ledger has an open question."""

from pydantic import TypeAdapter, ValidationError

from verifiers.errors import BadInput
from verifiers.policy import POLICY_PATH
from verifiers.policy.loading import read_yaml

_KEYS = ("clarify_before_spawn", "clarifyBeforeSpawn")


def must_clarify(gates: bytes | None) -> bool:
    """`gates` is the content of a gates.yaml."""
    document = read_yaml(gates or b"", POLICY_PATH)
    given = [document[key] for key in _KEYS if isinstance(document, dict) and key in document]
    try:
        return any(TypeAdapter(bool).validate_python(value) for value in given)
    except ValidationError:
        raise BadInput(f"{POLICY_PATH}: {_KEYS[0]} must be true or false.") from None

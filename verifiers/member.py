"""One member of a verification's population."""

from verifiers.record import Record


class Member(Record):
    """A type, a target, a seed and a time slice.

    With `guaranteed`, it tries a fixed count of inputs that follows from the seed alone, and
    `seconds` is only a cap. Otherwise it searches until `seconds` are spent or nothing new is
    reached. `targets` are keys of functions, and empty means all. It does part `shard` of `shards`.
    With `ends_at_a_fault`, it stops once it or another member has shown its target to be wrong.
    """

    falsifier: str
    targets: tuple[str, ...] = ()
    shard: int = 0
    shards: int = 1
    seed: int = 0
    seconds: float = 60
    guaranteed: bool = True
    ends_at_a_fault: bool = False

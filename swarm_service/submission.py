"""A request to verify a patch, as a caller sends it."""

from verifiers.case import Options
from verifiers.record import Record


class Submission(Record):
    """`base` and `head` are trees or commits that the caller uploaded, or revisions of `url`.

    The patch is `head`, or the diff `patch`. Diffs are base64, since they need not be text.
    `policy` is the text of a gates.yaml. `submodules` maps their commits to uploaded trees.
    But for an admin, `submodule_commits` must prove each: the commit's own bytes, in base64.
    """

    repository: str | None = None
    url: str | None = None
    title: str = ""
    base: str
    head: str | None = None
    base_commit: str | None = None
    head_commit: str | None = None
    patch: str | None = None
    tests: str | None = None
    reference: str | None = None
    rivals: tuple[str, ...] = ()
    policy: str | None = None
    submodules: dict[str, str] = {}
    submodule_commits: tuple[str, ...] = ()
    fixes_by_path: dict[str, int] = {}
    notices: tuple[str, ...] = ()
    options: Options = Options()

"""What a tree's code needs in order to run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from verifiers.sandbox.base import Spec


class Environment(ABC):
    """The dependencies of one tree.

    `fingerprint` changes with the interpreter and the installed versions. `import_roots` are the
    folders of the tree, from its top, that its own code is imported from.
    """

    fingerprint: str
    program: Path
    import_roots: tuple[str, ...]
    notices: tuple[str, ...] = ()

    @abstractmethod
    def furnish(self, checkout: Path) -> None:
        """Lay what the tree's build and set-up commands generate into a fresh checkout of it."""

    @abstractmethod
    def spec(self, checkout: Path, command: Sequence[str]) -> Spec:
        """`command` in the project's folder of a furnished checkout.

        It has the policy's variables, network, limits and freshly started services, and the
        tree's own code comes ahead of any installed copy.
        """

"""A name for a patch that it keeps when its base moves."""

import hashlib
import re

from verifiers.git import Repository

_POSITION = re.compile(rb"^(?:@@ |index ).*\n", re.MULTILINE)


def patch_fingerprint(mirror: Repository, repository: str, base: str, tree: str) -> str:
    """Unlike `git patch-id`, it tells apart patches that differ only in indentation."""
    diff = mirror.run("diff-tree", "-r", "-p", "--binary", base, tree)
    return f"{repository}:{hashlib.sha256(_POSITION.sub(b'', diff)).hexdigest()[:32]}"

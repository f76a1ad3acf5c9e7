"""Which sandbox a machine gets."""

import subprocess
import sys

from verifiers.sandbox import choose


def test_a_user_without_namespaces_or_capabilities_gets_landlock(tmp_path):
    assert choose(None, tmp_path).name == "bubblewrap"
    contained = ["bwrap", "--unshare-user", "--disable-userns", "--uid", "10001"]
    contained += ["--cap-drop", "ALL", "--dev-bind", "/", "/"]
    code = f"from verifiers.sandbox import *; print(choose(None, Path({str(tmp_path)!r})).name)"
    chosen = subprocess.check_output([*contained, sys.executable, "-c", code], text=True)
    assert chosen == "landlock\n"

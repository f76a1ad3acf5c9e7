"""How a project's tests are set up and written."""

import json
import posixpath
import re

from verifiers.languages.javascript.packages import Packages, is_source, is_test_module
from verifiers.languages.javascript.suites import find_suites
from verifiers.languages.javascript.titles import only_tests
from verifiers.languages.javascript.writing import Style
from verifiers.paths import is_test_file
from verifiers.workspace import Workspace

_SETTINGS_FILE = re.compile(
    r"(^|/)(\.?(vitest|vite|jest|mocha|babel)([._-][\w.-]*)?(config|workspace|setup|rc)[\w.-]*"
    r"|mocha\.opts|setup-?[tT]ests?\.\w+|test-?[sS]etup\.\w+)$"
)


def configures_tests(path: str, before: bytes, after: bytes) -> bool:
    if posixpath.basename(path) == "package.json":
        return bool(before and after) and _test_settings(before) != _test_settings(after)
    # Tests under a name such as `parse_spec.js` must also stay as the base has them.
    is_unnamed_test = is_source(path) and not is_test_file(path) and only_tests(before or after)
    return is_unnamed_test or bool(_SETTINGS_FILE.search(path))


def _test_settings(content: bytes) -> object:
    try:
        manifest = json.loads(content)
        scripts = manifest.get("scripts", {}).items()
        testing = {n: text for n, text in scripts if re.search(r"test|jest|mocha|unit", n + text)}
        return testing, [manifest.get(name) for name in ("jest", "mocha", "babel")]
    except (ValueError, AttributeError, TypeError):
        return content


def test_style(workspace: Workspace) -> Style:
    """That of a test file which the patch or its acceptance tests name, or else of any."""
    case = workspace.case
    packages = Packages(workspace, case.patched)
    named = [name.partition("::")[0] for name in case.options.fail_to_pass]
    paths = [*named, *(file.path for file in case.files), *packages.files.blobs]
    path = next((p for p in paths if is_test_module(p) and packages.files.has(p)), "")
    text, suites = packages.files.text(path), find_suites(workspace, packages)
    suite = next((one for one in suites if path.startswith(one.directory)), suites[0])
    suffix = re.search(r"""from ['"]\.[^'"]*(\.[jt]s)['"]""", text)
    return Style(
        runner=suite.runner,
        folder=posixpath.dirname(path),
        requires="require(" in text and not re.search(r"(?m)^import\b", text),
        suffix=suffix[1] if suffix else "",
    )

"""The shell scripts that apply a prediction and test it."""

import re
import shlex
from dataclasses import dataclass

from swarm_service.swebench.grading import APPLIED, END, EXIT_CODE, NOT_APPLIED, START
from swarm_service.swebench.instances import Instance, Recipe
from swarm_service.swebench.parsers import parser_name

_HEADER = ("#!/bin/bash", "set -uxo pipefail")
_DELIMITER = "EOF_114329324912"
_DATA_ENDINGS = (".json", ".png", "csv", ".txt", ".md", ".jpg", ".jpeg", ".pkl", ".yml", ".yaml")
_NEEDS_IMAGE = re.compile(
    r"source /opt/miniconda3|conda activate|^cd /testbed$|git config --global|locale.gen|apt-get "
)
_INSTALL = re.compile(r"\bpip install\b|\bsetup\.py (install|develop|build)")

# Reads the patch from standard input. The first way that succeeds counts.
APPLY_SCRIPT = f"""
diff=$(mktemp) && cat > "$diff" || exit 125
command -v git > /dev/null && command -v patch > /dev/null || exit 127
tried=
for way in 'git apply --verbose' 'git apply --verbose --3way' 'git apply --verbose --reject' \\
    'patch --batch --forward --fuzz=5 -p1 -i'; do
  [ -z "$tried" ] || {{ git checkout -- . ; git clean -fd ; }} > /dev/null 2>&1
  tried=yes
  $way "$diff" && echo "{APPLIED}: $way" && exit
  echo "Failed to apply the patch with: $way"
done
git apply --check --reverse "$diff" && echo "{APPLIED}: verified already applied" && exit
echo "{NOT_APPLIED}"
exit 1
"""


@dataclass(frozen=True)
class LocalScripts:
    """An eval script for a machine that is not the official image.

    `installs` stand apart, because they need the network and can mostly be left out.
    """

    exports: tuple[str, ...]
    installs: tuple[str, ...]
    test: str


def official_script(instance: Instance, recipe: Recipe | None) -> str:
    """The row's own script, or the one that its row has in today's data sets."""
    if instance.eval_script is None:
        assert recipe is not None
        lines = _script_of_old_row(instance, recipe)
    else:
        lines = [line for line in instance.eval_script.strip().split("\n") if line not in _HEADER]
    end = next((number for number, line in enumerate(lines) if END in line), None)
    if end is not None:
        variable = "SWEBENCH_TEST_EXIT_CODE"
        lines[end : end + 1] = [f"{variable}=$?", lines[end], f'echo "{EXIT_CODE}: ${variable}"']
    return "\n".join([*_HEADER, *lines, ""])


def local_scripts(instance: Instance, recipe: Recipe) -> LocalScripts:
    setup, start, rest = official_script(instance, recipe).partition("\ngit apply -v - <<")
    lines = [line for line in map(localized, setup.split("\n")) if line]
    install = localized(recipe.install)
    installs = [line for line in lines if start and (line == install or _INSTALL.search(line))]
    return LocalScripts(
        exports=tuple(line for line in lines if line.startswith("export ")),
        installs=tuple(installs),
        test="\n".join(line for line in lines if line not in installs) + start + rest,
    )


def localized(command: str) -> str:
    """A command as it runs outside the image, or nothing if only the image has a use for it."""
    if _NEEDS_IMAGE.search(command):
        return ""
    return command.replace("en_US.UTF-8", "C.UTF-8").replace("/testbed", "$PWD")


def patched_paths(diff: str) -> list[str]:
    return re.findall(r"diff --git a/.* b/(.*)", diff)


def runner_targets(instance: Instance, paths: list[str]) -> list[str]:
    """Test files as the repository's runner takes them."""
    if parser_name(instance) != "django":
        return paths
    return [path.removesuffix(".py").removeprefix("tests/").replace("/", ".") for path in paths]


def tested_paths(instance: Instance) -> list[str]:
    paths = patched_paths(instance.test_patch)
    return [path for path in paths if not path.endswith((*_DATA_ENDINGS, ".toml"))]


def _script_of_old_row(instance: Instance, recipe: Recipe) -> list[str]:
    # A new file among these makes git refuse the whole checkout. The official scripts do the same.

    reset = shlex.join(
        ["git", "checkout", instance.base_commit, *patched_paths(instance.test_patch)]
    )
    activate = ["source /opt/miniconda3/bin/activate", "conda activate testbed"]
    return [
        *activate,
        "cd /testbed",
        *recipe.eval_commands,
        "git config --global --add safe.directory /testbed",
        "cd /testbed",
        "git status",
        "git show",
        f"git -c core.fileMode=false diff {instance.base_commit}",
        *activate,
        *filter(None, [recipe.install]),
        reset,
        f"git apply -v - <<'{_DELIMITER}'\n{instance.test_patch}\n{_DELIMITER}",
        f": '{START}'",
        " ".join(
            [recipe.test_cmd, *map(shlex.quote, runner_targets(instance, tested_paths(instance)))]
        ),
        f": '{END}'",
        reset,
    ]

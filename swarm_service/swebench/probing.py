"""The interpreter that an instance's verifications run with, on whichever worker gets them."""

import os
import shutil
from pathlib import Path

from swarm_service.contexts import TaskContext
from swarm_service.swebench.environments import copy_environment, site_of
from swarm_service.swebench.evaluation import machine_of, open_testbed
from swarm_service.swebench.records import Setting
from swarm_service.swebench.testbed import LAYER, SHARED_LINK, Testbed
from verifiers.case import Case
from verifiers.sandbox.bubblewrap import TREE


def with_interpreter(context: TaskContext, case: Case, testbed: str) -> Case:
    """The case with this machine's copy of the environment that the blob `testbed` describes."""

    def build(folder: Path) -> None:
        setting = Setting.model_validate_json(context.blobs.get(testbed))
        conditions = setting.conditions.model_copy(update={"sandbox": case.options.sandbox})
        setting = setting.model_copy(update={"conditions": conditions})
        with open_testbed(context, setting) as opened:
            _flatten(opened, folder / "environment")

    folder = machine_of(context, case.options.sandbox).entry("probes", testbed, build)
    options = case.options.model_copy(update={"python": str(folder / "environment/bin/python")})
    return case.model_copy(update={"options": options})


def _flatten(testbed: Testbed, target: Path) -> None:
    """The project's layer and the shared packages as one environment."""
    made_at = testbed.build.made_at
    moves = {f"{made_at}/{LAYER}": str(target), made_at: str(TREE)}
    copy_environment(testbed.folder / "layer", target, moves)
    site = site_of(target)
    (site / SHARED_LINK).unlink()
    for entry in testbed.environment.site.iterdir():
        if (site / entry.name).exists():
            continue
        if entry.is_dir():
            shutil.copytree(entry, site / entry.name, symlinks=True, copy_function=os.link)
        else:
            os.link(entry, site / entry.name)

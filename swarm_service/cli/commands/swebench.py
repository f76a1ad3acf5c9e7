"""Grade SWE-bench predictions as the official harness does, and falsify them."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from swarm_service.cli import exits
from swarm_service.cli.options import json_option
from swarm_service.cli.swebench import follow, say, show
from swarm_service.home import swarm_home
from swarm_service.local import connect
from swarm_service.swebench import reading
from swarm_service.swebench.clones import Clones
from swarm_service.swebench.comparison import compare
from swarm_service.swebench.files import RunFiles
from swarm_service.swebench.instances import Instance
from swarm_service.swebench.recipes import Recipes
from swarm_service.swebench.records import Conditions, Scrutiny
from swarm_service.swebench.session import Session
from verifiers.errors import BadInput

_IDS = ("-i", "--instance_ids")


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The official `--instance_ids` takes every word up to the next option."""
        spread: list[str] = []
        for word in args:
            is_further_id = not word.startswith("-") and len(spread) > 1 and spread[-2] in _IDS
            spread += ["-i", word] if is_further_id else [word]
        return super().parse_args(ctx, spread)


@click.command(cls=_Command)
@click.option(
    "-d",
    "--dataset_name",
    default="SWE-bench/SWE-bench_Lite",
    show_default=True,
    metavar="NAME|FILE",
    help="A Hub data set, or a .json, .jsonl or .parquet file.",
)
@click.option("-s", "--split", default="test", show_default=True, help="The data set's split.")
@click.option(
    "-p",
    "--predictions_path",
    required=True,
    multiple=True,
    metavar="FILE|gold",
    help="One system's predictions. Repeat it to compare systems.",
)
@click.option(*_IDS, multiple=True, metavar="ID...", help="Grade only these instances.")
@click.option("-id", "--run_id", required=True, help="Names the reports. Repeat it to resume.")
@click.option(
    "--max_workers",
    type=click.IntRange(1, 256),
    default=min(max(4, os.cpu_count() or 1), 256),
    metavar="N",
    help="Instances under way at once. Default: the cores, and at least 4.",
)
@click.option(
    "-t",
    "--timeout",
    type=click.IntRange(1, 7 * 86400),
    default=1800,
    metavar="SECONDS",
    help="For one prediction's tests. Default: 1800.",
)
@click.option(
    "--report_dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="Where each system's summary goes. Default: here.",
)
@click.option(
    "--repos",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of clones named owner__name. Default: fetch from GitHub.",
)
@click.option(
    "--specs",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Your own specs, by repository and version, ahead of the official ones.",
)
@click.option(
    "--sandbox",
    type=click.Choice(["bubblewrap", "landlock", "docker", "none"], case_sensitive=False),
    help="docker uses the official images. Default: the first of the others that works, not none.",
)
@click.option("--network", is_flag=True, help="Let tests reach the network.")
@click.option("--falsify", is_flag=True, help="Try to prove each resolved prediction wrong.")
@click.option(
    "--budget",
    type=click.FloatRange(0, 86400),
    metavar="SECONDS",
    help="With --falsify: search each prediction for this much longer. Default: 0.",
)
@click.option(
    "--suite",
    type=click.Choice(["nearby", "whole"], case_sensitive=False),
    help="With --falsify: how much of the other tests to run. Default: nearby.",
)
@json_option
def command(**given: Any) -> int:
    files = RunFiles(given["run_id"])
    reading.check_folder_name(files.run_id, "--run_id")
    scrutiny = _scrutiny(given)
    instances, systems = _select(given)
    clones = Clones(given["repos"], swarm_home() / "swebench", say)
    recipes = Recipes(clones, given["specs"])
    is_docker = given["sandbox"] == "docker"
    conditions = Conditions(
        timeout=given["timeout"],
        sandbox=None if is_docker else given["sandbox"],
        official_images=is_docker,
        network=given["network"],
    )
    session = Session(instances, systems, recipes, files, conditions, scrutiny)
    session.plan()
    for notice in recipes.notices:
        say(notice)
    files.begin(given["dataset_name"], given["split"])
    given["report_dir"].mkdir(parents=True, exist_ok=True)
    client = connect()
    job, manifest = session.submit(client, given["max_workers"])
    comparison = compare(job, manifest, follow(client, job, session), scrutiny is not None)
    files.write_comparison(comparison)
    names = [instance.instance_id for instance in instances]
    paths = [files.write_summary(each, names, comparison, given["report_dir"]) for each in systems]
    if given["as_json"]:
        click.echo(comparison.model_dump_json())
    else:
        show(comparison, files, paths)
        if scrutiny and scrutiny.suite == "nearby":
            say("Of the other tests, the nearby ones ran, within a bound. --suite whole runs all.")
    grades = (grade for result in comparison.instances for grade in result.grades.values())
    return exits.ERROR if any(grade.fault for grade in grades) else 0


def _scrutiny(given: dict[str, Any]) -> Scrutiny | None:
    chosen = {name: given[name] for name in ("budget", "suite") if given[name] is not None}
    if chosen and not given["falsify"]:
        raise BadInput(f"--{next(iter(chosen))} needs --falsify.")
    return reading.validated(Scrutiny, chosen, "--falsify") if given["falsify"] else None


def _select(given: dict[str, Any]) -> tuple[list[Instance], list[reading.System]]:
    dataset = reading.read_instances(given["dataset_name"], given["split"])
    ids = list(dict.fromkeys(name for words in given["instance_ids"] for name in words.split()))
    reading.check_known(ids, dataset, "--instance_ids names")
    instances = [dataset[name] for name in ids or dataset]
    systems = reading.read_systems(given["predictions_path"], dataset)
    for number, system in enumerate(systems):
        if system.name == reading.GOLD and ids:
            chosen = {name: system.patches[name] for name in ids if name in system.patches}
            systems[number] = replace(system, patches=chosen)
        elif missing := [name for name in ids if name not in system.patches]:
            say(f"{system.name} has no prediction for {len(missing)} of the --instance_ids.")
    return instances, systems

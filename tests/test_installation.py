"""Swarm as a new user gets it: installed outside the checkout, by the README's commands."""

import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from swarm_service import demo
from tests.support.repos import GIT_ENVIRONMENT, Repo, make_repo

ROOT = Path(__file__).parents[1]
PACKAGES = ("swarm_service", "tasks", "verifiers")
NOBODY = 65534
NOT_INSTALLED = {"redis-server", "valkey-server", "swarm", "uv"}
# What a machine needs to reach its package indexes.
NETWORK = re.compile(r"(PIP|UV)_.*|SWARM_CONDA_CHANNEL|SSL_.*|.*_CA_BUNDLE|.*_PROXY", re.IGNORECASE)


def readme_commands():
    """The blocks of the README's first screen."""
    first_screen = (ROOT / "README.md").read_text().partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", first_screen, re.DOTALL)


def copy_of_project(folder):
    """A repository of the files as they are now, committed or not."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = Repo(ROOT).git("-c", "safe.directory=*", *listing).split("\0")
    files = {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()}
    return make_repo(folder, files)


def system_programs(folder):
    """A PATH of the system's programs, without those that a new machine lacks."""
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in NOT_INSTALLED:
            (folder / program.name).symlink_to(program)
    return str(folder)


@pytest.fixture
def home():
    # Another user cannot reach pytest's own folders.
    with tempfile.TemporaryDirectory(prefix="swarm-user-") as folder:
        yield Path(folder)


def run_as_new_user(home, script):
    variables = {name: text for name, text in os.environ.items() if NETWORK.fullmatch(name)}
    variables |= {**GIT_ENVIRONMENT, "HOME": str(home), "PATH": system_programs(home / "bin")}
    # Compiling every module of every dependency would take longer than all the rest.
    variables["PIP_COMPILE"] = "false"
    user = {}
    if os.getuid() == 0:
        subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", home], check=True)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    command = [shutil.which("bash"), "-euc", script]
    return subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True, **user)


@pytest.mark.timeout(900)
def test_the_readmes_commands_work_for_a_user_who_is_not_root_and_has_no_redis(home):
    install, first_use, _ = readme_commands()
    copy_of_project(home / "swarm")
    project = Repo(demo.build(home))
    project.git("switch", "--quiet", "honest")
    project.write({"fix.diff": project.run("diff", "main"), ".git/info/exclude": "fix.diff\n"})
    steps = ["trap 'swarm down' EXIT", "cd swarm", install, "rm -rf ~/swarm", "cd ~/bills"]
    done = run_as_new_user(home, "\n".join([*steps, first_use]))
    assert done.returncode == 0, done.stdout + done.stderr
    verdicts = re.findall(r"^(ACCEPT|REJECT)", done.stdout, re.MULTILINE)
    assert verdicts == ["ACCEPT", "REJECT", "REJECT", "ACCEPT", "ACCEPT"]
    assert "sandbox bubblewrap" in done.stdout
    assert "Stopped the local stack." in done.stdout
    assert list(home.glob(".local/share/swarm/cache/**/bin/valkey-server"))


def test_the_readmes_test_command_is_what_ci_runs():
    assert (ROOT / ".ci/run").read_text().endswith(f"exec {readme_commands()[-1]}")


def test_a_wheel_and_a_git_url_install_every_file_of_the_packages(tmp_path):
    source = copy_of_project(tmp_path / "swarm")
    uv = (find_uv_bin(), "--quiet", "--no-cache")
    subprocess.run([*uv, "build", "--out-dir", tmp_path / "dist", source], check=True)
    (wheel,) = (tmp_path / "dist").glob("swarm_service-*.whl")
    target = ("--no-deps", "--target", tmp_path / "site")
    subprocess.run([*uv, "pip", "install", *target, f"git+file://{source}"], check=True)
    wanted = set(source.git("ls-files", "-z", *PACKAGES).strip("\0").split("\0"))
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted
    assert [name for name in wanted if not (tmp_path / "site" / name).is_file()] == []
    assert (tmp_path / "site/bin/swarm").is_file()

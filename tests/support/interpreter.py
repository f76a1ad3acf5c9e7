"""A virtual environment made without a download. With no plugins, its pytest starts quickly."""

import shutil
import venv
from importlib.metadata import distribution
from pathlib import Path

PYTEST = ("pytest", "iniconfig", "packaging", "pluggy", "pygments")


def make_interpreter(folder, packages=PYTEST):
    """Copy these of our own packages into a new environment, and return its interpreter."""
    venv.create(folder, symlinks=True)
    (site,) = Path(folder).glob("lib/python*/site-packages")
    for package in map(distribution, packages):
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            source = Path(package.locate_file(name))
            (shutil.copytree if source.is_dir() else shutil.copy2)(source, site / name)
    return str(Path(folder, "bin/python"))

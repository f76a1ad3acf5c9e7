"""The script behind `verifiers.conda.prefix`. Its arguments are a package and a folder."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import rattler


async def install(package: str, folder: Path) -> None:
    channel = os.environ.get("SWARM_CONDA_CHANNEL", "conda-forge")
    with tempfile.TemporaryDirectory(dir=folder) as downloads:
        records = await rattler.solve(
            [channel],
            [package],
            gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, folder, cache_dir=Path(downloads, "packages"), show_progress=False
        )


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2])))
    except Exception as error:  # rattler's errors share no base class.
        print(error, file=sys.stderr, flush=True)
        status = 1
    # rattler's threads can abort an interpreter that is shutting down.
    os._exit(status)

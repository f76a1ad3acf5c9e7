"""Runs as a script in the project's sandbox, on Python 3.6 or later: calls its build backend."""

import importlib
import json
import os
import sys
from typing import Any


def main(backend_name: str, backend_path: "list[str]", output: str, asked: bool) -> None:
    """Write a wheel into `output`, or else what more the backend needs, unless it was `asked`."""
    sys.path[:0] = [os.path.abspath(folder) for folder in backend_path]
    module, _, attributes = backend_name.partition(":")
    backend: Any = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    ask = getattr(backend, "get_requires_for_build_wheel", None)
    if not asked and ask and (more := ask()):
        with open(os.path.join(output, "requires.json"), "w") as file:
            json.dump(more, file)
    else:
        backend.build_wheel(output)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))

"""Loads the probe under a name that no project uses, without putting its folder on the path."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    package = sys.modules["_swarm_probe"] = types.ModuleType("_swarm_probe")
    package.__path__ = [folder]
    importlib.import_module("_swarm_probe.zygote").main()

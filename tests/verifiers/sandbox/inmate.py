"""Runs a piece of Python in a sandbox, as a patch's code would run."""

import os
import textwrap

from verifiers.interpreter import own_interpreter
from verifiers.sandbox.base import Limits, Spec

_PRELUDE = """
import os, sys, time
def refused(action):
    try:
        action()
    except OSError:
        return True
    return False
"""


class Inmate:
    def __init__(self, sandbox, folder):
        self.sandbox, self.tree = sandbox, folder / "tree"
        self.tree.mkdir()

    def spec(self, code, *, readable=(), limits=None, **fields):
        python = own_interpreter()
        return Spec(
            command=[str(python.program), "-S", "-c", _PRELUDE + textwrap.dedent(code)],
            tree=self.tree,
            readable=[*python.readable(), *readable],
            limits=Limits(**{"seconds": 120, **(limits or {})}),
            **fields,
        )

    def run(self, code, **fields):
        return self.sandbox.run(self.spec(code, **fields))

    def start(self, code, **fields):
        with open(os.devnull, "r+") as null:
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), null.fileno())
            return self.sandbox.start(self.spec(code, **fields), **streams)

    def passes(self, code, **fields):
        done = self.run(code, **fields)
        assert (done.exit_code, done.exceeded) == (0, None), done.output
        return done.output

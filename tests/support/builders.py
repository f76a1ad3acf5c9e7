"""A scripted agent for plans, which does for each item what the test says."""

from tests.support.agents import add_agent, writing
from tests.support.merging import feature
from tests.support.plans import item

DONE = "swarm plan done\n"


def honest(name):
    return writing(feature(name))


def buildable(name, *more_scope, **metadata):
    """An item that `honest(name)` completes."""
    own = {"verify_commands": [f"python -c 'import {name}'"]} | metadata
    return item(name, f"{name}.py", f"tests/test_{name}.py", *more_scope, **own)


def add_builder(home, scripts, name="builder"):
    """`scripts` are by item, or by item and attempt. The first that fits is run."""
    cases = []
    for key, script in scripts.items():
        slot, attempt = key if isinstance(key, tuple) else (key, "")
        cases.append(f"*'the item `{slot}`'*'in attempt {attempt}'*)\n{script}\n;;")
    return add_agent(home, name, "\n".join(['case "$prompt" in', *cases, "esac"]))

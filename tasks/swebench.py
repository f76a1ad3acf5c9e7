"""The tasks of a SWE-bench run: grade an instance, and make the cases that falsify it."""

from swarm_service.contexts import Handler, TaskContext
from swarm_service.swebench import evaluation
from swarm_service.swebench.cases import make_cases
from swarm_service.swebench.records import Item, Result


def grade(context: TaskContext, item: Item) -> Result:
    return evaluation.grade(context, item.assignment(context.blobs.get), item.run.conditions)


TASKS = (Handler("swebench.grade", Item, grade), Handler("swebench.cases", Item, make_cases))

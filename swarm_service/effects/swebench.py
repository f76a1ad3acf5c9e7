"""Deciding an instance of a SWE-bench run, from its grades and its verifications' reports."""

from swarm_service.contexts import EffectContext, Handler
from swarm_service.store.reports import load_report
from swarm_service.store.swebench import save_result
from swarm_service.swebench.judging import judge
from swarm_service.swebench.records import Cases, Item, Ruling
from verifiers.secrets import mask


def rule(context: EffectContext, item: Item) -> Ruling:
    if item.problem is not None or item.result is None:
        failed = item.assignment(context.blobs.get).failed(item.result, mask(item.problem or ""))
        ruling = Ruling(result=failed)
    elif item.cases is None:
        ruling = Ruling(result=item.result)
    else:
        reports = {name: load_report(context.home, job) for name, job in item.verified.items()}
        ruling = judge(
            item.result, Cases.model_validate_json(context.blobs.get(item.cases)), reports
        )
    if not ruling.wanted:
        save_result(context.home, context.job, item.index, ruling.result)
    return ruling


EFFECTS = (Handler("swebench.rule", Item, rule),)

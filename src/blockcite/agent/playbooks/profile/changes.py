"""What changed between two blocks: the same calls at the earlier one, compared fact by fact."""

from blockcite.agent.playbooks.profile.reading import Plan, Subject
from blockcite.agent.playbooks.profile.wording import point
from blockcite.measures.base import ChainMeasure
from blockcite.runtime import Fact, Result, Status

_STATE = (
    "inspect_address",
    "get_native_balance",
    "get_erc20_balance",
    "get_token_metadata",
    "get_pool_reserves",
)


async def changes_since(plan: Plan, found: Subject, since: int) -> list[str]:
    task = plan.task
    task.blocks_given.add((plan.chain.id, since))
    now = [result for tool in _STATE for result in found.of(tool)]
    then = await plan.gate.call_all(task, [(r.tool, r.arguments | {"block": since}) for r in now])
    sentences = []
    for before, after in zip(then, now, strict=True):
        if before.status is Status.NOT_FOUND and after.facts:
            new = point(after.facts[0])
            sentences.append(
                task.say("New, from a contract that did not answer then: {new}.", new=new)
            )
        elif not before.error:
            sentences += await _compare(plan, before, after)
    if sentences or not now:
        return sentences
    if any(result.error for result in then):
        return [task.say("Not everything could be read at the earlier block.")]
    return [task.say("Nothing that was read differs between the blocks.")]


async def _compare(plan: Plan, before: Result, after: Result) -> list[str]:
    task, sentences = plan.task, []
    olds, news = ({fact.meaning: fact for fact in result.facts} for result in (before, after))
    for measure in news | olds:
        old, new = olds.get(measure), news.get(measure)
        if old and new and old.value == new.value:
            continue
        assert isinstance(measure, ChainMeasure)
        what = measure.title(task.say)
        if old and new:
            values = {"what": what, "old": point(old), "new": point(new)}
            if change := await _difference(plan, old, new):
                values["change"] = point(change)
                sentences.append(
                    task.say("{what} went from {old} to {new}, by {change}.", **values)
                )
            else:
                sentences.append(task.say("{what} went from {old} to {new}.", **values))
        elif new:
            sentences.append(task.say("{what} is new: {new}.", what=what, new=point(new)))
        elif old:
            sentences.append(task.say("{what} is gone: {old}.", what=what, old=point(old)))
    return sentences


async def _difference(plan: Plan, old: Fact, new: Fact) -> Fact | None:
    if not (old.is_numeric and new.is_numeric and old.unit == new.unit):
        return None
    result = await plan.gate.call(plan.task, "calculate", {"expression": f"{new.id} - {old.id}"})
    return next(iter(result.facts), None)

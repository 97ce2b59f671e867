"""The answer to "what is this address?" by a fixed plan: the same gate as a model's, and no model.

`reading` makes the calls, `citing` chooses from their results, and `wording` words what was chosen.
`in_parts` runs it over a long list.
"""

import asyncio
from collections.abc import Sequence
from functools import partial

from blockcite.agent.playbooks.profile import citing, reach
from blockcite.agent.playbooks.profile.reading import Plan, Subject
from blockcite.agent.playbooks.profile.wording import Wording
from blockcite.evm.chains import Chain
from blockcite.evm.pasted import Target
from blockcite.evm.protocols import ens
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.report.answer import Answer, context_of
from blockcite.report.build import assemble
from blockcite.report.parts import question_for
from blockcite.report.pins import read_times
from blockcite.report.schema import Recipe, Report
from blockcite.report.unknown import gaps_of
from blockcite.runtime import Gate
from blockcite.runtime.errors import UsageError

MAX_TARGETS = 10_000
_CALLS_PER_TARGET = 1000


async def profile(
    gate: Gate,
    task: ChainTask,
    chain_id: int,
    targets: Sequence[Address | Target],
    from_block: int | None,
    since: int | None = None,
    *,
    month_start: int | None = None,
) -> Report:
    """With `since`, it also says what changed after that block, and scans from there.

    `month_start` is where an earlier part of the same job found the last 30 days to begin.
    """
    wanted = checked_targets(task.allowed(chain_id), targets)
    task.question = question_for(task.say, [target.value for target in wanted])
    task.max_calls = len(wanted) * _CALLS_PER_TARGET
    task.dates_early, task.reads_holdings, task.over_rate = True, True, "wait"
    reader = await task.reader(chain_id)
    _check_start(reader, "--from-block", from_block)
    _check_start(reader, "--since", since)
    if from_block is None and all(target.kind == "transaction" for target in wanted):
        from_block = reader.block.number  # nothing is scanned, so no date is searched for
    elif from_block is None and since is not None:
        from_block = min(since + 1, reader.block.number)

    plan = Plan(partial(gate.call_all, task), reader.chain)
    if from_block is None and month_start != 0:
        first, found = await reach.scan_as_far_as_is_cheap(plan, reader, wanted, month_start)
    else:
        first, found = from_block or 0, await plan.identify(wanted)
        await plan.scan(found, first, ())
    await asyncio.gather(plan.read_balances(found), read_times(task, list(task.facts.values())))
    if since is not None:
        task.blocks_given.add((chain_id, since))
        await plan.read_earlier(found, since)
        await _subtract(gate, task, found)
        await read_times(task, task.facts.values())

    chosen = [each for subject in found for each in citing.choose(task.say, subject)]
    evidence = [fact.id for each in chosen for fact in each.facts]
    failed = [each.result for each in chosen if each.result.error and not each.was_only_a_try]
    gaps = [*gaps_of(task, failed), *(gap for each in chosen for gap in each.gaps)]
    targets_asked = [target.value for target in wanted]
    recipe = Recipe(name="profile", targets=targets_asked, from_block=first, since=since)
    context = context_of(task, Answer("", evidence), task.results)
    template = Wording(task.language, recipe, context.cited.values(), context.calls).conclusion()
    answer = Answer(template, evidence)
    return assemble(task, "playbook", answer, task.results, gaps, recipe=recipe, context=context)


def checked_targets(chain: Chain, targets: Sequence[Address | Target]) -> list[Target]:
    """Each of them once."""
    wanted = list(dict.fromkeys(map(_as_tools_spell_it, targets)))
    if len(wanted) > MAX_TARGETS:
        message = Phrase(
            "one profile takes {most:,} targets; split these {count:,}",
            most=MAX_TARGETS,
            count=len(wanted),
        )
        raise UsageError(message)
    _check_names(chain, wanted)
    return wanted


def _as_tools_spell_it(target: Address | Target) -> Target:
    if not isinstance(target, Target):
        return Target("address", target)
    try:
        return Target("name", ens.normalise(target.value)) if target.kind == "name" else target
    except ValueError as error:
        message = Phrase("{text} {fault}", text=target.value[:100], fault=str(error))
        raise UsageError(message) from None


async def _subtract(gate: Gate, task: ChainTask, found: Sequence[Subject]) -> None:
    """Works out each change in an amount."""
    for subject in found:
        earlier = {fact.meaning: fact for result in subject.earlier for fact in result.facts}
        calls = [
            ("calculate", {"expression": f"{new.id} - {old.id}"})
            for result in subject.state
            for new in result.facts
            if (old := earlier.get(new.meaning)) and old.value != new.value
            if old.is_numeric and new.is_numeric and old.unit == new.unit
        ]
        subject.results += await gate.call_all(task, calls)


def _check_names(chain: Chain, targets: Sequence[Target]) -> None:
    for kind, value in targets:
        if kind == "name" and not chain.ens_resolver:
            message = Phrase(
                "{name} is an ENS name, and {chain} has no ENS; give the address",
                name=value,
                chain=chain.name,
            )
            raise UsageError(message)


def _check_start(reader: Reader, flag: str, number: int | None) -> None:
    if number is not None and number > reader.block.number:
        message = Phrase(
            "{flag} {number} is after the pinned block, {block}: lower it, or leave it "
            "out to scan the last 30 days",
            flag=flag,
            number=number,
            block=reader.block.number,
        )
        raise UsageError(message)

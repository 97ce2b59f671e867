"""The answer to "what is this address?" by a fixed plan: the same gate and check, and no model."""

import asyncio
from collections.abc import Sequence

from blockcite.agent.playbooks.profile.changes import changes_since
from blockcite.agent.playbooks.profile.reading import Plan, Subject
from blockcite.agent.playbooks.profile.wording import describe, describe_transaction
from blockcite.evm.chains import Chain
from blockcite.evm.clock import block_at
from blockcite.evm.pasted import Target
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.report.build import Answer, build_report
from blockcite.report.schema import Report
from blockcite.runtime import Gate
from blockcite.runtime.errors import UsageError

LOOK_BACK = 30 * 86_400
MAX_TARGETS = 200
_CALLS_PER_TARGET = 1000


async def profile(
    gate: Gate,
    task: ChainTask,
    chain_id: int,
    targets: Sequence[Address | Target],
    from_block: int | None,
    since: int | None = None,
) -> Report:
    """With `since`, it also says what changed after that block, and scans from there."""
    if len(targets) > MAX_TARGETS:
        raise UsageError(f"one profile takes {MAX_TARGETS} addresses; split these {len(targets)}")
    wanted = list(
        dict.fromkeys(t if isinstance(t, Target) else Target("address", t) for t in targets)
    )
    task.question = task.say("What is {addresses}?", addresses=", ".join(t.value for t in wanted))
    task.max_calls = len(wanted) * _CALLS_PER_TARGET
    reader = await task.reader(chain_id)
    _check_names(reader.chain, wanted)
    _check_start(reader, "--from-block", from_block)
    _check_start(reader, "--since", since)
    if from_block is None and since is not None:
        from_block = min(since + 1, reader.block.number)

    plan = Plan(gate, task, reader.chain)
    first, found = await asyncio.gather(_first_block(reader, from_block), plan.identify(wanted))
    await plan.read(found, first)
    sentences, evidence = [], []
    for subject in found:
        if isinstance(subject, Subject):
            said, cited = describe(task, subject)
            said += [] if since is None else await changes_since(plan, subject, since)
        else:
            said, cited = describe_transaction(task, subject)
        sentences += said
        evidence += [fact.id for fact in cited]
    results = [result for result in task.results if not plan.was_only_a_try(result)]
    return build_report(task, "playbook", Answer(" ".join(sentences), evidence), results, [])[0]


def _check_names(chain: Chain, targets: Sequence[Target]) -> None:
    for kind, value in targets:
        if kind == "name" and not chain.ens_resolver:
            raise UsageError(
                f"{value} is an ENS name, and {chain.name} has no ENS; give the address"
            )


def _check_start(reader: Reader, flag: str, number: int | None) -> None:
    if number is not None and number > reader.block.number:
        raise UsageError(
            f"{flag} {number} is after the pinned block, {reader.block.number}: "
            "lower it, or leave it out to scan the last 30 days"
        )


async def _first_block(reader: Reader, chosen: int | None) -> int:
    if chosen is not None:
        return chosen
    try:
        block = await block_at(reader, reader.block.timestamp - LOOK_BACK, slack=LOOK_BACK // 100)
    except ReadError:  # the headers are gone; the report says which blocks were scanned
        return max(reader.block.number - round(LOOK_BACK / reader.chain.block_seconds), 0)
    return min(block.number + 1, reader.block.number) if block else 0

"""A long list of targets, profiled a few at a time at one pin, so that memory stays bounded."""

from collections.abc import AsyncIterator, Sequence

from blockcite.agent.playbooks.profile import checked_targets, profile
from blockcite.evm.pasted import Target
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.report.schema import Report
from blockcite.runtime import Gate

PART_SIZE = 20


async def profile_in_parts(
    gate: Gate,
    task: ChainTask,
    chain_id: int,
    targets: Sequence[Address | Target],
    from_block: int | None,
    since: int | None = None,
) -> AsyncIterator[tuple[Report, ChainTask]]:
    """Each part, with the task that made it, from which its proofs can be collected."""
    wanted = checked_targets(task.allowed(chain_id), targets)
    if len(wanted) <= PART_SIZE:
        yield await profile(gate, task, chain_id, wanted, from_block, since), task
        return
    await task.pin(chain_id)
    done, last_id, start = 0, 0, None
    for batch in await _batches(gate, task, chain_id, wanted):
        own = task.afresh(Phrase("{done:,} of {count:,} read", done=done, count=len(wanted)))
        own.facts.reserve(f"f{last_id}")
        report = await profile(gate, own, chain_id, batch, from_block, since, month_start=start)
        yield report, own
        assert report.recipe
        done, last_id = done + len(batch), last_id + len(own.facts)
        if any(target.kind != "transaction" for target in batch):
            start = report.recipe.from_block
        task.on_progress(Phrase("{done:,} of {count:,} read", done=done, count=len(wanted)))
        del report  # or it would be in memory beside the next


async def _batches(
    gate: Gate, task: ChainTask, chain_id: int, targets: Sequence[Target]
) -> list[list[Target]]:
    """A name goes in the part of its address, which would otherwise be counted twice."""
    names = [value for kind, value in targets if kind == "name"]
    addresses: dict[str, str] = {}
    for start in range(0, len(names), PART_SIZE):
        some, own = names[start : start + PART_SIZE], task.afresh("resolving names")
        own.max_calls, own.over_rate = len(some), "wait"
        message = Phrase("{done:,} of {count:,} names resolved", done=start, count=len(names))
        task.on_progress(message)
        at_pin = {"chain_id": chain_id, "block": "latest"}
        results = await gate.call_all(own, [("resolve_name", at_pin | {"name": n}) for n in some])
        addresses |= {
            name: r.facts[0].value for name, r in zip(some, results, strict=True) if r.facts
        }
    same: dict[str, list[Target]] = {}
    for target in targets:
        same.setdefault(addresses.get(target.value, target.value), []).append(target)
    groups = list(same.values())
    return [
        [target for group in groups[start : start + PART_SIZE] for target in group]
        for start in range(0, len(groups), PART_SIZE)
    ]

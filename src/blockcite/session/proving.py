"""Jobs whose proofs are fetched as they read, since a node soon drops them."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from blockcite.agent.loop import Run
from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.task import ChainTask
from blockcite.language import Phrase
from blockcite.report.schema import Report
from blockcite.runtime import Gate
from blockcite.session.hints import for_proofs
from blockcite.verify.proofs.collect import Collectors
from blockcite.verify.proofs.early import collecting, newer_pin
from blockcite.verify.proofs.prove import prove

_COLLECTING = "Collecting proofs"

Profiling = Callable[[ChainTask, int | None], Awaitable[Report]]
"""Makes a profile with a task, and with the block at which its 30 days begin, if that is known."""


async def proven_run(gate: Gate, task: ChainTask, asking: Awaitable[Run]) -> Run:
    async with collecting(task, collectors := Collectors()):
        run = await asking
        task.on_progress(_COLLECTING)
    return replace(run, report=await prove(run.report, gate, for_proofs(task), collectors))


async def proven_profile(
    gate: Gate,
    task: ChainTask,
    chain_id: int,
    make: Profiling,
    may_repin: bool,
) -> Report:
    """With `may_repin`, a profile whose scan outlasted the proofs is made again at a newer block.

    That takes no second scan of a wallet, and `task` then has the new pin.
    """
    async with collecting(task, collectors := Collectors()):
        report = await make(task, None)
        task.on_progress(_COLLECTING)
    old = task.pins[chain_id]
    if may_repin and isinstance(old.source, RpcSource) and collectors.of(old).is_too_late:
        message = Phrase(
            "Block {block} can no longer be proven; trying a newer one", block=old.block.number
        )
        task.on_progress(message)
        if pin := await newer_pin(old, collectors):
            assert report.recipe
            task.pins[chain_id] = pin
            task = replace(task)  # with no fact or result so far
            async with collecting(task, collectors):
                report = await make(task, report.recipe.from_block)
    return await prove(report, gate, for_proofs(task), collectors)

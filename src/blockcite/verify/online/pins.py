"""Setting a task to a report's pins and trusted lists, and checking those pins."""

from blockcite.evm.chains import Chain, known_chains
from blockcite.evm.task import ChainTask
from blockcite.evm.values import iso_time
from blockcite.report.schema import PinnedBlock, Report
from blockcite.report.schema.verdict import Finding, Outcome
from blockcite.runtime import ToolError


def as_listed(task: ChainTask, report: Report) -> dict[int, Chain]:
    """Our chains, each with only the tokens that the report's trusted list had too."""
    chains = dict(task.chains)
    for pin in report.pins:
        if chain := chains.get(pin.chain_id):
            listed = {
                symbol: token for symbol, token in chain.tokens.items() if token in pin.listed
            }
            chains[chain.id] = chain.replace(tokens=listed)
    return chains


async def check_pin(task: ChainTask, pinned: PinnedBlock) -> Finding:
    claim = f"block {pinned.block} of {pinned.chain} is {pinned.block_hash}"
    try:
        pin = await task.pin(pinned.chain_id)
    except ToolError as error:
        return Finding("pin", Outcome.UNCHECKED, claim, f"{error.message}. {error.next}")
    if pin.block.hash != pinned.block_hash:
        why = "that hash is not canonical: a reorg, or another chain with the same id"
        return Finding("pin", Outcome.REORG, claim, why, pinned.block_hash, pin.block.hash)
    if pinned.time != (time := iso_time(pin.block.timestamp)):
        return Finding("pin", Outcome.DIFFERS, claim, "its time differs", pinned.time, time)
    others = (chain for chain in known_chains() if chain.id != pinned.chain_id)
    if any(chain.is_called(pinned.chain) for chain in others):
        return Finding(
            "pin", Outcome.DIFFERS, claim, "its chain differs", pinned.chain, pin.chain.name
        )
    return Finding("pin", Outcome.HOLDS, claim)

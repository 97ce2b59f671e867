"""Setting a task to a report's pins and trusted lists, and checking those pins."""

import asyncio
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from blockcite.evm.chains import Chain, known_chains
from blockcite.evm.task import ChainTask
from blockcite.evm.values import iso_time
from blockcite.language import Phrase
from blockcite.local.demo_addresses import DEMO_CHAIN
from blockcite.report.schema import PinnedBlock, Report
from blockcite.report.schema.verdict import Finding, Outcome
from blockcite.runtime import ToolError

_ANY_CHAINS = ("mainnet", "main", "net", "network", "chain", "testnet", "one", "l1", "l2")
_MOST_SYMBOLS = 8


def as_listed(task: ChainTask, report: Report) -> dict[int, Chain]:
    """Our chains, each with only the tokens that the report's trusted list had too."""
    chains = dict(task.chains)
    for pin in report.pins:
        if chain := chains.get(pin.chain_id):
            listed = {
                symbol: token for symbol, token in chain.tokens.items() if token in pin.listed
            }
            is_ours = set(pin.listed) == chain.symbols.keys()  # any other list was read whole
            always_read = chain.always_read if is_ours else None
            chain = chain.replace(tokens=listed, always_read=always_read)
            chains[chain.id] = _without_new_factories(chain, report) if is_early(report) else chain
    return chains


def is_early(report: Report) -> bool:
    """Whether it is from before there were well-known tokens, and factories on most chains."""
    return (report.edition or 1) == 1


def _without_new_factories(chain: Chain, report: Report) -> Chain:
    """A pool that no factory could confirm for an early report is checked as it was then."""
    values = [line.value for line in report.evidence if line.tool == "inspect_address"]
    for version in ("V2", "V3"):
        unconfirmed = report.say("a pool in the style of Uniswap {version}", version=version)
        if any(value.startswith(unconfirmed) for value in values):
            chain = chain.replace(**{f"uniswap_{version.lower()}_factory": None})
    return chain


async def check_pin(task: ChainTask, pinned: PinnedBlock) -> Finding:
    claim = Phrase(
        "block {block} of {chain} is {hash}",
        block=pinned.block,
        chain=pinned.chain,
        hash=pinned.block_hash,
    )
    try:
        pin = await task.pin(pinned.chain_id)
    except ToolError as error:
        return Finding("pin", Outcome.UNCHECKED, claim, error.explained())
    if pin.block.hash != pinned.block_hash:
        why = "that hash is not canonical: a reorg, or another chain with the same id"
        return Finding("pin", Outcome.REORG, claim, why, pinned.block_hash, pin.block.hash)
    if pinned.time != (time := iso_time(pin.block.timestamp)):
        return Finding("pin", Outcome.DIFFERS, claim, "its time differs", pinned.time, time)
    if not pin.chain.is_called(pinned.chain) and _passes_for_another(pinned.chain, pin.chain):
        why = "its chain differs"
        return Finding("pin", Outcome.DIFFERS, claim, why, pinned.chain, pin.chain.name)
    return Finding("pin", Outcome.HOLDS, claim)


def _passes_for_another(name: str, ours: Chain) -> bool:
    """Anyone's settings may call a chain what they like, but not by another chain's name."""
    words = re.findall(r"[a-z0-9]+", name.lower())
    spellings = [name, "-".join(word for word in words if word not in _ANY_CHAINS)]
    others = (chain for chain in known_chains() if chain.id != ours.id)
    is_anothers = any(chain.is_called(each) for chain in others for each in spellings)
    return is_anothers or ours.id == DEMO_CHAIN.id or (ours.testnet and "mainnet" in words[-1:])


def other_names(task: ChainTask, pins: Iterable[PinnedBlock]) -> list[str]:
    return [
        Phrase(
            "Not checked: the name {name}. These settings call chain {id} {chain}.",
            name=pin.chain,
            id=chain.id,
            chain=chain.name,
        )
        for pin in pins
        if (chain := task.chains.get(pin.chain_id)) and not chain.is_called(pin.chain)
    ]


def shorter_lists(chains: Mapping[int, Chain], pins: Iterable[PinnedBlock]) -> list[str]:
    """A token can be flagged as an imitation only of one that the report's author trusted."""
    return [
        Phrase(
            "Not checked: imitations of {symbols}, which its trusted list lacks.",
            symbols=_some(lacking),
        )
        for pin in pins
        if (chain := chains.get(pin.chain_id))
        if (
            lacking := [symbol for symbol, token in chain.tokens.items() if token not in pin.listed]
        )
    ]


def _some(symbols: list[str]) -> str:
    first, rest = ", ".join(symbols[:_MOST_SYMBOLS]), len(symbols) - _MOST_SYMBOLS
    return Phrase("{first} and {rest} more", first=first, rest=rest) if rest > 0 else first


async def check_times(
    task: ChainTask, pins: Iterable[PinnedBlock]
) -> tuple[list[Finding], list[str]]:
    """The dates of earlier blocks that are wrong, and a note on those that could not be read."""

    async def time_of(chain_id: int, block: int) -> str | None:
        with suppress(ToolError):
            return iso_time((await (await task.reader(chain_id)).header(block)).timestamp)
        return None

    stated = [(pin.chain_id, *dated) for pin in pins for dated in pin.times.items()]
    found = await asyncio.gather(*(time_of(chain_id, block) for chain_id, block, _ in stated))
    wrong, unread = [], []
    for (_, block, time), true in zip(stated, found, strict=True):
        if true is None:
            unread.append(str(block))
        elif true != time:
            claim = Phrase("block {block} was made at {time}", block=block, time=time)
            wrong.append(Finding("block", Outcome.DIFFERS, claim, "its time differs", time, true))
    note = Phrase("Not checked: the dates of blocks {blocks}.", blocks=", ".join(unread))
    return wrong, [note] if unread else []

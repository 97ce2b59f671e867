"""How far back a profile looks when nobody has said."""

import asyncio
from collections.abc import Sequence

from blockcite.agent.playbooks.profile.reading import FUNGIBLE, Plan, Subject
from blockcite.evm.clock import block_at, block_time
from blockcite.evm.pasted import Target
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError
from blockcite.evm.values import Address
from blockcite.ledger.history import filters_for
from blockcite.tools.control.holders import transfers_of

LOOK_BACK = 30 * 86_400
_FEW_BLOCKS = 1000
"""An estimate that leaves out no more than these is not worth its error."""


async def scan_as_far_as_is_cheap(
    plan: Plan, reader: Reader, targets: Sequence[Target], month_start: int | None
) -> tuple[int, list[Subject]]:
    """Gives where the last 30 days begin, and what was read. Only their scans wait for that."""

    async def first_block() -> int:
        return await _month_start(reader) if month_start is None else month_start

    async def scan_recent() -> None:
        await plan.scan(found, await searching, whole)

    addresses = [Address.parse(value) for kind, value in targets if kind == "address"]
    searching = asyncio.create_task(first_block())
    try:
        # The wallets' glance goes ahead, on the guess that no target is a token.
        found, _ = await asyncio.gather(plan.identify(targets), _wallets_in_full(reader, addresses))
        whole = await _in_full(reader, found)
        await asyncio.gather(plan.scan_whole(found, whole), scan_recent())
        return await searching, found
    finally:
        searching.cancel()


async def _month_start(reader: Reader) -> int:
    try:
        block = await block_at(reader, reader.block.timestamp - LOOK_BACK, slack=LOOK_BACK // 100)
    except ReadError:  # the headers are gone; the report says which blocks were scanned
        pace = await block_time(reader.pin.source, reader.block)
        first = reader.block.number - round(LOOK_BACK / pace) if pace else 0
        return first if first > _FEW_BLOCKS else 0
    return min(block.number + 1, reader.block.number) if block else 0


async def _wallets_in_full(reader: Reader, addresses: Sequence[Address]) -> Sequence[Address]:
    """All of them, if the endpoint gives their whole history at once."""
    filters = filters_for(addresses, of_all_assets=True)
    return addresses if addresses and await reader.glance(*filters) is not None else ()


async def _in_full(reader: Reader, found: Sequence[Subject]) -> set[Address]:
    """Those whose holdings, or for a token whose holders, can be sought in all blocks."""

    async def tokens_in_full(tokens: tuple[Address, ...]) -> Sequence[Address]:
        logs = await reader.glance(transfers_of(reader.chain, tokens)) if tokens else None
        return () if logs is None else tokens

    kinds = {Address.parse(each.address): each.kind for each in found if each.address}
    wallets, tokens = await asyncio.gather(
        _wallets_in_full(reader, [address for address in kinds if kinds[address] not in FUNGIBLE]),
        tokens_in_full(tuple(address for address in kinds if kinds[address] in FUNGIBLE)),
    )
    return {*wallets, *tokens}

"""One block's chosen transactions, with their receipts, from a node."""

import asyncio
from typing import Any

from blockcite.evm.contents import GWEI, Choice, Contents, Entry
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.endpoint import Endpoint
from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.rpc.receipts import receipts_at_once
from blockcite.language import Phrase

_FEW = 10
"""More receipts than this are asked for as a whole block's."""


async def contents(endpoint: Endpoint, number: int, is_chosen: Choice) -> Contents:
    block = await endpoint.request("eth_getBlockByNumber", hex(number), True)
    header = wire.block(block)
    try:
        chosen = [tx for tx in block["transactions"] if is_chosen(_entry(tx))]
        withdrawals = [
            (wire.address(each["address"]), wire.quantity(each["amount"]) * GWEI)
            for each in block.get("withdrawals") or ()
        ]
    except (AttributeError, LookupError, TypeError):
        raise Fault(Kind.GARBLED) from None
    is_empty = not (block["transactions"] or block.get("uncles"))
    del block  # a hundred of them may be waiting for receipts
    receipts = await _receipts(endpoint, number, [wire.digest(tx["hash"]) for tx in chosen])
    transactions = list(map(wire.transaction, chosen, receipts))
    if header.number != number or any(tx.block_hash != header.hash for tx in transactions):
        raise Fault(Kind.GARBLED)
    return Contents(header, transactions, withdrawals, is_empty)


def _entry(tx: Any) -> Entry:
    to = None if tx.get("to") is None else wire.address(tx["to"])
    return Entry(wire.digest(tx["hash"]), wire.address(tx["from"]), to)


async def _receipts(endpoint: Endpoint, number: int, hashes: list[str]) -> list[Any]:
    """A node finds only recent transactions by their hashes, and older receipts by their block."""
    found = await _of_block(endpoint, number) if len(hashes) > _FEW else {}
    lacking = [each for each in hashes if each not in found]
    asks = (endpoint.request("eth_getTransactionReceipt", each) for each in lacking)
    found |= dict(zip(lacking, await asyncio.gather(*asks), strict=True))
    if not all(map(found.get, hashes)):
        found |= await _of_block(endpoint, number)
    if not all(map(found.get, hashes)):
        raise Fault(Kind.PRUNED, what=Phrase("lacks receipts of block {number}", number=number))
    return [found[each] for each in hashes]


async def _of_block(endpoint: Endpoint, number: int) -> dict[str, Any]:
    receipts = await receipts_at_once(endpoint, number)
    try:
        return {wire.digest(each["transactionHash"]): each for each in receipts or ()}
    except (LookupError, TypeError):
        raise Fault(Kind.GARBLED) from None

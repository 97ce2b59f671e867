"""Asking a node's traces where an address took part. The answers only say where to look."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from blockcite.evm.contents import Lead
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.rpc.traces import CALL_TRACER, Tracer
from blockcite.evm.values import Address

_PAGE = 25
"""The most that Erigon gives by default."""
_MOST_PAGES = 400
_WRONG_SHAPE = (AttributeError, LookupError, TypeError)

Finder = Callable[[Tracer, Address, int, int], Awaitable[list[Lead]]]


async def traced_leads(
    tracers: Sequence[Tracer], address: Address, first: int, last: int
) -> list[Lead] | None:
    """By the first method that serves. None if none does."""
    finders = _OF_A_BLOCK | _OF_A_RANGE if first == last else _OF_A_RANGE
    for method, find in finders.items():
        for tracer in (each for each in tracers if each.method == method):
            with suppress(Fault, *_WRONG_SHAPE):
                leads = await find(tracer, address, first, last)
                return [lead for lead in leads if first <= lead.block <= last]
    return None


async def _by_filter(tracer: Tracer, address: Address, first: int, last: int) -> list[Lead]:
    """One request for each side, since nodes differ on whether two sides mean "and" or "or"."""
    queries = (wire.span(first, last) | {side: [address]} for side in ("fromAddress", "toAddress"))
    sides = await asyncio.gather(*map(tracer.request, queries), return_exceptions=True)
    calls = [call for side in sides for call in _listed(side)]
    return [_lead(call) for call in calls if _may_move_coin(call)]


def _may_move_coin(call: Any) -> bool:
    action = call["action"]
    amount = action.get("value") or action.get("balance") or "0x0"
    return not call["traceAddress"] or (amount != "0x" and wire.quantity(amount) > 0)


async def _by_search(tracer: Tracer, address: Address, first: int, last: int) -> list[Lead]:
    """Otterscan's search. It never splits a block over two pages."""
    leads: list[Lead] = []
    after = max(first - 1, 0)
    for _ in range(_MOST_PAGES):
        page = await tracer.request(address, after, _PAGE)
        found = [_lead(receipt) for receipt in page["receipts"]]
        leads += found
        newest = max((lead.block for lead in found), default=after)
        if len(found) < _PAGE or not after < newest < last:
            break
        after = newest
    return leads


async def _in_block(tracer: Tracer, address: Address, first: int, last: int) -> list[Lead]:
    """Any transaction whose trace names the address, in geth's form or in Parity's."""
    options = [CALL_TRACER] if tracer.method.startswith("debug_") else []
    named = f'"{address.lower()}"'
    hashes = (
        item.get("txHash") or item.get("transactionHash")
        for item in _listed(await tracer.request(hex(first), *options))
        if named in json.dumps(item).lower()
    )
    return [Lead(first, wire.digest(tx_hash)) for tx_hash in hashes if tx_hash]


def _listed(reply: Any) -> list[Any]:
    if isinstance(reply, BaseException):
        raise reply
    if not isinstance(reply, list):
        raise Fault(Kind.GARBLED)
    return reply


def _lead(item: Any) -> Lead:
    """A block's reward is in no transaction."""
    number, tx_hash = item["blockNumber"], item.get("transactionHash")
    block = number if type(number) is int else wire.quantity(number)
    return Lead(block, wire.digest(tx_hash) if tx_hash else None)


_OF_A_BLOCK: dict[str, Finder] = {"debug_traceBlockByNumber": _in_block, "trace_block": _in_block}
_OF_A_RANGE: dict[str, Finder] = {
    "trace_filter": _by_filter,
    "ots_searchTransactionsAfter": _by_search,
}

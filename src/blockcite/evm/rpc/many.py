"""Hundreds of calls as one multicall, without a request or a task for each of them."""

import asyncio
from collections.abc import Sequence

from blockcite.evm.rpc import wire
from blockcite.evm.rpc.coalesce import pieces
from blockcite.evm.rpc.faults import Fault
from blockcite.evm.rpc.multicall import as_one_call, replies_in
from blockcite.evm.rpc.node import Node
from blockcite.evm.rpc.sweep import REFUSALS
from blockcite.evm.values import Address, Block

_GROUP = 400
"""At about 21,000 gas for a token behind a proxy and its reply, they fit a multicall's gas."""


async def call_many(
    node: Node, calls: Sequence[tuple[Address, bytes]], at: Block
) -> list[bytes | None]:
    """Only plain answers. A revert, an empty reply and a call that did not fit are None."""
    found = await asyncio.gather(*(_group(node, group, at) for group in pieces(calls, _GROUP)))
    return [reply for replies in found for reply in replies]


async def _group(
    node: Node, calls: Sequence[tuple[Address, bytes]], at: Block
) -> list[bytes | None]:
    try:
        result = await node.state("eth_call", as_one_call(calls), at=at)
        replies = list(replies_in(wire.data(result), len(calls)))
    except Fault as fault:
        if fault.kind not in REFUSALS:
            raise
        replies = []
    plain = [r if isinstance(r, bytes) and r and not len(r) % 32 else None for r in replies]
    return plain + [None] * (len(calls) - len(plain))

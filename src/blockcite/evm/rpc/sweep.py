"""Asking hundreds of tokens for one holder's balance, in one request."""

import asyncio
from collections.abc import Sequence

from blockcite.evm import abi
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.aggregate3 import decode_aggregate3, encode_aggregate3
from blockcite.evm.rpc.coalesce import pieces
from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.rpc.multicall import MULTICALL3
from blockcite.evm.rpc.node import Node
from blockcite.evm.source import BALANCE_OF
from blockcite.evm.values import Address, Block

_MOST_TOKENS = 700
"""At about 13,000 gas for a token behind a proxy, they fit EIP-7825's cap. Calls name no gas, and
so get what the endpoint allows."""
_GAS_FOR_ONE = 100_000
_GAS_KEPT = 300_000
"""For one more token, and for the reply, which is charged as code: 200 a byte."""
_PROGRAM_SIZE = 0x6C
REFUSALS = (Kind.REVERT, Kind.METHOD, Kind.TOO_BIG, Kind.GARBLED, Kind.UNKNOWN)


async def sweep(node: Node, tokens: Sequence[Address], holder: Address, at: Block) -> list[Address]:
    """The tokens that give a balance other than zero, or fail to give one."""
    parts = pieces(tokens, _MOST_TOKENS)
    try:
        found = await asyncio.gather(*(_by_program(node, part, holder, at) for part in parts))
    except Fault as fault:
        if fault.kind not in REFUSALS:
            raise
        found = await asyncio.gather(*(_by_multicall(node, part, holder, at) for part in parts))
    return [token for part in found for token in part]


async def _by_program(
    node: Node, tokens: Sequence[Address], holder: Address, at: Block
) -> list[Address]:
    """An endpoint that allows less gas gets through fewer tokens, and is asked for the rest."""
    found: list[Address] = []
    while tokens:
        call = {"data": "0x" + program(tokens, holder).hex()}
        marks = wire.data(await node.state("eth_call", call, at=at))
        if not 0 < len(marks) <= len(tokens):
            raise Fault(Kind.GARBLED)
        found += [token for token, mark in zip(tokens, marks, strict=False) if mark]
        tokens = tokens[len(marks) :]
    return found


async def _by_multicall(
    node: Node, tokens: Sequence[Address], holder: Address, at: Block
) -> list[Address]:
    """For an endpoint that runs no creation code. Here one gas burner can fail the lot."""
    data = encode_aggregate3([(token, abi.encode_call(BALANCE_OF, holder)) for token in tokens])
    call = {"to": MULTICALL3, "data": "0x" + data.hex()}
    replies = decode_aggregate3(wire.data(await node.state("eth_call", call, at=at)), len(tokens))
    if replies is None:
        raise Fault(Kind.METHOD)
    return [t for t, reply in zip(tokens, replies, strict=True) if reply is None or abi.uint(reply)]


def program(tokens: Sequence[Address], holder: Address) -> bytes:
    """Creation code that is never deployed. It returns a byte for each token that it had gas for.

    Unlike Multicall3 it needs no contract, limits each token's gas, and takes 20 bytes a token.
    Memory holds the call at 0, a token at 0x40, its reply at 0x60, and the marks from 0x80.
    """
    code = bytes.fromhex(
        f"63{abi.selector(BALANCE_OF).hex()} 60e0 1b 6000 52 73{holder[2:]} 6004 52"  # the call
        "6000"  # i, the number of tokens done
        f"5b 80 61{len(tokens):04x} 14 62{_GAS_KEPT:06x} 5a 10 17 6068 57"  # all done, or no gas
        f"6014 81 6014 02 60{_PROGRAM_SIZE:02x} 01 604c 39"  # copy token i from behind this code
        "6000 6060 52"  # an address with no code returns nothing, which then reads as zero
        f"6020 6060 6024 6000 6040 51 62{_GAS_FOR_ONE:06x} fa"  # STATICCALL
        "15 6060 51 15 15 17 81 6080 01 53"  # mark i: it failed, or gave more than zero
        "6001 01 6025 56"  # the next token
        "5b 6080 f3"  # return the marks
    )
    assert len(code) == _PROGRAM_SIZE
    return code + b"".join(token.raw for token in tokens)

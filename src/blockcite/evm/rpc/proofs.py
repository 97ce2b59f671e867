"""What proofs are made of, from a node. None of it is believed: it must hash to the header."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from blockcite.evm.encoding import encode_receipt, encode_transaction, encode_withdrawal
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.coalesce import pieces
from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.rpc.node import Node
from blockcite.evm.rpc.source import RpcSource, call_object
from blockcite.evm.source import Unprovable
from blockcite.evm.values import ZERO_ADDRESS, Address, Block, Reverted, keccak
from blockcite.language import Phrase

_MOST_KEYS = 1024  # geth's limit
_WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError)


async def access_list(
    source: RpcSource, to: Address, data: bytes, at: Block
) -> dict[Address, set[int]]:
    """What a call will probably read. Only a hint, which saves rounds, so a failure is no loss."""

    async def read(node: Node) -> dict[Address, set[int]]:
        call, block = call_object(to, data), hex(at.number)
        try:
            reply = await node.endpoint.request("eth_createAccessList", call, block, attempts=1)
            return {
                Address.of(wire.data(entry["address"])): {*map(wire.quantity, entry["storageKeys"])}
                for entry in reply["accessList"]
            }
        except (Fault, *_WRONG_SHAPE):
            return {}

    return await source.ask(read)


async def plain_call(source: RpcSource, to: Address, data: bytes, at: Block) -> bytes | Reverted:
    """The node's own answer to a call, through no multicall."""
    call = call_object(to, data) | {"from": ZERO_ADDRESS}  # no multicall can call as a given sender

    async def read(node: Node) -> bytes | Reverted:
        try:
            return await node.parsed(wire.data, "eth_call", call, at=at)
        except Fault as fault:
            if fault.kind is Kind.REVERT:
                return Reverted()
            raise

    return await source.ask(read)


async def state_nodes(
    source: RpcSource, address: Address, slots: Iterable[int], at: Block
) -> list[bytes]:
    """The trie nodes on the way to an account and to some of its storage."""

    async def read(node: Node, keys: list[str]) -> list[bytes]:
        reply = await node.endpoint.request("eth_getProof", address, keys, hex(at.number))
        try:
            paths = [reply["accountProof"], *(s["proof"] for s in reply["storageProof"] or ())]
            return [wire.data(item) for path in paths for item in path]
        except _WRONG_SHAPE:
            raise Fault(Kind.GARBLED) from None

    async def part(keys: list[str]) -> list[bytes]:
        return await source.ask(lambda node: read(node, keys))

    groups = pieces([f"0x{slot:064x}" for slot in sorted(slots)], _MOST_KEYS) or [[]]
    return [item for found in await asyncio.gather(*map(part, groups)) for item in found]


async def body(source: RpcSource, number: int) -> tuple[list[bytes], list[bytes], list[bytes]]:
    """A block's transactions, receipts and withdrawals, as they were hashed."""

    async def read(node: Node) -> tuple[Any, Any]:
        return await asyncio.gather(
            node.endpoint.request("eth_getBlockByNumber", hex(number), True),
            node.endpoint.request("eth_getBlockReceipts", hex(number)),
        )

    block, receipts = await source.ask(read)
    with suppress(*_WRONG_SHAPE):
        sent = [*map(encode_transaction, block["transactions"])]
        # Test nodes make up a hash for what they send in an account's name.
        if [*map(keccak, sent)] == [bytes.fromhex(tx["hash"][2:]) for tx in block["transactions"]]:
            paid = [*map(encode_withdrawal, block.get("withdrawals") or ())]
            return sent, [*map(encode_receipt, receipts)], paid
    raise Unprovable(
        Phrase("block {number} holds a transaction or receipt of an unknown layout", number=number)
    )

"""A chain's endpoints as one source: the first that can answer does."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, TypeVar

from blockcite.evm.rpc import wire
from blockcite.evm.rpc.endpoint import Endpoint
from blockcite.evm.rpc.faults import FINAL, Fault, Kind
from blockcite.evm.rpc.logs import LogReader
from blockcite.evm.rpc.multicall import Multicall
from blockcite.evm.rpc.node import Node
from blockcite.evm.rpc.scan import scan
from blockcite.evm.rpc.sweep import sweep
from blockcite.evm.source import CALL_GAS, ChainCode, ReadError, Source, answered_by
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Address, Block, Chunk, LogFilter, Reverted

T = TypeVar("T")

_SMALL_BATCH = 50
_OUT_OF_ORDER = {Kind.DOWN, Kind.BUSY, Kind.HUNG, Kind.RATE, Kind.GARBLED}
_REVERT_SELECTORS = (bytes.fromhex("08c379a0"), bytes.fromhex("4e487b71"))  # Error and Panic


class RpcSource(Source):
    kind = "rpc"

    def __init__(self, chain_id: int | None, endpoints: Sequence[Endpoint]) -> None:
        """With no `chain_id`, the first endpoint to answer says which chain this is."""
        self.chain_id = chain_id
        self.nodes = [Node(endpoint) for endpoint in endpoints]
        self._sweeps = asyncio.Semaphore(4)  # each is heavy, and a batch of many would time out
        self._given_up: dict[Node, ReadError] = {}
        self._multicalls: dict[tuple[Node, Block], Multicall] = {}

    async def block(self, number: int | None) -> Block:
        # The greeting travels in the same request as the task's first read, which is this one.
        return await self.ask(lambda node: node.block(number), greeted_first=False)

    async def balance(self, address: Address, at: Block) -> int:
        return await self._state(wire.quantity, "eth_getBalance", address, at=at)

    async def nonce(self, address: Address, at: Block) -> int:
        return await self._state(wire.quantity, "eth_getTransactionCount", address, at=at)

    async def code(self, address: Address, at: Block) -> bytes:
        return await self._state(wire.data, "eth_getCode", address, at=at)

    async def storage(self, address: Address, slot: int, at: Block) -> int:
        return await self._state(wire.quantity, "eth_getStorageAt", address, hex(slot), at=at)

    async def call(self, to: Address, data: bytes, at: Block) -> bytes | Reverted:
        async def read(node: Node) -> bytes | Reverted:
            if (node.endpoint.traits.batch_size or _SMALL_BATCH) < _SMALL_BATCH:
                multicall = self._multicalls.setdefault((node, at), Multicall(node, at))
                if (reply := await multicall.call(to, data)) is not None:
                    return reply
            try:
                reply = await node.parsed(wire.data, "eth_call", call_object(to, data), at=at)
            except Fault as fault:
                if fault.kind is Kind.REVERT:
                    return Reverted(fault.data)
                raise
            if not reply:
                await node.check_empty_reply(at)
            # Some nodes give a revert's bytes as the result. Return data is whole words.
            is_revert = len(reply) % 32 == 4 and reply.startswith(_REVERT_SELECTORS)
            return Reverted(reply) if is_revert else reply

        return await self.ask(read)

    async def sweep(self, tokens: Sequence[Address], holder: Address, at: Block) -> list[Address]:
        async with self._sweeps:
            return await self.ask(lambda node: sweep(node, tokens, holder, at))

    async def scan(
        self, filters: Sequence[LogFilter], first: int, last: int, at: Block
    ) -> AsyncIterator[Chunk]:
        errors = []
        for node in list(self.nodes):
            endpoint = node.endpoint
            try:
                await self._admit(node)
                if endpoint.traits.needs_address and not all(f.addresses for f in filters):
                    raise Fault(Kind.ADDRESS_REQUIRED)
                async for chunk in scan(endpoint, LogReader(node, filters, at), first, last):
                    last = chunk.first - 1  # the next endpoint carries on from here
                    answered_by.get(set()).add(endpoint.id)
                    yield chunk
                return
            except (Fault, ReadError) as failure:
                errors.append(self._note_failure(node, failure))
                if errors[-1].code == Kind.ADDRESS_REQUIRED:
                    endpoint.learn(needs_address=True)
        raise _most_telling(errors)

    async def transaction(self, tx_hash: str) -> Transaction:
        return await self.ask(
            lambda node: node.patiently(lambda: _transaction(node.endpoint, tx_hash))
        )

    async def ask(self, read: Callable[[Node], Awaitable[T]], greeted_first: bool = True) -> T:
        errors, turns = [], list(self.nodes)
        for node in turns:
            try:
                if greeted_first or node.chain_id is not None or node in self._given_up:
                    await self._admit(node)
                    value = await read(node)
                else:
                    _, value = await asyncio.gather(self._admit(node), read(node))
            except (Fault, ReadError) as failure:
                errors.append(self._note_failure(node, failure))
                if errors[-1].code == Kind.HUNG and turns.count(node) == 1:
                    turns.append(node)  # one more try, after all the others
                continue
            answered_by.get(set()).add(node.endpoint.id)
            return value
        raise _most_telling(errors)

    def _state(self, parse: Callable[[Any], T], method: str, *args: Any, at: Block) -> Awaitable[T]:
        return self.ask(lambda node: node.parsed(parse, method, *args, at=at))

    async def _admit(self, node: Node) -> None:
        if node in self._given_up:
            raise self._given_up[node]
        if node.chain_id is None:
            await node.greet()
        self.chain_id = self.chain_id or node.chain_id
        if node.chain_id != self.chain_id:
            message = (
                f"endpoint {node.endpoint.id} serves chain {node.chain_id}, not {self.chain_id}"
            )
            raise ReadError("wrong_chain", message, "Check --chain and --rpc against each other.")

    def _note_failure(self, node: Node, failure: Fault | ReadError) -> ReadError:
        if isinstance(failure, ReadError):
            return failure
        error = failure.as_error(node.endpoint.id, node.endpoint.secrets)
        if failure.kind in FINAL:
            self._given_up[node] = error
        elif failure.kind in _OUT_OF_ORDER:
            self.nodes.sort(key=lambda other: other is node)
        return error


def call_object(to: Address, data: bytes) -> dict[str, str]:
    return {"to": to, "data": "0x" + data.hex(), "gas": hex(CALL_GAS)}


async def _transaction(endpoint: Endpoint, tx_hash: str) -> Transaction:
    sent, receipt = await asyncio.gather(
        endpoint.request("eth_getTransactionByHash", tx_hash),
        endpoint.request("eth_getTransactionReceipt", tx_hash),
    )
    if sent is None and receipt is None:
        # Nodes index only recent transactions, so this is no proof that there is none.
        message = f"endpoint {endpoint.id} does not know it, which does not prove it never existed"
        advice = "Check the hash and the chain. An old transaction needs an archive endpoint."
        raise ReadError("transaction_unknown", message, advice)
    if isinstance(sent, dict) and receipt is None:
        if sent.get("blockNumber") is None:
            advice = "Once it is mined, start again, which pins a new block."
            raise ReadError("transaction_pending", "it is pending, in no block yet", advice)
        message = f"endpoint {endpoint.id} has the transaction but not its receipt"
        raise ReadError("receipt_missing", message, "Retry, or use an archive endpoint.")
    tx = wire.transaction(sent, receipt)
    if tx.hash != tx_hash:
        raise Fault(Kind.GARBLED)
    return tx


def _most_telling(errors: list[ReadError]) -> ReadError:
    if not errors:
        return ReadError("no_endpoint", "no endpoint is set for this chain", "Give one with --rpc.")
    return min(
        errors,
        key=lambda error: (error.code != ChainCode.REORG, error.code != ChainCode.ADDRESS_REQUIRED),
    )

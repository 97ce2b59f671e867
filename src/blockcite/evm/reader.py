"""A chain as one task sees it: pinned to a block, with nothing read twice."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from blockcite.evm import abi
from blockcite.evm.chains import Chain
from blockcite.evm.source import ReadError, Source, answered_by
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Address, Block, Chunk, Log, LogFilter, iso_time
from blockcite.runtime import Status, ToolError

T = TypeVar("T")
Key = tuple[Hashable, ...]

_LOGS_KEPT = 1000


@dataclass
class Pin:
    chain: Chain
    source: Source
    block: Block
    reads: dict[Key, tuple["asyncio.Task[Any]", set[str]]] = field(default_factory=dict)
    """Every read so far, finished or under way, and the endpoints that answered it."""
    logs: dict[tuple[int, int], Log] = field(default_factory=dict)
    """Of each scan, the newest logs and one from every other contract: enough to replay it."""


class Reader:
    """All that a tool can do to a chain: read it at one block. Each call gets its own."""

    def __init__(self, pin: Pin, block: Block) -> None:
        self.chain, self.block, self.pin = pin.chain, block, pin
        self._source = pin.source
        self._witnesses: list[set[str]] = []

    def balance(self, address: Address) -> Awaitable[int]:
        return self._state(self._source.balance, address)

    def nonce(self, address: Address) -> Awaitable[int]:
        return self._state(self._source.nonce, address)

    def code(self, address: Address) -> Awaitable[bytes]:
        return self._state(self._source.code, address)

    def storage(self, address: Address, slot: int) -> Awaitable[int]:
        return self._state(self._source.storage, address, slot)

    def call(
        self, to: Address, signature: str, *args: Address | int | bytes
    ) -> asyncio.Future[abi.Reply]:
        return self.call_raw(to, abi.encode_call(signature, *args))

    def call_raw(self, to: Address, data: bytes) -> asyncio.Future[abi.Reply]:
        return self._state(self._source.call, to, data)

    async def header(self, number: int) -> Block:
        if number == self.pin.block.number:
            return self.pin.block
        return await self.once(("block", number), lambda: self._source.block(number))

    def transaction(self, tx_hash: str) -> Awaitable[Transaction]:
        """A transaction of the pinned block or of one of its ancestors."""
        return self.once(("transaction", tx_hash), lambda: self._transaction(tx_hash))

    async def _transaction(self, tx_hash: str) -> Transaction:
        tx, pinned = await self._source.transaction(tx_hash), self.pin.block
        if tx.block > pinned.number:
            raise ToolError(
                Status.DENIED,
                "block_after_pin",
                f"it is in block {tx.block}, after this task's pinned block, {pinned.number}",
                f"Start again, which pins a new block; with --block, give {tx.block} or later.",
            )
        header = await self.header(tx.block)
        # While the pin is canonical, a canonical earlier block is its ancestor.
        await self._source.confirm(pinned)
        if header.hash != tx.block_hash:
            message = f"its receipt is from a block {tx.block} that is not on the pinned chain"
            raise ReadError("orphaned_receipt", message, "Retry, or use another endpoint.")
        return tx

    async def scan(self, filters: Sequence[LogFilter], first: int) -> AsyncIterator[Chunk]:
        """Logs from this block down to `first`. Fold them inside `once`, to scan only once."""
        room, emitters = _LOGS_KEPT, set[Address]()
        async for chunk in self._source.scan(filters, first, self.block.number, self.pin.block):
            one_each = {log.address: log for log in chunk.logs[room:]}
            unseen = [log for emitter, log in one_each.items() if emitter not in emitters]
            self.pin.logs |= {log[:2]: log for log in chunk.logs[:room] + unseen[:_LOGS_KEPT]}
            room, emitters = max(room - len(chunk.logs), 0), emitters.union(one_each)
            yield chunk

    def once(self, key: Key, read: Callable[[], Awaitable[T]]) -> asyncio.Future[T]:
        """Share one read among all who ask for it. A failed read is forgotten, for a retry."""
        if key not in self.pin.reads:
            endpoints: set[str] = set()
            started = asyncio.create_task(_witnessed(read, endpoints))
            started.add_done_callback(lambda done: self._forget_if_failed(key, done))
            self.pin.reads[key] = started, endpoints
        shared, endpoints = self.pin.reads[key]
        self._witnesses.append(endpoints)
        # Shielded, so that one caller's time-out does not cancel the read for the others.
        return asyncio.shield(shared)

    def _state(self, read: Callable[..., Awaitable[T]], *args: Hashable) -> asyncio.Future[T]:
        return self.once((read.__name__, self.block, *args), lambda: read(*args, self.block))

    def _forget_if_failed(self, key: Key, done: "asyncio.Task[Any]") -> None:
        if done.cancelled() or done.exception():
            del self.pin.reads[key]

    def provenance(self) -> dict[str, Any]:
        return {
            "chain_id": self.chain.id,
            "block_number": self.block.number,
            "block_hash": self.block.hash,
            "block_timestamp": iso_time(self.block.timestamp),
            "source": self._source.kind,
            "endpoint_id": "+".join(sorted(set().union(*self._witnesses))) or None,
        }


async def _witnessed(read: Callable[[], Awaitable[T]], endpoints: set[str]) -> T:
    answered_by.set(endpoints)
    return await read()

"""A chain as one task sees it: pinned to a block, with nothing read twice."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from blockcite.evm import abi
from blockcite.evm.chains import Chain
from blockcite.evm.source import Source, answered_by
from blockcite.evm.values import Address, Block, Chunk, LogFilter, iso_time

T = TypeVar("T")
Key = tuple[Hashable, ...]


@dataclass
class Pin:
    chain: Chain
    source: Source
    block: Block
    reads: dict[Key, tuple["asyncio.Task[Any]", set[str]]] = field(default_factory=dict)
    """Every read so far, finished or under way, and the endpoints that answered it."""


class Reader:
    """All that a tool can do to a chain: read it at one block. Each call gets its own."""

    def __init__(self, pin: Pin, block: Block) -> None:
        self.chain, self.block, self.pin = pin.chain, block, pin
        self._source = pin.source
        self._endpoints: set[str] = set()

    async def balance(self, address: Address) -> int:
        return await self._state(self._source.balance, address)

    async def nonce(self, address: Address) -> int:
        return await self._state(self._source.nonce, address)

    async def code(self, address: Address) -> bytes:
        return await self._state(self._source.code, address)

    async def storage(self, address: Address, slot: int) -> int:
        return await self._state(self._source.storage, address, slot)

    async def call(self, to: Address, signature: str, *args: Address | int | bytes) -> abi.Reply:
        return await self.call_raw(to, abi.encode_call(signature, *args))

    async def call_raw(self, to: Address, data: bytes) -> abi.Reply:
        return await self._state(self._source.call, to, data)

    async def header(self, number: int) -> Block:
        if number == self.pin.block.number:
            return self.pin.block
        return await self.once(("block", number), lambda: self._source.block(number))

    def scan(self, filters: Sequence[LogFilter], first: int) -> AsyncIterator[Chunk]:
        """Logs from this block down to `first`. Fold them inside `once`, to scan only once."""
        return self._source.scan(filters, first, self.block.number, self.pin.block)

    async def once(self, key: Key, read: Callable[[], Awaitable[T]]) -> T:
        """Share one read among all who ask for it. A failed read is forgotten, and can be retried."""
        if key not in self.pin.reads:
            endpoints: set[str] = set()
            started = asyncio.create_task(_witnessed(read, endpoints))
            started.add_done_callback(lambda done: self._forget_if_failed(key, done))
            self.pin.reads[key] = started, endpoints
        shared, endpoints = self.pin.reads[key]
        # Shielded, so that one caller's time-out does not cancel the read for the others.
        value: T = shared.result() if shared.done() else await asyncio.shield(shared)
        self._endpoints |= endpoints
        return value

    def _state(self, read: Callable[..., Awaitable[T]], *args: Hashable) -> Awaitable[T]:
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
            "endpoint_id": "+".join(sorted(self._endpoints)) or None,
        }


async def _witnessed(read: Callable[[], Awaitable[T]], endpoints: set[str]) -> T:
    answered_by.set(endpoints)
    return await read()

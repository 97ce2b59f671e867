"""One endpoint within one task: is it the right chain, and does it answer at the right block?"""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from blockcite.evm.chains import known_chains
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.coalesce import Coalescer, Pending
from blockcite.evm.rpc.endpoint import Endpoint
from blockcite.evm.rpc.faults import PASSING, Fault, Kind
from blockcite.evm.source import reorg_error
from blockcite.evm.values import ZERO_ADDRESS, Block

T = TypeVar("T")

_ECHO = {"to": f"0x{4:040x}", "data": "0x01"}
"""A call to the identity precompile, which returns its input."""


class Node:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.chain_id: int | None = None
        self._honours_hash = False
        self._greeting: asyncio.Task[None] | None = None
        self._newest: Block | None = None
        self._confirmations = Coalescer(self._confirm_all)
        self._echoes: dict[Block, asyncio.Future[bool]] = {}

    async def greet(self) -> None:
        """Learn the chain's id, and whether a block hash is heeded. Asked once, with the pin."""
        if self._greeting is None or (self._greeting.done() and self.chain_id is None):
            self._greeting = asyncio.create_task(self._greet())
        await asyncio.shield(self._greeting)

    async def _greet(self) -> None:
        chain_id, self._honours_hash = await asyncio.gather(
            self.endpoint.request("eth_chainId"), self._refuses_invented_hash()
        )
        self.chain_id = wire.quantity(chain_id)
        self.endpoint.multicall.reads_balances = any(
            chain.id == self.chain_id and chain.evm != "other" for chain in known_chains()
        )

    async def _refuses_invented_hash(self) -> bool:
        """Some backends read `latest` whatever hash they are given. Only a refusal shows heed."""
        invented = {"blockHash": "0x" + os.urandom(32).hex(), "requireCanonical": True}
        try:
            await self.endpoint.request("eth_getBalance", ZERO_ADDRESS, invented, attempts=1)
        except Fault as fault:
            return fault.kind in (Kind.BEHIND, Kind.PRUNED)
        return False

    @property
    def reads_by_hash(self) -> bool:
        return self._honours_hash and not self.endpoint.traits.rejects_hash

    async def block(self, number: int | None) -> Block:
        return await self.patiently(lambda: self.block_now(number))

    async def block_now(self, number: int | None) -> Block:
        """With no second try at a backend that lacks the block."""
        tag = "latest" if number is None else hex(number)
        block = wire.block(await self.endpoint.request("eth_getBlockByNumber", tag, False))
        if number is None:
            self._newest = block
        elif number != block.number:
            raise Fault(Kind.GARBLED)
        return block

    async def patiently(self, read: Callable[[], Awaitable[T]]) -> T:
        """Retry a reply that came without an error, yet shows a lagging or confused backend."""
        for attempt in range(self.endpoint.limits.attempts - 1):
            try:
                return await read()
            except Fault as fault:
                if fault.words or fault.kind not in (Kind.BEHIND, Kind.GARBLED):
                    raise
            await asyncio.sleep(self.endpoint.limits.first_backoff * 2**attempt)
        return await read()

    async def parsed(self, parse: Callable[[Any], T], method: str, *params: Any, at: Block) -> T:
        """A state read, repeated while its result is malformed."""
        for attempt in range(self.endpoint.limits.attempts - 1):
            result = await self.state(method, *params, at=at)
            try:
                return parse(result)
            except Fault:
                await asyncio.sleep(self.endpoint.limits.first_backoff * 2**attempt)
        return parse(await self.state(method, *params, at=at))

    async def by_number(self, parse: Callable[[Any], T], method: str, of: Any, number: int) -> T:
        """A state read that needs no header. Whoever asks must confirm the pin afterwards."""

        async def read() -> T:
            return parse(await self.endpoint.request(method, of, hex(number)))

        return await self.patiently(read)

    async def state(self, method: str, *params: Any, at: Block, then: Sequence[Any] = ()) -> Any:
        """A state read that is answered at exactly this block, or not at all.

        `then` are the parameters that follow the block.
        """
        if not self.reads_by_hash:
            return await self._state_by_number(method, params, at, then)
        by_hash = {"blockHash": at.hash, "requireCanonical": True}
        try:
            return await self.endpoint.request(method, *params, by_hash, *then)
        except Fault as fault:
            if fault.kind is Kind.PRUNED:
                await self.confirm(at)
            if fault.kind not in (Kind.BEHIND, Kind.UNKNOWN):
                raise
        # Either the block is orphaned, which the check after this read finds, or hashes fail here.
        result = await self._state_by_number(method, params, at, then)
        if not self.endpoint.traits.rejects_hash:
            self.endpoint.learn(rejects_hash=True)
        return result

    async def check_empty_reply(self, at: Block) -> None:
        """Some pruned nodes answer `0x` to every call at a block that they have dropped."""
        if at == self._newest:
            return
        if at not in self._echoes:
            self._echoes[at] = asyncio.ensure_future(self._lost_its_echo(at))
        try:
            if await asyncio.shield(self._echoes[at]):
                raise Fault(Kind.PRUNED)
        except Fault:
            self._echoes.pop(at, None)
            raise

    async def _lost_its_echo(self, at: Block) -> bool:
        """The newest block is asked too, because some chains have no identity precompile."""
        try:
            then, now = await asyncio.gather(
                self.endpoint.request("eth_call", _ECHO, hex(at.number)),
                self.endpoint.request("eth_call", _ECHO, "latest"),
            )
        except Fault as fault:
            if fault.kind in (Kind.REVERT, Kind.UNKNOWN):
                return False
            raise
        return bool(then == "0x" != now)

    async def _state_by_number(
        self, method: str, params: Sequence[Any], at: Block, then: Sequence[Any]
    ) -> Any:
        try:
            result = await self.endpoint.request(method, *params, hex(at.number), *then)
        except Fault as fault:
            if fault.kind is Kind.BEHIND or fault.kind not in PASSING:
                await self.confirm(at)  # a revert on another fork is no answer either
            raise
        await self.confirm(at)
        return result

    async def confirm(self, at: Block) -> None:
        """Raise unless the block is canonical now. Concurrent checks share one request."""
        if await self._confirmations.submit(at.number) != at.hash:
            raise reorg_error(at)

    async def _confirm_all(self, checks: list[Pending[int]]) -> None:
        numbers = list({check.ask for check in checks})
        blocks = dict(zip(numbers, await asyncio.gather(*map(self.block, numbers)), strict=True))
        for check in checks:
            check.settle(blocks[check.ask].hash)

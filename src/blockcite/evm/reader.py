"""A chain as one task sees it: pinned to a block, with nothing read twice."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from blockcite.evm import abi
from blockcite.evm.chains import Chain
from blockcite.evm.inside import Frame, Halt, Inside, Message
from blockcite.evm.provenance import ChainProvenance, Place
from blockcite.evm.shared_read import SharedRead
from blockcite.evm.source import ChainCode, ReadError, Source, answered_by
from blockcite.evm.trail import Trail, trail_on
from blockcite.evm.transactions import Transaction
from blockcite.evm.trials import MAX_REPLY, Trial
from blockcite.evm.values import Address, Block, Chunk, Coverage, Log, LogFilter, Reverted
from blockcite.language import Phrase
from blockcite.runtime import Status, ToolError
from blockcite.runtime.errors import ToolDefect

T = TypeVar("T")
Key = tuple[Hashable, ...]

MAX_LOGS_LISTED = 100_000
LOGS_KEPT = 1000


@dataclass
class Pin:
    chain: Chain
    source: Source
    block: Block
    reads: dict[Key, SharedRead[Any]] = field(default_factory=dict)
    """Every read so far, finished or under way."""
    logs: dict[tuple[int, int], Log] = field(default_factory=dict)
    """Of each scan, the newest logs and one of each contract's other events."""
    insides: dict[str, Inside] = field(default_factory=dict)
    """By hash, what was told of the inside of a transaction. Proofs keep it as a claim."""
    earlier: "Pin | None" = None
    """A pin at an ancestor of this block, whose scans need not be made again."""
    searches: int = 0
    """How many of `reads` are whole series, such as scans, which keep far more than the others."""

    def bare(self) -> "Pin":
        """The same pin, without what has been read under it."""
        return Pin(self.chain, self.source, self.block)

    def check_reaches(self, number: int, parameter: str = "block") -> None:
        if number > (pinned := self.block.number):
            message = Phrase(
                "{parameter}: {number} is after this task's pinned block, {pinned}",
                parameter=parameter,
                number=number,
                pinned=pinned,
            )
            raise ToolError(Status.DENIED, ChainCode.BLOCK_AFTER_PIN, message, 'Pass "latest".')


class Reader:
    """All that a tool can do to a chain: read it at one block. Each call gets its own.

    Every read is noted on the call's trail, whether or not another call has made it before.
    """

    def __init__(self, pin: Pin, block: Block, reach: Coverage | None = None) -> None:
        self.chain, self.block, self.pin = pin.chain, block, pin
        self.reach = reach
        """As much as a scan may cover, when that is less than it asks for."""
        self._source = pin.source
        self._witnesses: list[set[str]] = []

    async def ancestor(self, number: int) -> Block:
        """A header, confirmed to be the pin's or that of one of its ancestors."""
        pin, block = self.pin, await self.header(number)
        if block is not pin.block:
            # While the pin is canonical, a canonical earlier block is its ancestor.
            await self._shared(("ancestor", block), lambda: self._source.confirm(pin.block))
        return block

    def balance(self, address: Address) -> Awaitable[int]:
        return self._state("balance", self._source.balance, address)

    def nonce(self, address: Address) -> Awaitable[int]:
        return self._state("nonce", self._source.nonce, address)

    def code(self, address: Address) -> Awaitable[bytes]:
        return self._state("code", self._source.code, address)

    def storage(self, address: Address, slot: int) -> Awaitable[int]:
        return self._state("storage", self._source.storage, address, slot)

    def call(
        self, to: Address, signature: str, *args: Address | int | bytes
    ) -> asyncio.Future[abi.Reply]:
        return self.call_raw(to, abi.encode_call(signature, *args))

    def call_raw(self, to: Address, data: bytes) -> asyncio.Future[abi.Reply]:
        return self._state("call", self._source.call, to, data)

    async def call_many(self, calls: Sequence[tuple[Address, bytes]]) -> list[abi.Reply | None]:
        """Many short calls, at little cost each. None for one that is left to `call_raw`."""
        trail_on(self.chain.id).state_blocks.add(self.block.number)
        reads, block = self.pin.reads, self.block
        keys = [("call", block, to, data) for to, data in calls]
        if new := {key: key[2:] for key in keys if key not in reads}:
            together = SharedRead.begun(lambda: self._source.call_many(list(new.values()), block))
            for key, reply in zip(new, await together.outcome(), strict=True):
                if reply is not None:
                    reads.setdefault(key, SharedRead.done(reply, together.endpoints))
        found = list(map(reads.get, keys))
        self._witnesses += (read.endpoints for read in found if read and read.answer)
        return [read.answer.result() if read and read.answer else None for read in found]

    def shared(self, read: Callable[..., Awaitable[T]], *args: Hashable) -> asyncio.Future[T]:
        """`read(reader, *args)`, once for all who ask. It may read only state, at this block."""

        async def made() -> T:
            own = Reader(self.pin, self.block)
            found = await read(own, *args)
            answered_by.get().update(*own._witnesses)
            return found

        trail_on(self.chain.id).state_blocks.add(self.block.number)
        return self._shared((read, self.block, *args), made)

    def sweep(self, tokens: tuple[Address, ...], holder: Address) -> Awaitable[list[Address]]:
        """Which of hundreds of tokens are worth asking for a balance. It is only a hint."""
        key = ("sweep", self.block, tokens, holder)
        return self._shared(key, lambda: self._source.sweep(tokens, holder, self.block))

    def hint(self, to: Address, signature: str, *args: Address | int) -> Awaitable[abi.Reply]:
        """A call that only says where to look. Most find nothing, so none is proven."""
        data = abi.encode_call(signature, *args)
        key = ("hint", self.block, to, data)
        return self._shared(key, lambda: self._source.hint(to, data, self.block))

    def simulate(self, trial: Trial) -> Awaitable[abi.Reply]:
        """A fact that rests on this must say so in its basis. Proofs keep it as a claim."""

        async def read() -> abi.Reply:
            reply = await self._source.simulate(trial, self.block)
            if isinstance(reply, Reverted):
                return Reverted(reply.data[:MAX_REPLY])
            return reply[:MAX_REPLY]

        return self._shared(("trial", trial.key(self.block)), read)

    def glance(self, *filters: LogFilter) -> Awaitable[list[Log] | None]:
        """The logs of the whole history, as hints. None unless they come at once, and are few."""
        key = ("glance", self.block, filters)
        return self._shared(key, lambda: self._source.glance(filters, self.block))

    async def uint(self, to: Address, signature: str, *args: Address | int | bytes) -> int:
        """The number that a getter returns. A contract that returns none is `not_found`."""
        typed = (Address.parse(each) if isinstance(each, str) else each for each in args)
        reply = await self.call(to := Address.parse(to), _canonical(signature), *typed)
        if (number := abi.uint(reply)) is None:
            raise await self.not_a(
                Phrase("one that has {signature}", signature=signature), to, reply
            )
        return number

    async def not_a(self, what: str, address: Address, reply: abi.Reply) -> ToolError:
        """The error for an address that does not answer as the contract it was taken for."""
        if not await self.code(address):
            message = Phrase(
                "there is no contract at {address} in block {block}",
                address=address,
                block=self.block.number,
            )
            advice = "Check the address and chain."
            return ToolError(Status.NOT_FOUND, ChainCode.NO_CONTRACT, message, advice)
        message, why = (
            Phrase(
                "the contract at {address} does not answer as {what}", address=address, what=what
            ),
            abi.revert_reason(reply),
        )
        return ToolError(
            Status.NOT_FOUND, ChainCode.WRONG_KIND, message, "Do not retry.", detail=why
        )

    async def header(self, number: int) -> Block:
        self.pin.check_reaches(number)
        trail_on(self.chain.id).headers.add(number)
        if number == self.pin.block.number:
            return self.pin.block
        return await self._shared(("block", number), lambda: self._source.block(number))

    async def fetch_headers(self, numbers: Iterable[int]) -> None:
        """Ahead of need and beside other reads, so that they cost no round of their own."""
        with self.as_hints():
            await asyncio.gather(*map(self.header, numbers), return_exceptions=True)

    def transaction(self, tx_hash: str) -> Awaitable[Transaction]:
        """A transaction of the pinned block or of one of its ancestors."""
        trail_on(self.chain.id).transactions.add(tx_hash)
        return self._shared(("transaction", tx_hash), lambda: self._transaction(tx_hash))

    async def unconfirmed(self, tx_hash: str) -> Transaction:
        """The same a round sooner, to start other reads by. It may be of another fork."""
        return await self._shared(("receipt", tx_hash), lambda: self._mined(tx_hash))

    async def _mined(self, tx_hash: str) -> Transaction:
        tx, pinned = await self._source.transaction(tx_hash), self.pin.block
        if tx.block > pinned.number:
            raise ToolError(
                Status.DENIED,
                ChainCode.BLOCK_AFTER_PIN,
                Phrase(
                    "it is in block {block}, after this task's pinned block, {pinned}",
                    block=tx.block,
                    pinned=pinned.number,
                ),
                Phrase(
                    "Start again, which pins a new block; with --block, give {block} or later.",
                    block=tx.block,
                ),
            )
        return tx

    async def _transaction(self, tx_hash: str) -> Transaction:
        tx = await self.unconfirmed(tx_hash)
        # The pin was canonical before the receipt came and after, so its block is an ancestor.
        header, _ = await asyncio.gather(
            self.header(tx.block), self._source.confirm(self.pin.block)
        )
        if header.hash != tx.block_hash:
            self.pin.reads.pop(("receipt", tx_hash), None)
            message = Phrase(
                "its receipt is from a block {block} that is not on the pinned chain",
                block=tx.block,
            )
            raise ReadError("orphaned_receipt", message, "Retry, or use another endpoint.")
        return tx

    def trace(self, tx: Transaction) -> Awaitable[list[Frame]]:
        """A fact that rests on this must say so in its basis, as for `try_call`."""
        return self._source.trace(tx)

    def try_call(self, message: Message, number: int) -> Awaitable[Halt | None]:
        self.pin.check_reaches(number)
        return self._source.try_call(message, number)

    async def inside(self, key: Key, tx_hash: str, read: Callable[[], Awaitable[Inside]]) -> Inside:
        """What `read` learns, once for each key. On proofs it is what the report claims."""
        found = self._source.inside(tx_hash) or await self._shared(("inside", tx_hash, key), read)
        self.pin.insides[tx_hash] = found
        return found

    async def scan(self, filters: Sequence[LogFilter], first: int) -> AsyncIterator[Chunk]:
        """Logs from this block down to `first`. Fold them inside `once`, to scan only once."""
        trail_on(self.chain.id).has_scanned = True
        room, emitters = LOGS_KEPT, set[object]()
        async for chunk in self._source.scan(filters, first, self.block.number, self.pin.block):
            one_each = {(log.address, log.topics[:1]): log for log in chunk.logs[room:]}
            unseen = [log for emitter, log in one_each.items() if emitter not in emitters]
            self.pin.logs |= {log[:2]: log for log in chunk.logs[:room] + unseen[:LOGS_KEPT]}
            room, emitters = max(room - len(chunk.logs), 0), emitters.union(one_each)
            yield chunk

    def keep(self, logs: Iterable[Log]) -> None:
        """Logs that facts rest on, which a proof needs however far down a scan they lie."""
        self.pin.logs |= {log[:2]: log for log in logs}

    async def logs(self, contract: Address, event: str, first: int = 0) -> list[Log]:
        """Every log of one event, from this block down to `first`. It gives all, or fails."""
        if not 0 <= first <= self.block.number:
            message = Phrase(
                "block {first} is not between 0 and {last}", first=first, last=self.block.number
            )
            raise ToolError(Status.INVALID_ARGUMENT, "reversed_range", message, "Start earlier.")
        wanted = LogFilter((Address.parse(contract),), ((abi.topic(_canonical(event)),),))
        found: list[Log] = []
        async for chunk in self.scan([wanted], first):
            found += chunk.logs
            if len(found) > MAX_LOGS_LISTED:
                message = Phrase("there are more than {most} such logs", most=MAX_LOGS_LISTED)
                raise ReadError("too_many_logs", message, "Ask for fewer blocks.")
        return found

    def as_hints(self) -> AbstractContextManager[object]:
        """What is read inside may say where to look, and no value may rest on it."""
        return Trail()

    async def once(self, key: Key, read: Callable[[], Awaitable[T]]) -> T:
        """Share a series of reads among all who ask for it. Each of them has then made them all."""

        async def recorded() -> tuple[T, Trail]:
            self.pin.searches += 1
            with Trail() as trail:
                return await read(), trail

        try:
            found, trail = await self._shared(key, recorded)
        except ToolError:  # a tool may go on from how far it got, which then has no proof
            trail_on(self.chain.id).has_scanned = True
            raise
        trail_on(self.chain.id).join(trail)
        return found

    def _state(
        self, what: str, read: Callable[..., Awaitable[T]], *args: Hashable
    ) -> asyncio.Future[T]:
        trail_on(self.chain.id).state_blocks.add(self.block.number)
        return self._shared((what, self.block, *args), lambda: read(*args, self.block))

    def _shared(self, key: Key, read: Callable[[], Awaitable[T]]) -> asyncio.Future[T]:
        """One read for all who ask for it. A failed one is made again."""
        shared = self.pin.reads.get(key)
        if shared is None or shared.has_failed:
            shared = self.pin.reads[key] = SharedRead.begun(read)
        self._witnesses.append(shared.endpoints)
        return shared.outcome()

    def provenance(self, **fields: Any) -> ChainProvenance:
        """Where this reader has read so far, with any other fields of a `ChainProvenance`."""
        return ChainProvenance(
            place=Place.of(self.chain.id, self.block),
            source=self._source.kind,
            endpoint_id="+".join(sorted(set().union(*self._witnesses))) or None,
            has_every_log=self._source.has_every_log,
            **fields,
        )


def _canonical(signature: str) -> str:
    """Any other spelling has another hash, and would silently match nothing."""
    is_plain = re.fullmatch(r"\w+\([a-z0-9,()\[\]]*\)", signature, re.A)
    if not is_plain or re.search(r"\)\(|\bu?int\b", signature):
        raise ToolDefect(
            f"spell {signature} with its full types alone, as in Transfer(address,address,uint256)"
        )
    return signature

"""Fetching the proofs of all that a task read on one chain, and holding the reads to them."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from typing import Any, TypeVar

from blockcite.evm.encoding import encode_header
from blockcite.evm.reader import Pin, Reader
from blockcite.evm.rpc import proofs
from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.source import ReadError
from blockcite.evm.values import Address, Block, Reverted
from blockcite.local.chain import LocalChain
from blockcite.local.inclusion import add_body, places_in
from blockcite.local.replay import Preimages, Replay, call_id
from blockcite.local.strict_evm import Missing
from blockcite.report.proofs import MAX_LOGS, ChainProofs, ClaimedLog, ClaimedTransaction, Place
from blockcite.report.witness import MAX_BLOCKS
from blockcite.runtime import Fact
from blockcite.runtime.errors import Contradiction

T = TypeVar("T")

MAX_LINK = 64
"""Headers this far below the pin are all included, so that its hash vouches for theirs."""
_MAX_ROUNDS = 40  # with no access lists, each round finds one more slot for each call
_STATE_READS = ("balance", "nonce", "code", "storage", "call")


class Collector:
    def __init__(self, pin: Pin, preimages: Preimages) -> None:
        self._pin, self._preimages, self._reader = pin, preimages, Reader(pin, pin.block)
        self._reads: dict[tuple[Any, ...], Any] = {
            key: read.result() for key, (read, _) in pin.reads.items() if read.done()
        }
        self._headers: set[str] = set()
        self._places: dict[str, Place] = {}
        self._diverging: set[str] = set()
        self.obstacles: dict[str, str] = {}
        """Why `state` or `history` could not be fetched, where it could not."""

    async def collect(self, cited: Sequence[Fact]) -> ChainProofs:
        pin, reads = self._pin, self._reads
        sent = [tx for key, tx in reads.items() if key[0] == "transaction"]
        bases = {fact.basis for fact in cited}
        events = {int(basis[1]) for basis in bases if basis[:1] == ("log",)}
        events |= {tx.block for tx in sent if bases & {("transaction", tx.hash), ("fee", tx.hash)}}
        blocks = sorted(events, reverse=True)[:MAX_BLOCKS]
        if len(events) > MAX_BLOCKS:
            self.obstacles["history"] = f"only the newest {MAX_BLOCKS} blocks are proven"
        earlier = {key[1].number for key in reads if key[0] in _STATE_READS}.union(blocks)
        near = min((n for n in earlier if pin.block.number - n <= MAX_LINK), default=None)
        numbers = {pin.block.number, *earlier, *(key[1] for key in reads if key[0] == "block")}
        numbers.update(() if near is None else range(near, pin.block.number))
        if isinstance(pin.source, LocalChain):
            self._preimages.update(pin.source.records)  # every proof at once; most are dropped
        await asyncio.gather(
            *(self._trying("history", self._header(number)) for number in numbers),
            *(self._trying("history", self._body(number)) for number in blocks),
            self._state(),
        )
        return ChainProofs(
            chain_id=pin.chain.id,
            headers=sorted(self._headers),
            logs=[*map(ClaimedLog.of, sorted(pin.logs.values(), reverse=True)[:MAX_LOGS])],
            transactions=[*map(ClaimedTransaction.of, sent)],
            places={h: self._places[h] for h in sorted(self._wanted(bases) & set(self._places))},
            diverging=sorted(self._diverging),
        )

    def _wanted(self, bases: Iterable[tuple[Any, ...]]) -> set[str]:
        logs = self._pin.logs
        places = [basis[1:] for basis in bases if basis[:1] == ("log",)]
        hashes = {basis[1] for basis in bases if basis[:1] in (("transaction",), ("fee",))}
        return hashes | {
            logs[block, index].tx_hash for block, index in places if (block, index) in logs
        }

    async def _trying(self, part: str, fetch: Awaitable[T]) -> T | None:
        try:
            return await fetch
        except ReadError as error:
            if error.code == "reorg":
                raise
            self.obstacles.setdefault(part, error.message)
            return None

    async def _header(self, number: int) -> None:
        block = await self._reader.header(number)
        if raw := encode_header(block):
            self._preimages.add([raw])
            self._headers.add(block.hash)

    async def _body(self, number: int) -> None:
        source = self._pin.source
        if isinstance(source, RpcSource):
            block, body = await asyncio.gather(
                self._reader.header(number), proofs.body(source, number)
            )
            add_body(self._preimages, block, *body)
        else:
            block = await self._reader.header(number)
        for tx_hash, (index, first_log) in places_in(self._preimages, block).items():
            self._places[tx_hash] = Place(block=number, index=index, first_log=first_log)

    async def _state(self) -> None:
        source = self._pin.source
        if not isinstance(source, RpcSource):
            return
        waiting = [k for k in self._reads if k[0] in _STATE_READS and encode_header(k[1])]
        wanted = await self._likely(source, waiting)
        fetched: defaultdict[tuple[Block, Address], set[int | None]] = defaultdict(set)
        for _ in range(_MAX_ROUNDS):
            new = {place: slots - fetched[place] for place, slots in wanted.items()}
            fetches = [self._fetch(source, *place, slots) for place, slots in new.items() if slots]
            if not fetches:
                return
            await asyncio.gather(*(self._trying("state", fetch) for fetch in fetches))
            for place, slots in new.items():
                fetched[place] |= slots
            misses = {key: miss for key in waiting if (miss := await self._check(key))}
            waiting = list(misses)
            for key, miss in misses.items():
                wanted[key[1], miss.address] |= {None, miss.slot}

    async def _likely(
        self, source: RpcSource, reads: list[tuple[Any, ...]]
    ) -> defaultdict[tuple[Block, Address], set[int | None]]:
        """For each account, the slots that are probably needed. None is the account itself."""
        wanted: defaultdict[tuple[Block, Address], set[int | None]] = defaultdict(set)
        for kind, at, address, *rest in reads:
            wanted[at, address] |= {None, *(rest if kind == "storage" else ())}
        calls = [key[1:] for key in reads if key[0] == "call"]
        lists = await asyncio.gather(
            *(proofs.access_list(source, to, d, at) for at, to, d in calls)
        )
        for (at, *_), touched in zip(calls, lists, strict=True):
            for address, slots in touched.items():
                wanted[at, address] |= {None, *slots}
        return wanted

    async def _fetch(
        self, source: RpcSource, at: Block, address: Address, slots: set[int | None]
    ) -> None:
        keys = [slot for slot in slots if slot is not None]
        nodes, code = await asyncio.gather(
            proofs.state_nodes(source, address, keys, at), Reader(self._pin, at).code(address)
        )
        self._preimages.add([*nodes, code])

    async def _check(self, key: tuple[Any, ...]) -> Missing | None:
        """Make a read again on the proofs. Returns what they still lack for it."""
        kind, at, *arguments = key
        try:
            proven = await getattr(Replay(self._pin.chain, self._preimages), kind)(*arguments, at)
        except ReadError as error:
            return error if isinstance(error, Missing) else None
        told = self._reads[key]
        failed = [isinstance(answer, Reverted) for answer in (told, proven)]
        if told == proven or all(failed):  # nodes do not all pass on a revert's data
            return None
        if any(failed) and (self._pin.chain.evm != "ethereum" or "slotNumber" in at.header):
            self._diverging.add(call_id(*arguments))  # Amsterdam prices opcodes anew
            return None
        read = f"{kind}({', '.join(map(_spelled, arguments))}) at block {at.number}"
        raise Contradiction(
            f"the endpoint answered {read} with {_spelled(told)}, "
            f"but its own proofs give {_spelled(proven)}"
        )


def _spelled(value: object) -> str:
    if isinstance(value, Reverted):
        return "a revert"
    return f"0x{value.hex()[:200]}" if isinstance(value, bytes) else str(value)

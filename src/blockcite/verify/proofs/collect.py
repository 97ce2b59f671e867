"""Fetching the proofs of all that a task read on one chain, and holding the reads to them."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Container, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import JsonValue, TypeAdapter

from blockcite.evm.encoding import encode_header
from blockcite.evm.provenance import Searched, on_chain
from blockcite.evm.reader import Key, Pin, Reader
from blockcite.evm.rpc import proofs
from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.values import Address, Block, Reverted, keccak
from blockcite.language import Phrase
from blockcite.local.chain import LocalChain
from blockcite.local.inclusion import (
    add_body,
    add_withdrawals,
    places_in,
    read_leaves,
    withdrawals_in,
)
from blockcite.local.replay import Preimages, Replay, call_id
from blockcite.local.strict_evm import Missing
from blockcite.report.schema.proofs import (
    MAX_LOGS,
    ChainProofs,
    ClaimedInside,
    ClaimedLog,
    ClaimedTransaction,
    ClaimedTrial,
    Place,
)
from blockcite.runtime import Fact
from blockcite.runtime.errors import Contradiction
from blockcite.runtime.provenance import Included
from blockcite.verify.proofs import ledgers
from blockcite.verify.proofs.witness import MAX_BLOCKS

T = TypeVar("T")

MAX_LINK = 64
"""Headers this far below the pin are all included, so that its hash vouches for theirs."""
_MAX_ROUNDS = 40  # with no access lists, each round finds one more slot for each call
_STATE_READS = ("balance", "nonce", "code", "storage", "call")
_TOO_LATE = (
    "the endpoint no longer gave proofs of block {number}. Try again, or use one that keeps them "
    "for longer, as geth does, and reth with --rpc.eth-proof-window"
)

Slots = defaultdict[tuple[Block, Address], set[int | None]]
"""Of each account, slots of its storage. None is the account itself."""


class Collectors:
    """One for each pin, and what they have all fetched."""

    def __init__(self) -> None:
        self.preimages = Preimages()
        self._by_pin: dict[int, Collector] = {}

    def of(self, pin: Pin) -> "Collector":
        if id(pin) not in self._by_pin:
            self._by_pin[id(pin)] = Collector(pin, self.preimages)
        return self._by_pin[id(pin)]


class Collector:
    def __init__(self, pin: Pin, preimages: Preimages) -> None:
        self._pin, self._preimages, self._reader = pin, preimages, Reader(pin, pin.block)
        self._reads: dict[tuple[Any, ...], Any] = {}
        self._taken_up: set[Key] = set()
        self._hinted: set[Key] = set()
        """The calls whose slots are among the wanted ones."""
        self._wanted_slots: Slots = defaultdict(set)
        self._fetched: Slots = defaultdict(set)
        self._gone: set[Block] = set()
        self._headers: set[str] = set()
        self._places: dict[str, Place] = {}
        self._bodies: set[int] = set()
        self._few_bodies = asyncio.Semaphore(2 * MAX_BLOCKS)
        self._diverging: set[str] = set()
        self.obstacles: dict[str, str] = {}
        """Why `state` or `history` could not be fetched, where it could not."""

    @property
    def is_too_late(self) -> bool:
        """Whether the endpoint dropped the pinned block's state or proofs before all were had."""
        reads = self._pin.reads
        return self._pin.block in self._gone or any(reads[k].has_failed for k in self._at_pin())

    def _at_pin(self) -> list[Key]:
        return [k for k in self._pin.reads if k[0] in _STATE_READS and k[1] == self._pin.block]

    async def catch_up(self) -> None:
        """Fetch and check the proofs of the state that has been read since the last time."""
        self._note_reads()
        await self._state()

    def _note_reads(self) -> None:
        reads = self._pin.reads.items()
        self._reads = {key: read.answer.result() for key, read in reads if read.answer}

    async def repeat(self, before: "Collector") -> None:
        """Read and prove at this pin what another has read at its own, asking for proofs first."""
        source, at, then = self._pin.source, self._pin.block, before._pin.block
        assert isinstance(source, RpcSource)
        self._hinted = {(kind, at, *rest) for kind, block, *rest in before._hinted if block == then}
        for (block, address), slots in before._wanted_slots.items():
            if block == then:
                self._wanted_slots[at, address] = set(slots)
        reader: Any = self._reader
        await self._fetch_wanted(source)
        reads = [
            (reader.call_raw if kind == "call" else getattr(reader, str(kind)))(*arguments)
            for kind, _, *arguments in before._at_pin()
        ]
        await asyncio.gather(*reads, return_exceptions=True)
        await self.catch_up()

    async def collect(self, cited: Sequence[Fact]) -> ChainProofs:
        searches = {s.key: s for fact in cited if (s := on_chain(fact.origin).search)}
        needs = await self._needs_of(searches.values())
        self._note_reads()
        pin, reads = self._pin, self._reads
        sent = [tx for key, tx in reads.items() if key[0] == "transaction"]
        wanted = self._wanted([fact.included for fact in cited])
        events = set(wanted.values())
        blocks = sorted(events, reverse=True)[:MAX_BLOCKS]
        if len(events) > MAX_BLOCKS:
            self.obstacles["history"] = Phrase(
                "only the newest {most} blocks are proven", most=MAX_BLOCKS
            )
        wanted, blocks = wanted | needs.transactions, list(dict.fromkeys(blocks + needs.blocks))
        earlier = {key[1].number for key in reads if key[0] in _STATE_READS}.union(blocks)
        near = min((n for n in earlier if pin.block.number - n <= MAX_LINK), default=None)
        numbers = {pin.block.number, *earlier, *(key[1] for key in reads if key[0] == "block")}
        numbers.update(() if near is None else range(near, pin.block.number))
        if isinstance(pin.source, LocalChain):
            self._preimages.update(pin.source.records)  # every proof at once; most are dropped
        await asyncio.gather(
            *(self._trying("history", self._header(number)) for number in numbers),
            *(self._trying("history", self._body(number, wanted)) for number in blocks),
            self._state(),
        )
        self._check_presence(wanted)
        return ChainProofs(
            chain_id=pin.chain.id,
            headers=sorted(self._headers),
            logs=[*map(ClaimedLog.of, sorted(pin.logs.values(), reverse=True)[:MAX_LOGS])],
            transactions=[*map(ClaimedTransaction.of, sent)],
            places={h: self._places[h] for h in sorted(wanted.keys() & self._places.keys())},
            diverging=sorted(self._diverging),
            insides={h: ClaimedInside.of(each) for h, each in pin.insides.items() if each.tellers},
            searches={key: _as_json(search.found) for key, search in searches.items()},
            trials={k[1]: ClaimedTrial.of(reply) for k, reply in reads.items() if k[0] == "trial"},
        )

    async def _needs_of(self, searches: Iterable[Searched]) -> ledgers.Needs:
        """It reads the balances around the blocks that need them, to be proven like any others."""
        needs = ledgers.Needs.of(searches, self._pin.chain)
        if needs.blocks[ledgers.MAX_BLOCKS :]:
            self.obstacles["history"] = Phrase(
                "only {most} blocks are proven", most=ledgers.MAX_BLOCKS
            )
        needs.blocks = needs.blocks[: ledgers.MAX_BLOCKS]
        kept = set(needs.blocks)

        async def read(holder: Address, number: int) -> None:
            await Reader(self._pin, await self._reader.header(number)).balance(holder)

        reads = (read(a, n - back) for a, n in needs.balances if n in kept for back in (0, 1))
        await asyncio.gather(*(self._trying("state", each) for each in reads))
        return needs

    def _wanted(self, needs: Sequence[Included]) -> dict[str, int]:
        """The transactions that facts rest on, and the block that the endpoint gave for each."""
        logs = (self._pin.logs.get(place) for need in needs for place in need.logs)
        sent = (self._reads.get(("transaction", tx)) for need in needs for tx in need.transactions)
        return {log.tx_hash: log.block for log in logs if log} | {
            tx.hash: tx.block for tx in sent if tx
        }

    def _check_presence(self, wanted: dict[str, int]) -> None:
        if self._pin.chain.evm == "other":  # Polygon has logs of transactions that no trie holds
            return
        for tx_hash, number in wanted.items():
            place = self._places.get(tx_hash)
            if number in self._bodies and not (place and place.block == number):
                message = Phrase(
                    "the endpoint put transaction {tx_hash} in block {number}, but its own "
                    "proofs show that it is not there",
                    tx_hash=tx_hash,
                    number=number,
                )
                raise Contradiction(message)

    async def _trying(self, part: str, fetch: Awaitable[T]) -> T | None:
        try:
            return await fetch
        except ReadError as error:
            if error.code == ChainCode.REORG:
                raise
            self.obstacles.setdefault(part, error.message)
            return None

    async def _header(self, number: int) -> None:
        block = await self._reader.header(number)
        if raw := encode_header(block):
            self._preimages.add([raw])
            self._headers.add(block.hash)

    async def _body(self, number: int, wanted: Container[str]) -> None:
        """Only the nodes that lead to what is wanted are kept, as a whole block takes megabytes."""
        source, nodes = self._pin.source, self._preimages
        async with self._few_bodies:
            if isinstance(source, RpcSource):
                block, (sent, receipts, withdrawals) = await asyncio.gather(
                    self._reader.header(number), proofs.body(source, number)
                )
                add_body(nodes := Preimages(), block, sent, receipts)
                add_withdrawals(nodes, withdrawals)
            else:
                block = await self._reader.header(number)
        places = {tx: place for tx, place in places_in(nodes, block).items() if tx in wanted}
        nodes.used.clear()
        for tx_hash, (index, first_log) in places.items():
            self._places[tx_hash] = Place(block=number, index=index, first_log=first_log)
            read_leaves(nodes, block, index)
        with suppress(ReadError):
            withdrawals_in(nodes, block)
        self._preimages.update({key: nodes[key] for key in list(nodes.used)})
        self._bodies.add(number)

    async def _state(self) -> None:
        source = self._pin.source
        if not isinstance(source, RpcSource):
            return
        new = [k for k in self._reads if k[0] in _STATE_READS and k not in self._taken_up]
        self._taken_up.update(new)
        known = {block for block in {key[1] for key in new} if encode_header(block)}
        waiting = [key for key in new if key[1] in known]
        await self._want_likely(source, waiting)
        await self._fetch_wanted(source)
        for _ in range(_MAX_ROUNDS):
            misses = {key: miss for key in waiting if (miss := await self._check(source, key))}
            waiting = list(misses)
            for key, miss in misses.items():
                self._wanted_slots[key[1], miss.address] |= {None, miss.slot}
            if not await self._fetch_wanted(source):
                return

    async def _want_likely(self, source: RpcSource, reads: list[tuple[Any, ...]]) -> None:
        """Note the slots that these reads probably need."""
        for kind, at, address, *rest in reads:
            self._wanted_slots[at, address] |= {None, *(rest if kind == "storage" else ())}
        calls = [key for key in reads if key[0] == "call" and key not in self._hinted]
        self._hinted.update(calls)
        lists = await asyncio.gather(
            *(proofs.access_list(source, to, data, at) for _, at, to, data in calls)
        )
        for (_, at, *_), touched in zip(calls, lists, strict=True):
            for address, slots in touched.items():
                self._wanted_slots[at, address] |= {None, *slots}

    async def _fetch_wanted(self, source: RpcSource) -> bool:
        """Returns whether there was anything to fetch."""
        fetches = []
        for (at, address), slots in self._wanted_slots.items():
            if at not in self._gone and (new := slots - self._fetched[at, address]):
                self._fetched[at, address] |= new
                fetches.append(self._fetch(source, at, address, new))
        fetched = await asyncio.gather(*fetches)
        # Code is kept for as long as state is, so it can wait until the proofs are in.
        codes = (Reader(self._pin, at).code(address) for at, address in filter(None, fetched))
        found = await asyncio.gather(*(self._trying("state", code) for code in codes))
        self._preimages.add([code for code in found if code is not None])
        return bool(fetches)

    async def _fetch(
        self, source: RpcSource, at: Block, address: Address, slots: set[int | None]
    ) -> tuple[Block, Address] | None:
        keys = [slot for slot in slots if slot is not None]
        try:
            self._preimages.add(await proofs.state_nodes(source, address, keys, at))
        except ReadError as error:
            if error.code == ChainCode.REORG:
                raise
            if error.code == ChainCode.PRUNED:
                self._gone.add(at)
                self.obstacles["state"] = Phrase(_TOO_LATE, number=at.number)
            self.obstacles.setdefault("state", error.message)
            return None
        return at, address

    async def _check(self, source: RpcSource, key: tuple[Any, ...]) -> Missing | None:
        """Make a read again on the proofs. Returns what they still lack for it."""
        kind, at, *arguments = key
        told = self._reads[key]
        if kind == "code":  # false code is in no proof, but the true code's hash is
            kind, told = "code_hash", keccak(told)
        try:
            proven = await getattr(Replay(self._pin.chain, self._preimages), kind)(*arguments, at)
        except ReadError as error:
            return error if isinstance(error, Missing) else None
        if _agree(told, proven):
            return None
        if kind == "call" and await self._is_excused(source, key, proven):
            self._diverging.add(call_id(*arguments))
            return None
        read = Phrase(
            "{kind}({arguments}) at block {block}",
            kind=kind,
            arguments=", ".join(map(_spelled, arguments)),
            block=at.number,
        )
        message = Phrase(
            "the endpoint answered {read} with {told}, but its own proofs give {proven}",
            read=read,
            told=_spelled(told),
            proven=_spelled(proven),
        )
        raise Contradiction(message)

    async def _is_excused(self, source: RpcSource, key: tuple[Any, ...], proven: object) -> bool:
        """Whether an honest node could have given the answer that the proofs do not."""
        (_, at, to, data), told = key, self._reads[key]
        # Only these headers are of forks that price opcodes as Prague does.
        has_our_gas = "requestsHash" in at.header and "slotNumber" not in at.header
        one_failed = isinstance(told, Reverted) or isinstance(proven, Reverted)
        if one_failed and not (has_our_gas and self._pin.chain.evm == "ethereum"):
            return True
        if isinstance(told, Reverted) and told.data and told.data == proven:
            return True  # it returned, without reverting, what reads as a revert
        # Many calls at once may go through a multicall, which a contract can tell.
        if not any(node.endpoint.multicall.has_answered for node in source.nodes):
            return False
        return _agree(await self._trying("state", proofs.plain_call(source, to, data, at)), proven)


def _as_json(found: Any) -> JsonValue:
    claim: JsonValue = TypeAdapter(type(found)).dump_python(found, mode="json")
    return claim


def _agree(told: object, proven: object) -> bool:
    """Nodes do not all pass on a revert's data."""
    return told == proven or (isinstance(told, Reverted) and isinstance(proven, Reverted))


def _spelled(value: object) -> str:
    if isinstance(value, Reverted):
        return "a revert"
    return f"0x{value.hex()[:200]}" if isinstance(value, bytes) else str(value)

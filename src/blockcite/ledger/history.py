"""One scan of an address's token logs, folded as it arrives so that memory stays flat."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from blockcite.evm.abi.events import APPROVAL, DEPOSIT, TRANSFER, WITHDRAWAL, Event, decode_event
from blockcite.evm.bulk import collector_paused
from blockcite.evm.chains import Chain
from blockcite.evm.reader import Key, Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.values import Address, Coverage, Log, LogFilter

MAX_KEPT = 10_000
"""Transfers kept for paging and for counterparties. Counts and totals cover them all."""


@dataclass(slots=True)
class Flow:
    count: int = 0
    received: int = 0
    sent: int = 0

    def add(self, other: "Flow") -> None:
        self.count += other.count
        self.received += other.received
        self.sent += other.sent


@dataclass
class History:
    address: Address
    first: int
    covered: Coverage
    stopped_by: ReadError | None = None
    erc20: defaultdict[Address, Flow] = field(default_factory=lambda: defaultdict(Flow))
    recent: list[Event] = field(default_factory=list)
    """The newest ERC-20 transfers, newest first."""
    native: Flow = field(default_factory=Flow)
    wraps: Flow = field(default_factory=Flow)
    collections: set[Address] = field(default_factory=set)
    approvals: dict[tuple[Address, bytes], None] = field(default_factory=dict)
    """(token, spender), most recently approved first."""

    @property
    def complete(self) -> bool:
        return self.covered.from_block == self.first and self.covered.only_tokens is None

    def extend(self, older: "History") -> None:
        """Add a scan that ends just below where this one begins."""
        self.covered = replace(self.covered, from_block=older.covered.from_block)
        self.stopped_by = older.stopped_by
        for token, flow in older.erc20.items():
            self.erc20[token].add(flow)
        self.native.add(older.native)
        self.wraps.add(older.wraps)
        self.recent = (self.recent + older.recent)[:MAX_KEPT]
        self.collections |= older.collections
        self.approvals |= older.approvals

    @collector_paused()
    def add(self, logs: list[Log], chain: Chain) -> None:
        me = self.address.raw
        for log in logs:
            event = decode_event(log, chain)
            if event is None:
                continue
            kind, sender, recipient, amount, _ = event
            if kind == "erc20":
                flow = self.erc20[log.address]
                if len(self.recent) < MAX_KEPT:
                    self.recent.append(event)
            elif kind == "erc721":
                self.collections.add(log.address)
                continue
            elif kind == "approval":
                self.approvals.setdefault((log.address, recipient))
                continue
            elif kind == "unindexed":
                continue
            else:
                flow = self.native if kind == "native" else self.wraps
            flow.count += 1
            if recipient == me:
                flow.received += amount
            if sender == me:
                flow.sent += amount


async def read_history(
    reader: Reader,
    address: Address,
    token: Address | None,
    first: int,
    *,
    progress: Callable[[str], None],
) -> History:
    """Scan from the reader's block down to `first`, or only as much as is in its reach."""
    last, like = reader.block.number, reader.reach
    floor = min(max(first, like.from_block), last) if like else first
    chain = reader.chain
    if token and token == chain.native_alias:  # asked for as a token, so it is counted as one
        chain = chain.replace(native_alias=None)

    async def scan(only: tuple[Address, ...] | None, floor: int = floor) -> History:
        emitters = (token,) if token else only or ()
        filters = [
            LogFilter(emitters, ((TRANSFER,), (), (address.word,))),
            LogFilter(emitters, ((TRANSFER, APPROVAL, DEPOSIT, WITHDRAWAL), (address.word,))),
        ]
        history = History(address, first, Coverage(last + 1, last, only))
        shown = None
        try:
            async for chunk in reader.scan(filters, floor):
                history.add(chunk.logs, chain)
                history.covered = Coverage(chunk.first, last, only)
                done = 100 * (last - chunk.first + 1) // (last - floor + 1)
                if chunk.first > floor and done != shown:
                    progress(f"scanning logs of {address}: at block {chunk.first}, {done}%")
                shown = done
        except ReadError as error:
            if history.covered.from_block > last or error.code == ChainCode.REORG:
                raise
            history.stopped_by = error
        return history

    async def scan_what_can_be() -> History:
        if older := _at_earlier_pin(reader, ("history", address, token, first)):
            only, top = older.covered.only_tokens, older.covered.to_block
            history = await scan(tuple(map(Address.parse, only)) if only else None, top + 1)
            if history.covered.from_block == top + 1:
                history.extend(older)
            return history
        if like and like.only_tokens:
            return await scan(tuple(map(Address.parse, like.only_tokens)))
        try:
            return await scan(None)
        except ReadError as error:
            known = tuple(sorted(reader.chain.symbols))
            if (
                token
                or not known
                or error.code not in (ChainCode.ADDRESS_REQUIRED, ChainCode.REFUSED)
            ):
                raise
            return await scan(known)

    return await reader.once(("history", address, token, first, last, like), scan_what_can_be)


def _at_earlier_pin(reader: Reader, key: Key) -> History | None:
    earlier = reader.pin.earlier
    if earlier is None or reader.reach or reader.block != reader.pin.block:
        return None
    read = earlier.reads.get((*key, earlier.block.number, None))
    history: History | None = read.answer.result()[0] if read and read.answer else None
    return history

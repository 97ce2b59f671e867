"""One scan of an address's token logs, folded as it arrives so that memory stays flat."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from blockcite.evm.abi.events import (
    APPROVAL,
    APPROVAL_FOR_ALL,
    DEPOSIT,
    TRANSFER,
    WITHDRAWAL,
    decode_event,
)
from blockcite.evm.bulk import collector_paused
from blockcite.evm.chains import Chain
from blockcite.evm.protocols import permit2
from blockcite.evm.reader import Key, Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.values import Address, Coverage, Log, LogFilter
from blockcite.language import Phrase
from blockcite.ledger.movement import Movement
from blockcite.ledger.spans import Span, gaps, merged
from blockcite.ledger.token_events import ITEM_TOPICS, items_in

MAX_KEPT = 10_000
"""Transfers kept for paging and for counterparties. Counts and totals cover them all."""
_ITEMS_OF_A_LOG = 1000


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
    wanted: Span
    only_tokens: tuple[Address, ...] | None = None
    """Set where the endpoint would not scan every token, and these were scanned."""
    scanned: list[Span] = field(default_factory=list)
    """The parts of `wanted` that the scan has been through."""
    stopped_by: ReadError | None = None
    erc20: defaultdict[Address, Flow] = field(default_factory=lambda: defaultdict(Flow))
    recent: list[Movement] = field(default_factory=list)
    """The newest ERC-20 transfers, newest first."""
    recent_wraps: list[Movement] = field(default_factory=list)
    native: Flow = field(default_factory=Flow)
    wraps: Flow = field(default_factory=Flow)
    collections: set[Address] = field(default_factory=set)
    approvals: dict[tuple[Address, bytes], Log] = field(default_factory=dict)
    """By token and spender, a log that tells of it. These four have the newest first."""
    operators: dict[tuple[Address, bytes], Log] = field(default_factory=dict)
    """By collection and operator."""
    permits: dict[tuple[Address, Address], Log] = field(default_factory=dict)
    """Inside Permit2, by token and spender."""
    items: dict[tuple[Address, int], Log] = field(default_factory=dict)
    """Of ERC-1155, by collection and id."""

    @property
    def address(self) -> Address:
        assert self.wanted.address
        return self.wanted.address

    @property
    def gaps(self) -> list[Span]:
        """What was not scanned. A scan goes down from the newest block, so there is one at most."""
        return gaps(self.wanted, self.scanned)

    @property
    def complete(self) -> bool:
        return not self.gaps and self.only_tokens is None

    @property
    def covered(self) -> Coverage:
        """As a result states it. With nothing scanned, it begins after its end."""
        last = self.wanted.to_block
        first = self.scanned[-1].from_block if self.scanned else last + 1
        return Coverage(first, last, self.only_tokens)

    def extend(self, older: "History") -> None:
        """Add a scan that ends just below where this one begins."""
        self.scanned = merged([*older.scanned, *self.scanned])
        self.stopped_by = older.stopped_by
        for token, flow in older.erc20.items():
            self.erc20[token].add(flow)
        self.native.add(older.native)
        self.wraps.add(older.wraps)
        self.recent = (self.recent + older.recent)[:MAX_KEPT]
        self.recent_wraps = (self.recent_wraps + older.recent_wraps)[:MAX_KEPT]
        self.collections |= older.collections
        self.approvals |= older.approvals
        self.operators |= older.operators
        self.permits |= older.permits
        self.items |= older.items

    @collector_paused()
    def add(self, logs: list[Log], chain: Chain) -> None:
        me = self.address.raw
        for log in logs:
            event = decode_event(log, chain)
            if event is None:
                self._add_other(log)
                continue
            kind, sender, recipient, amount, _ = event
            if kind == "erc20":
                flow = self.erc20[log.address]
                if len(self.recent) < MAX_KEPT:
                    self.recent.append(Movement.logged(event))
            elif kind == "erc721":
                self.collections.add(log.address)
                continue
            elif kind in ("approval", "operator"):
                granted = self.approvals if kind == "approval" else self.operators
                granted.setdefault((log.address, recipient), log)
                continue
            elif kind == "unindexed":
                continue
            elif kind == "native":
                flow = self.native
            else:
                flow = self.wraps
                if len(self.recent_wraps) < MAX_KEPT:
                    self.recent_wraps.append(Movement.logged(event))
            flow.count += 1
            if recipient == me:
                flow.received += amount
            if sender == me:
                flow.sent += amount

    def _add_other(self, log: Log) -> None:
        if log.address in permit2.PERMIT2 and (permit := permit2.approval_in(log)):
            self.permits.setdefault((permit.token, permit.spender), log)
        elif log.topics[0] in ITEM_TOPICS and len(self.items) < MAX_KEPT:
            for item, _ in items_in(log)[:_ITEMS_OF_A_LOG]:
                self.items.setdefault((log.address, item), log)


def filters_for(
    addresses: Sequence[Address], emitters: tuple[Address, ...] = (), *, of_all_assets: bool
) -> list[LogFilter]:
    """`of_all_assets` adds NFT operators, Permit2 and ERC-1155, which takes a third request."""
    words, own = tuple(each.word for each in addresses), (TRANSFER, APPROVAL, DEPOSIT, WITHDRAWAL)
    received = LogFilter(emitters, ((TRANSFER,), (), words))
    if emitters or not of_all_assets:
        return [received, LogFilter(emitters, (own, words))]
    granted = LogFilter((), ((*own, APPROVAL_FOR_ALL, *permit2.GRANTS), words))
    return [received, granted, LogFilter((), (ITEM_TOPICS, (), (), words))]


async def read_history(
    reader: Reader,
    address: Address,
    token: Address | None,
    first: int,
    *,
    progress: Callable[[str], None],
    of_all_assets: bool = False,
) -> History:
    """Scan from the reader's block down to `first`, or only as much as is in its reach."""
    last, like = reader.block.number, reader.reach
    floor = min(max(first, like.from_block), last) if like else first
    wanted = Span(address=address, token=token, from_block=first, to_block=last)
    chain, key = reader.chain, ("history", address, token, first, of_all_assets)
    if token and token == chain.native_alias:  # asked for as a token, so it is counted as one
        chain = chain.replace(native_alias=None)

    async def scan(only: tuple[Address, ...] | None, floor: int = floor) -> History:
        emitters = (token,) if token else only or ()
        filters = filters_for([address], emitters, of_all_assets=of_all_assets)
        history = History(wanted, only)
        shown = None
        try:
            async for chunk in reader.scan(filters, floor):
                history.add(chunk.logs, chain)
                history.scanned = [wanted.over(chunk.first, last)]
                done = 100 * (last - chunk.first + 1) // (last - floor + 1)
                if chunk.first > floor and done != shown:
                    message = Phrase(
                        "scanning logs of {address}: at block {block}, {done}%",
                        address=address,
                        block=chunk.first,
                        done=done,
                    )
                    progress(message)
                shown = done
        except ReadError as error:
            if not history.scanned or error.code == ChainCode.REORG:
                raise
            history.stopped_by = error
        return history

    async def scan_what_can_be() -> History:
        if older := _at_earlier_pin(reader, key):
            top = older.wanted.to_block
            history = await scan(older.only_tokens, top + 1)
            if all(gap.to_block <= top for gap in history.gaps):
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

    return await reader.once((*key, last, like), scan_what_can_be)


def _at_earlier_pin(reader: Reader, key: Key) -> History | None:
    earlier = reader.pin.earlier
    if earlier is None or reader.reach or reader.block != reader.pin.block:
        return None
    read = earlier.reads.get((*key, earlier.block.number, None))
    history: History | None = read.answer.result()[0] if read and read.answer else None
    return history

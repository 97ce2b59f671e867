"""Finding every block in which a holder's coin moved, with no index and no trace.

The balance and the nonce are each predicted from the movements known. A range in which the chain
disagrees is split until it is one block, and that block is read. The newest ranges go first, so
that a search that is stopped has finished the end of its period.
"""

import asyncio
from collections.abc import Iterable, Sequence
from itertools import groupby

from blockcite.evm.abi.bytecode import delegate_of
from blockcite.evm.contents import Contents, Lead
from blockcite.evm.reader import Pin
from blockcite.evm.source import ReadError
from blockcite.evm.values import Address
from blockcite.ledger.gauge import ROUND, Drift, Gauge, cuts
from blockcite.ledger.means import Means, TooBusy
from blockcite.ledger.movement import Kind
from blockcite.ledger.of_block import BlockRead, BlockReader
from blockcite.ledger.stored import Held

_BLOCKS_AT_ONCE = 300
_CALLS_A_LEAD = 3
"""Its block, a receipt, and for some of them two balances."""


class CoinSearch:
    def __init__(self, pin: Pin, holder: Address, first: int, last: int, means: Means) -> None:
        """`first` is above zero: its opening balance is that after the block before."""
        self.holder, self.first, self.last, self._means = holder, first, last, means
        self._source = source = pin.source
        self.reader = BlockReader(
            pin, holder, may_run_code=True, uses_operations=means.uses_operations
        )
        self.balance = Gauge(self._balance_after)
        self.nonce = Gauge(lambda number: source.nonce_after(holder, number))
        self.counts_nonce = True
        """A contract's nonce counts what it creates, and says nothing of its coin."""
        self.has_other_steps = False
        """Whether something other than its own transactions stepped its nonce."""
        self.blocks: dict[int, BlockRead] = {}
        self._hashes: dict[int, set[str]] = {}
        self._waiting: set[int] = set()
        self._count = 0

    async def _balance_after(self, number: int) -> int:
        return await self._source.balance_after(self.holder, None, number) or 0

    async def read_the_ends(self) -> None:
        ends = self.first - 1, self.last
        codes, *_ = await asyncio.gather(
            asyncio.gather(*(self._source.code_after(self.holder, end) for end in ends)),
            self.balance.sample(ends),
            self.nonce.sample(ends),
        )
        before, after = (self.nonce.readings[end] for end in ends)
        self.counts_nonce = not any(code and not delegate_of(code) for code in codes)
        self.reader.may_run_code = any(codes) or not after
        self._check_count(more=after - before if self.counts_nonce else 0)

    def take_stored(self, held: Held) -> None:
        for number, group in groupby(held.movements, key=lambda movement: movement.block):
            movements = list(group)
            sent = [m.tx_hash for m in movements if m.kind is Kind.FEE and m.tx_hash]
            self._enter(number, BlockRead(movements, sent, held.times[number]))

    def follow(self, leads: Iterable[Lead]) -> None:
        for number, tx_hash in leads:
            if number <= self.last:
                self._hashes.setdefault(number, set()).update(filter(None, [tx_hash]))
                self._waiting.add(number)
        self._source.expect(len(self._waiting) * _CALLS_A_LEAD)

    @property
    def is_done(self) -> bool:
        return not (self._waiting or self.balance.drifts() or self._nonce_drifts())

    async def step(self) -> None:
        """One round of reads."""
        if self._waiting:
            return await self._read(sorted(self._waiting, reverse=True)[:_BLOCKS_AT_ONCE])
        gauge = self.balance if self.balance.drifts() else self.nonce
        drifts = gauge.drifts()
        self._check_count(more=len(drifts))
        found = [drift.last for drift in drifts if drift.is_one_block]
        wide = [drift for drift in drifts if not drift.is_one_block]
        if wide and len(found) < ROUND:
            return await gauge.sample(cuts(wide))
        await self._read(found := found[:_BLOCKS_AT_ONCE])
        if gauge is self.nonce:  # no transaction in those blocks explains what is left
            for drift in (drift for drift in gauge.drifts() if drift.last in found):
                self.has_other_steps = True
                gauge.expect(drift.last, len(self.blocks[drift.last].sent) + drift.amount)
        return None

    @property
    def searched_from(self) -> int:
        """From this block on, the balance is explained and no lead is waiting."""
        open_ = [*self._waiting, *(drift.last for drift in self.balance.drifts()[:1])]
        return max(max(open_, default=0) + 1, self.first)

    async def settled_from(self) -> int:
        """The same for the nonce too, which takes one more read."""
        number = self.searched_from
        if self.counts_nonce:
            await self.nonce.sample([number - 1])
        return max([number, *(drift.last + 1 for drift in self._nonce_drifts()[:1])])

    def _nonce_drifts(self) -> list[Drift]:
        return self.nonce.drifts() if self.counts_nonce else []

    async def _read(self, numbers: Sequence[int]) -> None:
        looks = (self.reader.look(number, self._hashes.get(number, ())) for number in numbers)
        blocks = []
        for number, found in zip(
            numbers, await asyncio.gather(*looks, return_exceptions=True), strict=True
        ):
            if not isinstance(found, BaseException):
                blocks.append(found)
            elif number >= self.first or self._means.is_a_check or not isinstance(found, ReadError):
                raise found
        doubted = [each.header.number for each in blocks if not self.reader.speaks_for_itself(each)]
        await self.balance.sample(n - back for n in doubted if n >= self.first for back in (0, 1))
        for block, read in zip(
            blocks, await asyncio.gather(*map(self._read_one, blocks)), strict=True
        ):
            self._enter(block.header.number, read)
        self._waiting.difference_update(numbers)
        self._check_count()

    async def _read_one(self, block: Contents) -> BlockRead:
        """A block whose balances are not known is listed as it shows."""
        number, means = block.header.number, self._means
        change = self.balance.change_in(number)
        uses_traces = means.uses_traces and number not in means.untraced
        return await self.reader.read(block, change, uses_traces=uses_traces)

    def _enter(self, number: int, read: BlockRead) -> None:
        before = self.blocks.get(number)
        self._count += len(read.movements) - (len(before.movements) if before else 0)
        self.blocks[number] = read
        self.balance.expect(number, sum(each.change_for(self.holder) for each in read.movements))
        if before is None or len(before.sent) != len(read.sent):
            self.nonce.expect(number, len(read.sent))

    def _check_count(self, more: int = 0) -> None:
        """Each step of the nonce, and each range that does not add up, is at least one `more`."""
        if self._count + more > self._means.most:
            raise TooBusy(self.holder, self._means.most)

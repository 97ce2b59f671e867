"""Holding a token's logs to its balances: finding logs that a scan missed, and logs that lie.

Any contract can log anything and answer anything, so the search gives up on a token after a few
blocks that nothing explains, and on all of them after a fixed number of reads.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress

from blockcite.evm.abi.events import APPROVAL, TRANSFER
from blockcite.evm.reader import Pin
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.ledger.gauge import ROUND, Drift, Gauge, cuts
from blockcite.ledger.means import Progress
from blockcite.ledger.movement import Movement
from blockcite.ledger.of_transaction import token_movements_of

MOST_READS = 6000
"""For splitting ranges, over all tokens."""
MOST_UNEXPLAINED = 8
"""Blocks of one token."""
_NARROW = 4
"""The ranges that are split at once, until a block has been found and explained."""


async def is_unmoved(pin: Pin, holder: Address, movement: Movement) -> bool:
    """Whether the movement's block left that holder's balance of its asset as it was."""
    blocks = movement.block - 1, movement.block
    before, after = await asyncio.gather(
        *(pin.source.balance_after(holder, movement.token, n) for n in blocks)
    )
    return (before or 0) == (after or 0)


class TokenSearch:
    def __init__(
        self, pin: Pin, holder: Address, token: Address, logged: Iterable[Movement]
    ) -> None:
        self.token, self._pin, self._holder = token, pin, holder
        self.gauge = Gauge(self._balance_after)
        self.by_block: defaultdict[int, list[Movement]] = defaultdict(list)
        self.forged: set[Movement] = set()
        self._read: set[int] = set()
        self._explained = 0
        for movement in logged:
            self.by_block[movement.block].append(movement)
        for number in self.by_block:
            self._expect(number)

    async def _balance_after(self, number: int) -> int:
        return await self._pin.source.balance_after(self._holder, self.token, number) or 0

    async def start(self, first: int, last: int) -> None:
        """An unlisted token is checked at every block with a log, as forgeries could cancel out."""
        is_listed = self.token in self._pin.chain.symbols or self.token == self._pin.chain.wrapped
        moved = (n for n, logged in self.by_block.items() if any(each.amount for each in logged))
        around = () if is_listed else (n - back for n in moved for back in (0, 1))
        await self.gauge.sample([first - 1, last, *around])
        await self.examine()

    @property
    def _has_given_up(self) -> bool:
        return len(self._read) - self._explained >= MOST_UNEXPLAINED

    def next_cuts(self, room: int) -> list[int]:
        """The narrowest ranges first, which are the nearest to showing whether it is any use."""
        wide = [drift for drift in self.gauge.drifts() if not drift.is_one_block]
        wide.sort(key=lambda drift: drift.last - drift.first)
        return [] if self._has_given_up else cuts(wide if self._explained else wide[:_NARROW], room)

    async def examine(self) -> None:
        """Each single block that does not add up: it has a forged log, or lacks a log."""
        new = [d for d in self.gauge.drifts() if d.is_one_block and d.last not in self._read]
        await asyncio.gather(*map(self._drop_forged, new))
        left = [drift.last for drift in self.gauge.drifts() if drift in new]
        while left and not self._has_given_up:
            batch, left = left[:MOST_UNEXPLAINED], left[MOST_UNEXPLAINED:]
            await asyncio.gather(*map(self._read_receipts, batch))

    async def _drop_forged(self, drift: Drift) -> None:
        logged = self.by_block.get(drift.last, [])
        lone = [each for each in logged if each.change_for(self._holder) == -drift.amount]
        if len({each.counterparty(self._holder) for each in lone}) > 1:
            kept = await asyncio.gather(*map(self._left_the_other_unmoved, lone))
            lone = list(compress(lone, kept))
        has_moved = bool(self.gauge.change_in(drift.last))
        is_clear = len({each.counterparty(self._holder) for each in lone}) == 1
        suspects = (lone[-1:] if is_clear else []) or (
            [] if has_moved else [each for each in logged if each.amount]
        )
        if suspects and not await self._logs_more(suspects):
            self.forged.update(suspects)
            self._expect(drift.last)

    async def _left_the_other_unmoved(self, movement: Movement) -> bool:
        other = movement.counterparty(self._holder) or self._holder
        return await is_unmoved(self._pin, other, movement)

    async def _logs_more(self, suspects: Sequence[Movement]) -> bool:
        """Whether it names the holder in a log of its own kind, such as a wrapper's Deposit.

        That may be a real movement, which a real transfer then undid.
        """
        hashes = {each.tx_hash for each in suspects}
        found = await self._pin.source.contents(
            suspects[0].block, lambda tx: tx.hash in hashes or self._holder in (tx.sender, tx.to)
        )
        return any(
            self._holder.word in log.topics and log.topics[0] not in (TRANSFER, APPROVAL)
            for tx in found.transactions
            for log in tx.logs
            if log.address == self.token
        )

    async def _read_receipts(self, number: int) -> None:
        contents = await self._pin.source.contents(number, lambda entry: True)
        self._read.add(number)
        moved = token_movements_of(self._holder, contents.transactions, self._pin.chain)
        self.by_block[number] = [each for each in moved if each.token == self.token]
        self._expect(number)
        self._explained += all(drift.last != number for drift in self.gauge.drifts())

    def _expect(self, number: int) -> None:
        real = (each for each in self.by_block[number] if each not in self.forged)
        self.gauge.expect(number, sum(each.change_for(self._holder) for each in real))


async def search_tokens(
    searches: Sequence[TokenSearch], first: int, last: int, progress: Progress
) -> None:
    """Earlier tokens get the reads first. The outcome does not depend on timing."""
    await asyncio.gather(*(search.start(first, last) for search in searches))
    spent = 0
    while spent < MOST_READS:
        room, round_ = ROUND, dict[TokenSearch, list[int]]()
        for search in searches:
            if room > 0 and (blocks := search.next_cuts(room)):
                round_[search], room = blocks, room - len(blocks)
        if not round_:
            return
        await asyncio.gather(*(search.gauge.sample(blocks) for search, blocks in round_.items()))
        await asyncio.gather(*(search.examine() for search in round_))
        if (spent + ROUND - room) // 1000 > spent // 1000:
            progress(Phrase("looking for where {count} tokens do not add up", count=len(round_)))
        spent += ROUND - room

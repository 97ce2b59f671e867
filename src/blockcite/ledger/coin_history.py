"""A holder's coin over a period: from the store as far as it goes, and then by a search."""

import asyncio
import time
from dataclasses import dataclass

from blockcite.evm.contents import Lead
from blockcite.evm.reader import Pin
from blockcite.evm.source import ChainCode, ReadError
from blockcite.language import Phrase
from blockcite.ledger.coin_search import CoinSearch
from blockcite.ledger.leads import listed_leads, logged_leads
from blockcite.ledger.means import Means, Progress
from blockcite.ledger.movement import Movement
from blockcite.ledger.old_state import STATE_GONE, oldest_state, state_is_gone
from blockcite.ledger.spans import Span, gaps
from blockcite.ledger.store import Book
from blockcite.ledger.stored import Held, keep_coin, stored_coin
from blockcite.ledger.stores import open_store
from blockcite.runtime import ToolError

_SAVE_SECONDS = 5.0
_TELL_SECONDS = 1.0
_WORTH_KEEPING = 32
"""Reads. A shorter search is made again sooner than it is stored."""


@dataclass(frozen=True)
class CoinHistory:
    first: int
    """From this block on, the movements add up to the balance."""
    stopped_by: ToolError | None
    """Why that is later than was asked."""
    movements: list[Movement]
    """Oldest first. Those before `first` are only the ones that a lead pointed to."""
    times: dict[int, int]
    sent: dict[str, int]
    """The holder's own transactions from `first` on, with their blocks."""
    had_leads: bool
    lacks_traces: bool


async def read_coin(pin: Pin, wanted: Span, means: Means, progress: Progress) -> CoinHistory:
    """Raises `ToolError` unless at least the last block could be reconciled.

    It reads blocks by their numbers, so whoever uses the result must confirm the pin afterwards.
    """
    assert wanted.address
    holder, last = wanted.address, wanted.to_block
    asked = max(wanted.from_block, means.oldest, 1)  # the first block of all has no transaction
    search, gone = CoinSearch(pin, holder, asked, last, means), None
    try:
        await search.read_the_ends()
    except ReadError as error:
        if error.code not in STATE_GONE:
            raise
        gone = state_is_gone(opening := await oldest_state(pin, holder, asked - 1))
        if opening >= last or means.is_a_check:
            raise gone from None
        search = CoinSearch(pin, holder, opening + 1, last, means)
        await search.read_the_ends()
    return await _Run(pin, wanted, means, progress, search).history(gone)


class _Run:
    def __init__(
        self, pin: Pin, wanted: Span, means: Means, progress: Progress, search: CoinSearch
    ) -> None:
        self._pin, self._wanted, self._means, self._progress = pin, wanted, means, progress
        self._search, self._holder = search, search.holder
        self._home = None if means.is_a_check else means.home
        self._had_leads = False
        self._saved_at = self._told_at = time.monotonic()

    async def history(self, stopped_by: ToolError | None) -> CoinHistory:
        search = self._search
        await self._take_what_is_known()
        try:
            await self._finish()
            if search.has_other_steps and not search.reader.may_run_code:
                # It delegated for a while, so moves that cancel may hide in what was not traced.
                search.reader.may_run_code = True
                search.follow(map(Lead, search.blocks))
                await self._finish()
        except ReadError as error:
            if error.code == ChainCode.REORG or self._means.is_a_check:
                raise
            if await search.settled_from() > search.last:
                raise
            stopped_by = error
        first = search.first if search.is_done else await search.settled_from()
        await self._save(first)
        reads = sorted(item for item in search.blocks.items() if search.is_done or item[0] >= first)
        return CoinHistory(
            first=first,
            stopped_by=stopped_by,
            movements=[movement for _, read in reads for movement in read.movements],
            times={number: read.time for number, read in reads if read.movements},
            sent={tx: number for number, read in reads if number >= first for tx in read.sent},
            had_leads=self._had_leads,
            lacks_traces=search.reader.lacks_traces,
        )

    async def _take_what_is_known(self) -> None:
        search, means, pin, wanted = self._search, self._means, self._pin, self._wanted
        search.follow(lead for lead in means.leads if lead.block >= wanted.from_block)
        if search.first > search.last:
            return
        held = Held([], [], {})
        if self._home:
            held = await stored_coin(self._home, pin, wanted.over(search.first, search.last))
            search.take_stored(held)
            await self._trace_again(held)
        # A check lists no more from before the period than its report does.
        start = search.first if means.is_a_check else max(wanted.from_block, 1)
        # What code moved can cancel out, so better leads may add to blocks that were stored.
        settled = [] if search.reader.may_run_code else held.spans
        if not (missing := gaps(wanted.over(start, search.last), settled)):
            return
        span = wanted.over(missing[0].from_block, missing[-1].to_block)
        listed, logged = await asyncio.gather(
            listed_leads(pin, span, means, self._progress),
            logged_leads(pin, span, search.reader.may_run_code, means.most),
        )
        self._had_leads |= bool(listed)
        known = {(each.block, each.tx_hash) for each in held.movements}
        leads = [
            lead
            for lead in (*listed, *logged)
            if lead not in known
            if any(gap.holds_block(lead.block) for gap in missing)
        ]
        # Leads are anyone's word, so too many of them end nothing: the search is as good without.
        search.follow(leads if len({lead.block for lead in leads}) <= 2 * means.most else ())

    async def _trace_again(self, held: Held) -> None:
        """The endpoint may have traces that an earlier one lacked. One block shows if it does."""
        self._had_leads |= bool(held.movements)
        unseen = [m.block for m in held.movements if m.is_unseen]
        if unseen and self._means.uses_traces:
            self._search.follow([Lead(unseen[-1])])
            await self._search.step()
            if not any(m.is_unseen for m in self._search.blocks[unseen[-1]].movements):
                self._search.follow(map(Lead, unseen[:-1]))

    async def _finish(self) -> None:
        search = self._search
        while not search.is_done:
            self._pin.source.check_has_time()
            await search.step()
            if time.monotonic() - self._told_at >= _TELL_SECONDS:
                self._told_at = time.monotonic()
                done = (search.last + 1 - search.searched_from) / (
                    search.last + 1 - search.first or 1
                )
                message = Phrase(
                    "following the coin of {holder}: {count} blocks read, {done:.0%} of the "
                    "period adds up",
                    holder=self._holder,
                    count=len(search.blocks),
                    done=done,
                )
                self._progress(message)
            if self._home and time.monotonic() - self._saved_at >= _SAVE_SECONDS:
                await self._save(await search.settled_from())

    async def _save(self, first: int) -> None:
        search, means = self._search, self._means
        is_worth_it = means.keeps_all or len(search.balance.readings) >= _WORTH_KEEPING
        if self._home and is_worth_it and first <= search.last:
            reads = sorted(item for item in search.blocks.items() if item[0] >= first)
            start = self._wanted.from_block if first == 1 else first
            held = Held(
                [self._wanted.over(start, search.last)],
                [movement for _, read in reads for movement in read.movements],
                {number: read.time for number, read in reads},
            )
            store = open_store(self._home, self._pin.chain.id, Book.COIN)
            try:
                await keep_coin(store, self._pin, held)
            except OSError as error:
                if means.keeps_all:
                    raise
                self._home = None
                message = Phrase(
                    "what was found cannot be stored for next time: {error}", error=str(error)
                )
                self._progress(message)
        self._saved_at = time.monotonic()

"""Asking what happened inside a transaction: of a trace, or else of an indexer and a second try."""

import asyncio
from collections.abc import Awaitable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from blockcite.evm.hints import Hints
from blockcite.evm.inside import (
    Failure,
    Frame,
    Halt,
    Inside,
    Message,
    Teller,
    caught_failures,
    failure_at,
    moves_in,
)
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.transactions import DEPOSITS, SET_CODE, Move, Transaction
from blockcite.evm.values import Address, Block
from blockcite.ledger.coin import Coin, needs_a_trace, net_of
from blockcite.tools.transactions.calls import Call
from blockcite.tools.transactions.operations import LoggedOperation

T = TypeVar("T")

MOST_FAILURES = 10
_MOST_CHECKED = 30


@dataclass(frozen=True)
class Inquiry:
    reader: Reader
    hints: Hints
    tx: Transaction
    coin: Coin
    """As far as the receipt shows it."""
    wraps: Sequence[Move]
    """What the wrapped coin's logs show, which any true account of the coin holds too."""
    fee: int | None
    """What left the sender's balance as its fee, if that is known."""
    operations: Sequence[LoggedOperation]
    calls: Sequence[Call]
    tellers: Collection[Teller]
    """Those that may be asked."""

    async def answer(self) -> Inside:
        key = tuple(sorted(self.tellers))
        found = await self.reader.inside(key, self.tx.hash, self._ask)
        failures = tuple(each for each in found.failures if each.teller in self.tellers)
        is_allowed = found.teller is None or found.teller in self.tellers
        return replace(found if is_allowed else Inside(), failures=failures)

    async def _ask(self) -> Inside:
        """All are asked at once, since to wait for a refusal would cost a round."""
        frames, indexed, retried = await asyncio.gather(
            _if_given(self._trace()), _if_given(self._indexed()), self._retried()
        )
        if not frames:
            return replace(indexed or Inside(), failures=tuple(retried))
        traced = list(self._failures_in(frames))
        told = {failure.log_index for failure in traced}
        failures = (*traced, *(each for each in retried if each.log_index not in told))
        # A receipt from before Byzantium does not say that it failed.
        if frames[0].halt or not self._wants_coin:
            return Inside(failures=failures)
        if not self._fits_the_logs(moves := moves_in(frames)):
            return replace(indexed or Inside(), failures=failures)
        return Inside(moves, "trace", failures=failures)

    def _fits_the_logs(self, moves: Sequence[Move]) -> bool:
        return {*self.coin.outer, *moves}.issuperset(self.wraps)

    @property
    def _wants_coin(self) -> bool:
        return needs_a_trace(self.tx, self.reader.chain, self.coin)

    @property
    def _unexplained(self) -> list[LoggedOperation]:
        failed = [each for each in self.operations if not each.succeeded][:MOST_FAILURES]
        return [each for each in failed if not each.revert_data]

    async def _trace(self) -> list[Frame]:
        is_wanted = self._wants_coin or self.tx.succeeded is False or self._unexplained
        return await self.reader.trace(self.tx) if is_wanted and "trace" in self.tellers else []

    def _failures_in(self, frames: Sequence[Frame]) -> Iterator[Failure]:
        if frames[0].halt:
            yield from filter(None, [failure_at(frames, 0, None)])
        for operation in self._unexplained:
            places = _places_of(operation, frames)
            own = (each for each in self.operations if each.account == operation.account)
            failed = [each for each in own if not each.succeeded]
            if len(places) == len(failed):  # or else it is not known which call was whose
                place = places[failed.index(operation)]
                yield from filter(None, [failure_at(frames, place, operation.log.position)])

    async def _retried(self) -> list[Failure]:
        async def retry(log_index: int | None, message: Message) -> Failure | None:
            halt = await _if_given(self.reader.try_call(message, self.tx.block - 1))
            if halt is None or halt == Halt("revert", None):
                return None
            # A transaction that was mined could pay its value, whatever it held a block before.
            is_beside_the_point = log_index is None and halt.cause == "too_little_coin"
            return None if is_beside_the_point else Failure(halt, "replay", log_index)

        wanted = self._messages() if "replay" in self.tellers and self.tx.block else ()
        return list(filter(None, await asyncio.gather(*(retry(*each) for each in wanted))))

    def _messages(self) -> Iterator[tuple[int | None, Message]]:
        """A deposit or a delegation changes the state before it calls, which a retry would not."""
        tx = self.tx
        if tx.type in (*DEPOSITS, SET_CODE) or tx.input is None or tx.gas_limit is None:
            return
        if tx.succeeded is False:
            yield None, Message(tx.sender, tx.to, tx.value, tx.input, tx.gas_limit)
        for operation in self._unexplained:
            match [call for call in self.calls if call.operation is operation]:
                case [call] if not call.is_delegate:
                    message = Message(call.caller, call.to, call.value, call.data, tx.gas_limit)
                    yield operation.log.position, message

    async def _indexed(self) -> Inside | None:
        tx, reader = self.tx, self.reader
        is_wanted = not self.coin.is_whole and self._wants_coin and "indexer" in self.tellers
        if not (is_wanted and tx.succeeded and self.hints.has_indexer(reader.chain)):
            return None
        with reader.as_hints():
            try:
                moves, before, after = await asyncio.gather(
                    self.hints.internal_moves(reader.chain, tx.hash),
                    _if_given(reader.header(max(tx.block - 1, 0))),
                    reader.header(tx.block),
                )
            except ReadError as error:
                return Inside(indexer_error=error.message)
            if moves is None:
                return None
            if not self._fits_the_logs(moves):  # one that lags says that there were none
                return Inside(indexer_error="it lacks a move of the coin that the logs show")
            confirmed = await _if_given(self._confirmed(moves, before, after)) if before else None
        return Inside(tuple(moves), "indexer", confirmed)

    async def _confirmed(
        self, moves: list[Move], before: Block, after: Block
    ) -> tuple[Address, ...] | None:
        """Those whose balances changed in the block by just what the indexer says."""
        net = net_of([*self.coin.moves, *moves])
        accounts = [self.tx.sender, *(each.account for each in self.operations)]
        holders = list(dict.fromkeys([*accounts, *sorted(net, key=lambda h: -abs(net[h]))]))
        holders = holders[:_MOST_CHECKED]
        readers = [Reader(self.reader.pin, block) for block in (before, after)]
        found = await asyncio.gather(*(r.balance(holder) for holder in holders for r in readers))
        if not any(found):  # as a pruned node may answer
            return None
        net[self.tx.sender] -= self.fee or 0
        changes = zip(holders, found[::2], found[1::2], strict=True)
        return tuple(holder for holder, old, new in changes if new - old == net[holder])


def _places_of(operation: LoggedOperation, frames: Sequence[Frame]) -> list[int]:
    """A Safe catches the failure of its own call. An EntryPoint catches the account's."""
    places = caught_failures(frames, operation.log.address)
    if operation.kind != "user_operation":
        return places
    return [place for place in places if frames[place].to == operation.account]


async def _if_given(read: Awaitable[T]) -> T | None:
    try:
        return await read
    except ReadError as error:
        if error.code == ChainCode.REORG:
            raise
        return None

"""What a query over the store may have missed, for its facts and as gaps."""

import asyncio
from typing import TYPE_CHECKING

from blockcite.evm.reader import Reader
from blockcite.ledger.selection import Selection
from blockcite.ledger.spans import Extent, Span
from blockcite.measures.stored import Lack
from blockcite.runtime import Task
from blockcite.runtime.gaps import Gap, GapKind, note

if TYPE_CHECKING:
    from blockcite.engines.sql.guard import Query


def only_blocks(read: Selection, suffices: bool) -> tuple[int, int] | None:
    """The first and last block stored, if the query may ask for more."""
    first = min((span.from_block for span in read.transfers), default=0)
    return None if suffices else (first, max((s.to_block for s in read.transfers), default=0))


def lacks(read: Selection, suffices: bool, extent: Extent) -> tuple[Lack, ...]:
    checks = {
        Lack.WRAPS: extent.omits_wraps or (not suffices and read.missing_wraps),
        Lack.COIN: not suffices and _is_short_of_coin(read),
    }
    return tuple(lack for lack, applies in checks.items() if applies)


def gaps_of(
    task: Task, query: "Query", read: Selection, suffices: bool, extent: Extent, lag: int
) -> list[Gap]:
    texts = [] if suffices else _not_stored(task, query, read, lag)
    if extent.omits_wraps:
        texts.append(
            task.say(
                "`transfers` has no wraps or unwraps, so its sums of the wrapped coin may be off. "
                "Use `movements`."
            )
        )
    gaps = [Gap(GapKind.NOT_SCANNED, None, text) for text in texts]
    if extent.movements and (rows := extent.movements.coin_rows) and rows.has_untraced:
        text = task.say(
            "Some movements of the coin show only in a balance. Each has no transaction and no "
            "other party, and may be the net of several."
        )
        gaps.append(note(None, text))
    return gaps


async def of_contracts(task: Task, reader: Reader, read: Selection) -> list[Gap]:
    """A search by balances cannot find movements that cancel, and only code can make those."""
    holders = {span.address for span in read.coin if span.address}
    with reader.as_hints():
        codes = await asyncio.gather(*map(reader.code, holders), return_exceptions=True)
    text = task.say(
        "An address with code can receive and send the coin unseen, if the amounts cancel. "
        "Its net is exact, and its totals in and out may be too low."
    )
    return [note(None, text)] if any(codes) else []  # one that could not be read may have code


def _not_stored(task: Task, query: "Query", read: Selection, lag: int) -> list[str]:
    say, held = task.say, _listed(task, read.transfers)
    texts = [say("The database holds only the transfers of {held}.", held=held)]
    if missing := _listed(task, read.missing_wraps):
        texts.append(say("It lacks the wraps and unwraps of {missing}.", missing=missing))
    if missing := _listed(task, read.missing_coin):
        texts.append(say("It lacks the coin's movements and fees of {missing}.", missing=missing))
    elif _is_short_of_coin(read):
        texts.append(say("It has the coin only of addresses that were synced without a token."))
    if "tokens" in query.sources and (read.wrapped or read.needs_coin):
        texts.append(say("`tokens` has no row for the coin, or for a token that was only wrapped."))
    if lag:
        texts.append(say("The database is {lag} blocks behind the pinned block.", lag=lag))
    return texts


def _is_short_of_coin(read: Selection) -> bool:
    return read.needs_coin and bool(read.missing_coin or not read.coin)


def _listed(task: Task, spans: list[Span]) -> str:
    return "; ".join(
        task.say(
            "{subject} in blocks {first} to {last}",
            subject=" + ".join(filter(None, span.subject)) or task.say("all tokens"),
            first=span.from_block,
            last=span.to_block,
        )
        for span in spans
    )

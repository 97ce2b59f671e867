"""The coin's part of a sync. It needs old balances, so it may fall short where logs do not."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from blockcite.evm.hints import Hints
from blockcite.evm.reader import Pin
from blockcite.ledger.coin_history import read_coin
from blockcite.ledger.means import Means, Progress
from blockcite.ledger.spans import Span, gaps, within
from blockcite.ledger.store import Book, Segment
from blockcite.ledger.stored import Held, keep_coin
from blockcite.ledger.stores import open_store
from blockcite.ledger.sync import synced_of
from blockcite.ledger.upkeep import prune
from blockcite.runtime import Status, ToolError


@dataclass(frozen=True)
class CoinSynced:
    added: int
    covered: list[Span]
    """Of the blocks whose transfers are stored, those whose coin is stored too."""
    stopped_by: ToolError | None

    def to_json(self) -> dict[str, object]:
        return {
            "added": self.added,
            "covered": [span.model_dump(mode="json") for span in self.covered],
            "error": self.stopped_by and self.stopped_by.to_json(),
        }


async def sync_coin(
    home: Path, pin: Pin, wanted: Span, hints: Hints, progress: Progress
) -> CoinSynced:
    """Stores the coin for `wanted`, and then for the address's other synced blocks."""
    store, synced = open_store(home, pin.chain.id, Book.COIN), synced_of(home, pin, wanted)

    def stored() -> list[Segment]:
        return [s for s in store.segments() if s.subject == wanted.subject and s not in unusable]

    async def fill() -> ToolError | None:
        means = Means(hints=hints, home=home, keeps_all=True)
        for span in (wanted, *reversed(synced)):
            for gap in reversed(gaps(span, stored())):
                if gap.to_block == 0:  # nothing moves in the first block of all
                    await keep_coin(store, pin, Held([gap]))
                elif error := (await read_coin(pin, gap, means, progress)).stopped_by:
                    return error
        return None

    try:
        async with store.writing(progress):
            await prune(store, pin)
            usable = set(store.segments())
        unusable = set(store.segments()) - usable  # a shared store keeps what is past the pin
    except (ToolError, OSError, sqlite3.Error) as error:
        return CoinSynced(0, [], _failure(error))
    before = sum(segment.rows for segment in usable if segment.subject == wanted.subject)
    try:
        stopped_by = await fill()
    except (ToolError, OSError) as error:
        stopped_by = _failure(error)
    after = stored()
    added = max(sum(segment.rows for segment in after) - before, 0)
    return CoinSynced(added, within(synced, after), stopped_by)


def _failure(error: Exception) -> ToolError:
    if isinstance(error, ToolError):
        return error
    return ToolError(Status.UNAVAILABLE, "database", str(error), "Check the state folder.")

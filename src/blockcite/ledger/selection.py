"""The spans of each book that one query reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from blockcite.evm.values import Address
from blockcite.ledger.spans import MAX_SPANS, Span, gaps, merged, within, wraps_of
from blockcite.ledger.store import Book


@dataclass(frozen=True)
class Selection:
    """Transfers say who is synced. Wraps and the coin count only where they go with those."""

    transfers: list[Span]
    wraps: list[Span] = field(default_factory=list)
    coin: list[Span] = field(default_factory=list)
    wrapped: Address | None = None
    """The wrapped coin, if the query can match its wraps."""
    needs_coin: bool = False

    @property
    def books(self) -> dict[Book, list[Span]]:
        return {Book.TRANSFERS: self.transfers, Book.WRAPS: self.wraps, Book.COIN: self.coin}

    def only(self, transfers: list[Span]) -> "Selection":
        """These transfers, with the wraps and the coin that go with them."""
        narrowed = replace(self, transfers=transfers)
        wraps = _held(narrowed._wanted_wraps, self.wraps)
        return replace(narrowed, wraps=wraps, coin=_held(narrowed._wanted_coin, self.coin))

    @property
    def missing_wraps(self) -> list[Span]:
        return [gap for span in self._wanted_wraps for gap in gaps(span, self.wraps)]

    @property
    def missing_coin(self) -> list[Span]:
        return [gap for span in self._wanted_coin for gap in gaps(span, self.coin)]

    @property
    def covered(self) -> list[Span]:
        """The parts of `transfers` for which nothing that the query can match is missing."""
        found = []
        for span in self.transfers:
            one, parts = self.only([span]), [span]
            for wanted, held in ((one._wanted_wraps, one.wraps), (one._wanted_coin, one.coin)):
                parts = within(parts, held) if wanted else parts
            found += parts
        return found

    @property
    def least_current(self) -> int:
        """The earliest of the blocks at which each subject's transfers, wraps and coin end."""
        ends = {
            (b, span.subject): span.to_block for b, spans in self.books.items() for span in spans
        }
        return min(ends.values(), default=0)

    @property
    def _wanted_wraps(self) -> list[Span]:
        return merged(filter(None, (wraps_of(span, self.wrapped) for span in self.transfers)))

    @property
    def _wanted_coin(self) -> list[Span]:
        whole = (span for span in self.transfers if span.address and span.token is None)
        return list(whole) if self.needs_coin else []


def _held(wanted: Sequence[Span], held: Sequence[Span]) -> list[Span]:
    """As many as a report can record."""
    parts = (within((h for h in held if h.subject == span.subject), [span]) for span in wanted)
    return merged(span for part in parts for span in part)[:MAX_SPANS]

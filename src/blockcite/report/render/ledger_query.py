"""Which rows of a statement's ledger a reader wants, and in which order."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from blockcite.measures.ledgers import StatementRow
from blockcite.report.conclusion import Runs, text_in
from blockcite.report.render.ledger import Entry, number


class Row(NamedTuple):
    place: int
    entry: Entry
    cells: dict[str, Runs]

    @property
    def way(self) -> str:
        """`in`, `out`, or neither for what it sent to itself."""
        measure = self.entry.measure
        sign = measure.sign if isinstance(measure, StatementRow) else self.entry.change
        return "in" if sign > 0 else "out" if sign < 0 else ""

    def text(self) -> str:
        """What its cells show, and the whole addresses, hash and exact amount behind them."""
        return " ".join([*map(text_in, self.cells.values()), self.entry.line.claim]).casefold()


ORDERS: dict[str, Callable[[Row], int | Decimal | str]] = {
    "date": lambda row: row.place,
    "party": lambda row: text_in(row.cells["party"]).casefold(),
    "amount": lambda row: number(row.entry.line).copy_abs(),
    "asset": lambda row: text_in(row.cells["asset"]).casefold(),
    "usd": lambda row: number(row.entry.usd) if row.entry.usd else -1,
}


@dataclass(frozen=True)
class LedgerQuery:
    text: str = ""
    asset: str = ""
    way: str = ""
    sort: str = "date"
    """A key of `ORDERS`, after a minus sign for the largest or newest first."""

    def chosen(self, rows: Iterable[Row]) -> list[Row]:
        words = self.text.casefold().split()
        kept = (
            row
            for row in rows
            if self.asset in ("", str(row.entry.measure.asset)) and self.way in ("", row.way)
            if not words or all(map(row.text().__contains__, words))
        )
        order = ORDERS.get(self.sort.removeprefix("-"), ORDERS["date"])
        return sorted(kept, key=order, reverse=self.sort.startswith("-"))

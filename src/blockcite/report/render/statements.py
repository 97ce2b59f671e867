"""A statement as a page shows it: its totals, each asset's balance over time, and its ledger."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from blockcite.evm.assets import Asset
from blockcite.measures.ledgers import PeriodBalance, StatementRow
from blockcite.report.conclusion import text_in
from blockcite.report.render import ledger
from blockcite.report.render.amounts import readable
from blockcite.report.render.blocks import Table
from blockcite.report.render.ledger_query import Row
from blockcite.report.render.ledger_tables import LedgerTables, grade_name
from blockcite.report.schema import Evidence, Report

_MOST_CHARTS = 12

Axis = tuple[datetime, datetime]


class Point(NamedTuple):
    """Where a movement left the balance, in percent of the chart from its top left corner."""

    x: float
    y: float
    row: Row


@dataclass(frozen=True)
class Chart:
    asset: str
    closing: Evidence
    grade: Evidence
    grade_name: str
    opening_y: float
    points: list[Point]
    scale: tuple[str, str]
    """The amounts at its top and its bottom."""
    period: tuple[str, str]

    @property
    def steps(self) -> str:
        """An SVG path. A balance stays level until the next movement."""
        return f"M0 {self.opening_y}{''.join(f'H{p.x}V{p.y}' for p in self.points)}H100"


@dataclass(frozen=True)
class Statement:
    holder: str
    totals: Table
    charts: list[Chart]
    headings: dict[str, str]
    """Of the ledger's columns that have something in them."""
    rows: list[Row]
    assets: dict[str, str]
    """What each asset of the ledger is called."""


def statements(
    report: Report, tables: LedgerTables, refuted: Container[str]
) -> Iterator[Statement]:
    for book in ledger.books(report, refuted) if ledger.is_made_by(report, "statement") else ():
        rows = [Row(n, entry, tables.movement(entry)) for n, entry in enumerate(book.entries)]
        by_asset = defaultdict[Asset, list[Row]](list)
        for row in rows:
            by_asset[row.entry.measure.asset].append(row)
        axis = _axis(tables, book, rows)
        charts = (
            axis and _chart(tables, axis, book.parts.get(a, {}), own) for a, own in by_asset.items()
        )
        yield Statement(
            holder=book.holder,
            totals=tables.totals(book),
            charts=list(filter(None, charts))[:_MOST_CHARTS],
            headings={
                name: heading
                for name, heading in tables.movement_headings().items()
                if any(text_in(row.cells[name]) for row in rows)
            },
            rows=rows,
            assets={str(asset): text_in(own[0].cells["asset"]) for asset, own in by_asset.items()},
        )


def _moment(tables: LedgerTables, row: Row) -> datetime | None:
    flow, pin = row.entry.measure, tables.report.pins[0]
    time = flow.time if isinstance(flow, StatementRow) else pin.time_of(flow.to_block)
    return ledger.local_time(time, tables.zone)


def _axis(tables: LedgerTables, book: ledger.Book, rows: list[Row]) -> Axis | None:
    """The period, unless nothing moves until near its end: then only that end."""
    if not (rows and tables.report.pins):
        return None
    pin, first = tables.report.pins[0], _moment(tables, rows[0])
    openings = (parts["opening"].meaning() for parts in book.parts.values() if "opening" in parts)
    block = next((each.block for each in openings if isinstance(each, PeriodBalance)), None)
    start = ledger.local_time(pin.time_of(block), tables.zone) or first
    if not (start and (end := ledger.local_time(pin.time, tables.zone))):
        return None
    if first and timedelta() < end - first < (end - start) / 10:
        start = first - (end - first) / 4
    return start, end


def _chart(
    tables: LedgerTables, axis: Axis, parts: dict[str, Evidence], rows: list[Row]
) -> Chart | None:
    """None for an asset whose balance never moves, and where a damaged report lacks a part."""
    balances = [(row, row.entry.balance) for row in rows if row.entry.change]
    moved = [(row, balance) for row, balance in balances if balance is not None]
    if not (moved and parts.keys() >= {"opening", "closing", "grade"}):
        return None
    start, end = axis
    opening = ledger.number(parts["opening"])
    heights = [Decimal(0), opening, *(balance for _, balance in moved)]
    top, bottom, seconds = max(heights), min(heights), end.timestamp() - start.timestamp()

    def y_of(balance: Decimal) -> float:
        return round(float(100 * (top - balance) / ((top - bottom) or 1)), 2)

    points, x = [], 0.0
    for row, balance in moved:
        along = ((_moment(tables, row) or start).timestamp() - start.timestamp()) / (seconds or 1)
        points.append(Point(x := max(x, round(100 * min(along, 1), 2)), y_of(balance), row))
    spelled = "%Y-%m-%d" if seconds > 2 * 86_400 else "%Y-%m-%d %H:%M"
    return Chart(
        asset=text_in(rows[0].cells["asset"]),
        closing=parts["closing"],
        grade=parts["grade"],
        grade_name=grade_name(tables.t, parts["grade"]),
        opening_y=y_of(opening),
        points=points,
        scale=(readable(ledger.spelled(top)), readable(ledger.spelled(bottom))),
        period=(start.strftime(spelled), end.strftime(spelled)),
    )

"""A statement's or a trace's lines of evidence as the rows of a ledger."""

from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from decimal import Context, Decimal

from blockcite.evm.assets import Asset
from blockcite.evm.dates import parse_zone
from blockcite.evm.flags import Flag
from blockcite.measures.ledgers import (
    MovementValue,
    PeriodBalance,
    PeriodTotal,
    StatementGrade,
    StatementRow,
    TraceEdge,
    UnexplainedChange,
)
from blockcite.report.render.amounts import NUMBER
from blockcite.report.schema import Evidence, Report
from blockcite.runtime.errors import UsageError

_EXACT = Context(prec=3000)
_NOT_COUNTED = (Flag.FORGED, Flag.UNRECONCILED)


@dataclass(frozen=True)
class Entry:
    line: Evidence
    measure: StatementRow | UnexplainedChange
    change: Decimal
    """What it does to the running balance."""
    balance: Decimal | None
    usd: Evidence | None = None
    flags: tuple[Flag, ...] = ()


@dataclass
class Book:
    """Of one address."""

    holder: str
    parts: dict[Asset, dict[str, Evidence]] = field(default_factory=dict)
    """For each asset: `opening`, `inflow`, `grade` and the like."""
    entries: list[Entry] = field(default_factory=list)


def is_made_by(report: Report, recipe: str) -> bool:
    return report.recipe is not None and report.recipe.name == recipe


def books(report: Report, refuted: Container[str] = ()) -> list[Book]:
    """An asset has no running balance if a line that it would rest on is `refuted`."""
    found: dict[str, Book] = {}
    rows: defaultdict[str, list[tuple[Evidence, StatementRow | UnexplainedChange]]]
    rows, values = defaultdict(list), dict[tuple[str, str], Evidence]()
    for line in report.evidence:
        match measure := line.meaning():
            case PeriodBalance() | PeriodTotal() | StatementGrade():
                book = found.setdefault(measure.holder, Book(measure.holder))
                book.parts.setdefault(measure.asset, {})[measure.name.partition(":")[0]] = line
            case StatementRow() | UnexplainedChange():
                rows[measure.holder].append((line, measure))
            case MovementValue():
                values[measure.holder, measure.row] = line
    for holder, book in found.items():
        balances = {a: number(p["opening"]) for a, p in book.parts.items() if "opening" in p}
        false = {row.asset for line, row in rows[holder] if line.id in refuted}
        false |= {asset for asset in balances if book.parts[asset]["opening"].id in refuted}
        balances = {asset: opening for asset, opening in balances.items() if asset not in false}
        for line, row in sorted(rows[holder], key=lambda pair: _place(pair[1])):
            change, flags = number(line), tuple[Flag, ...]()
            if isinstance(row, StatementRow):
                change = _EXACT.multiply(change, row.sign * set(row.flags).isdisjoint(_NOT_COUNTED))
                flags = (*[Flag.INTERNAL] * row.is_among(found), *row.flags)
            balance = None if Flag.UNRECONCILED in flags else balances.get(row.asset)
            if balance is not None:
                balance = balances[row.asset] = _EXACT.add(balance, change)
            book.entries.append(
                Entry(line, row, change, balance, values.get((holder, row.name)), flags)
            )
    return list(found.values())


def _place(row: StatementRow | UnexplainedChange) -> tuple[int, int]:
    """What is unexplained comes at the end of the blocks in which it arose."""
    return (row.block, 0) if isinstance(row, StatementRow) else (row.to_block, 1)


def edges(report: Report) -> Iterator[tuple[Evidence, TraceEdge]]:
    return ((x, edge) for x in report.evidence if isinstance(edge := x.meaning(), TraceEdge))


def number(line: Evidence) -> Decimal:
    """Zero where a damaged report has none."""
    return Decimal(line.value if NUMBER.fullmatch(line.value) else 0)


def spelled(amount: Decimal) -> str:
    return f"{_EXACT.normalize(amount):f}" if amount else "0"


def zone_of(report: Report) -> tzinfo:
    with suppress(UsageError):
        return parse_zone((report.recipe and report.recipe.timezone) or "UTC")
    return UTC


def local_time(time: str | None, zone: tzinfo) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(time or "").astimezone(zone)
    return None

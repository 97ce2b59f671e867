"""A statement or a trace as CSV: one row a movement, with amounts that a spreadsheet can add up.

A spreadsheet keeps 15 digits of those, so `exact_amount` has each again as text.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from decimal import Decimal

from blockcite.evm.assets import Asset
from blockcite.measures.ledgers import StatementRow, TrailEnd
from blockcite.report.render import ledger
from blockcite.report.render.checks import NO_CHECKS, Checks
from blockcite.report.render.names import Labels
from blockcite.report.render.table import cell_for_spreadsheets
from blockcite.report.schema import Evidence, Report

_STATEMENT = (
    *("date", "time", "address", "asset", "kind", "amount", "balance", "usd", "counterparty"),
    *("label", "flags", "grade", "token", "block", "tx_hash", "exact_amount", "id", "note"),
)
_TRACE = (
    *("hop", "date", "time", "sender", "recipient", "asset", "kind", "amount", "flags"),
    *("sender_label", "recipient_label", "token", "block", "tx_hash", "exact_amount", "id", "note"),
)

Row = dict[str, object]


def is_a_ledger(report: Report) -> bool:
    return ledger.is_made_by(report, "statement") or ledger.is_made_by(report, "trace")


def ledger_csv(report: Report, labels: Labels, checks: Checks = NO_CHECKS) -> str:
    """What was not read comes last, in rows with no amount, and so does a failed check."""
    is_trace = ledger.is_made_by(report, "trace")
    rows = list(_trace(report, labels) if is_trace else _statement(report, labels, checks))
    rows += ({"kind": "unknown", "note": g.text} for g in report.gaps if g.kind.is_incomplete)
    rows += (
        {"kind": "failed", "id": mark.id, "note": mark.why.get(report.language)}
        for mark in checks.marks.values()
        if mark.is_refuted
    )
    return _as_csv(_TRACE if is_trace else _STATEMENT, rows)


def _statement(report: Report, labels: Labels, checks: Checks) -> Iterator[Row]:
    zone = ledger.zone_of(report)
    for book in ledger.books(report, checks.refuted):
        for entry in book.entries:
            line, row = entry.line, entry.measure
            grade = book.parts.get(row.asset, {}).get("grade")
            cells = _amount(line, row.asset) | {
                "address": book.holder,
                "amount": entry.change,
                "balance": entry.balance,
                "grade": grade and grade.value,
                "flags": " ".join(entry.flags),
            }
            if not isinstance(row, StatementRow):
                when = _when(report.pins[0].time_of(row.to_block) if report.pins else None, zone)
                yield (
                    cells
                    | when
                    | {"kind": "unexplained", "block": row.to_block, "note": line.claim}
                )
                continue
            yield (
                cells
                | _when(row.time, zone)
                | {
                    "kind": row.kind,
                    "usd": entry.usd and ledger.number(entry.usd) * row.sign,
                    "counterparty": row.counterparty,
                    "label": row.counterparty and labels.get(row.counterparty),
                    "block": row.block,
                    "tx_hash": row.tx_hash,
                }
            )


def _trace(report: Report, labels: Labels) -> Iterator[Row]:
    zone = ledger.zone_of(report)
    for line, edge in ledger.edges(report):
        yield (
            _amount(line, edge.asset)
            | _when(edge.time, zone)
            | {
                "hop": edge.hop,
                "sender": edge.sender,
                "recipient": edge.recipient,
                "kind": edge.kind,
                "amount": ledger.number(line),
                "flags": " ".join(edge.flags),
                "sender_label": edge.sender and labels.get(edge.sender),
                "recipient_label": edge.recipient and labels.get(edge.recipient),
                "block": edge.block,
                "tx_hash": edge.tx_hash,
            }
        )
    for line in report.evidence:
        if isinstance(end := line.meaning(), TrailEnd):
            yield {
                "hop": end.hop,
                "recipient": end.address,
                "recipient_label": labels.get(end.address),
                "kind": "end",
                "flags": end.reason,
                "id": line.id,
                "note": line.shown,
            }


def _amount(line: Evidence, asset: Asset) -> Row:
    """`exact_amount` is what moved, or is said to have, even where the balance stayed."""
    return {"asset": line.unit, "token": asset, "exact_amount": line.value, "id": line.id}


def _when(time: str | None, zone: tzinfo) -> Row:
    moment = ledger.local_time(time, zone)
    return {"date": moment.date().isoformat(), "time": moment.isoformat()} if moment else {}


def _as_csv(columns: tuple[str, ...], rows: Iterable[Row]) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, columns, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)
    return out.getvalue()


def _cell(value: object) -> str:
    return ledger.spelled(value) if isinstance(value, Decimal) else cell_for_spreadsheets(value)

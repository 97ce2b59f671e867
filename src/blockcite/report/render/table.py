"""A report as rows: for a data frame, and as CSV that a spreadsheet will neither run nor round."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from blockcite.report.parts import InParts
from blockcite.report.schema import Evidence, Report
from blockcite.report.shown import as_shown
from blockcite.runtime.untrusted import escape

_COLUMNS = ("subject", "name", "value", "unit", "claim", "id", "tool", "chain_id", "block")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-?([0-9.]+)")
_MOST_DIGITS = 15  # that a spreadsheet keeps


def report_rows(report: Report) -> list[dict[str, Any]]:
    """One for each line of evidence. Values are exact, and so are strings."""
    return [_row(line) for line in as_shown(report).evidence]


def _row(line: Evidence) -> dict[str, Any]:
    measure = line.measure or {}
    typed = {"measure": measure.get("id"), "asset": measure.get("asset"), "partial": line.partial}
    return {column: getattr(line, column) for column in _COLUMNS} | typed


def csv_pieces(report: InParts) -> Iterator[str]:
    """A row for each line of evidence, then one for each unknown."""
    yield _as_csv([dict(zip(_COLUMNS, _COLUMNS, strict=True))])
    yield from (_as_csv(report_rows(part)) for part in report.parts())
    yield _as_csv({"name": "unknown", "claim": note} for note in report.head.unknown)


def _as_csv(rows: Iterable[dict[str, Any]]) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(
        out, _COLUMNS, extrasaction="ignore", quoting=csv.QUOTE_ALL, lineterminator="\n"
    )
    writer.writerows(
        {column: cell_for_spreadsheets(value) for column, value in row.items()} for row in rows
    )
    return out.getvalue()


def cell_for_spreadsheets(value: object) -> str:
    text = escape("" if value is None else str(value))
    number = _NUMBER.fullmatch(text)
    must_stay_text = len(number[1]) > _MOST_DIGITS if number else _FORMULA.match(text)
    return f"'{text}" if must_stay_text else text

"""A report as CSV, in cells that a spreadsheet will neither run nor round."""

import csv
import io
import re

from blockcite.report.schema import Report
from blockcite.runtime.untrusted import escape

_COLUMNS = ("subject", "name", "value", "unit", "claim", "id", "tool", "chain_id", "block")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_TOO_PRECISE = re.compile(r"[0-9.]{16,}$")  # a spreadsheet keeps fifteen digits


def report_csv(report: Report) -> str:
    """A row for each line of evidence, then one for each unknown."""
    out = io.StringIO()
    writer = csv.DictWriter(out, _COLUMNS, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writeheader()
    rows = [{column: getattr(line, column) for column in _COLUMNS} for line in report.evidence]
    rows += [{"name": "unknown", "claim": note} for note in report.unknown]
    writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)
    return out.getvalue()


def _cell(value: object) -> str:
    text = escape("" if value is None else str(value))
    return f"'{text}" if _FORMULA.match(text) or _TOO_PRECISE.match(text) else text

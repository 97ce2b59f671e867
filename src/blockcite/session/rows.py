"""The rows of a file of addresses, as people keep it: plain text, or a spreadsheet's table."""

import csv
import io
import re
from pathlib import Path

from blockcite.runtime.errors import UsageError

MAX_BYTES = 1_000_000
# Broken addresses match too, so that they are reported and not passed over as a title.
MEANT = re.compile(r"0x[0-9a-f]{3}|\b[0-9a-f]{38}|\w\.eth\b|^\d([.,]\d+)?E\+\d\d$", re.I)

Row = tuple[int, list[str]]
"""Its line, and its cells."""


def read_rows(path: Path) -> list[Row]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is larger than a list may be, {MAX_BYTES // 10**6} MB")
    text = content.decode("utf-8-sig", errors="replace")  # an address is ASCII in any encoding
    separator = _separator(text)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise UsageError(f"{path}, line {reader.line_num}: {error}") from None
    for line, cells in rows:
        if any("\n" in cell and MEANT.search(cell.partition("\n")[2]) for cell in cells):
            raise UsageError(f"{path}, before line {line}: a quotation mark is not closed")
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("# ")]


def _separator(text: str) -> str:
    """The mark on the most lines, since one label may hold any. A tie goes to the rarer in text."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in text.splitlines() if MEANT.search(line)]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ","

"""The rows of a file of addresses, as people keep it: plain text, or a spreadsheet's table."""

import csv
import io
import re
from pathlib import Path

from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError
from blockcite.runtime.reading import read_limited
from blockcite.session.lists.cells import ADDRESS_HEADING, CHAIN_HEADING, MEANT

MAX_BYTES = 10_000_000
MAX_CELLS = 400_000
_SEPARATORS = "\t;|,，；、"

Row = tuple[int, list[str]]
"""Its line, and its cells."""


def read_text(path: Path) -> str:
    content = read_limited(path, MAX_BYTES, "a list")
    text = content.decode("utf-8-sig", errors="replace")  # an address is ASCII in any encoding
    text = with_plain_line_ends(text)
    if text.count("\n") + max(map(text.count, _SEPARATORS + " ")) > MAX_CELLS:
        message = Phrase(
            "{path} has more than {most:,} cells or words; split it", path=path, most=MAX_CELLS
        )
        raise UsageError(message)
    return text


def with_plain_line_ends(text: str) -> str:
    return io.StringIO(text, newline=None).read()


def rows_of(text: str, path: Path) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))  # a whole list may be one cell
    reader = csv.reader(io.StringIO(text), delimiter=_separator(text), skipinitialspace=True)
    rows, start = [], 1
    try:
        for cells in reader:
            rows.append((start, [cell.strip() for cell in cells]))
            start = reader.line_num + 1
    except csv.Error as error:
        raise at_line(path, reader.line_num, str(error)) from None
    for line, cells in rows:
        if any("\n" in cell and MEANT.search(cell.partition("\n")[2]) for cell in cells):
            raise at_line(path, line, "a quotation mark is not closed")
    return [(line, cells) for line, cells in rows if any(cells)]


def at_line(path: Path, line: int, why: str) -> UsageError:
    return UsageError(Phrase("{path}, line {line}: {why}", path=path, line=line, why=why))


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ")


def _separator(text: str) -> str:
    """The mark on the most lines, since one label may hold any. A tie goes to the rarer in text."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in text.split("\n") if MEANT.search(line)]
    counts = {mark: sum(mark in line for line in lines) for mark in _SEPARATORS}
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    words = text.lstrip().partition("\n")[0].split()
    is_heading = all(any(map(kind.fullmatch, words)) for kind in (ADDRESS_HEADING, CHAIN_HEADING))
    return " " if is_heading else ","

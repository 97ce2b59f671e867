"""A list of addresses, as people keep it: plain text, or a table that a spreadsheet saved."""

import csv
import io
import re
from pathlib import Path

from blockcite.runtime.errors import UsageError

MAX_BYTES = 1_000_000
# Broken addresses match too, so that they are reported and not passed over as a title.
_MEANT = re.compile(r"0x[0-9a-f]{3}|\b[0-9a-f]{38}|\w\.eth\b|^\d([.,]\d+)?E\+\d\d$", re.I)
_WHOLE = re.compile(r"\S*0x[0-9a-f]{40}\S*", re.I)
_HEADING = re.compile(
    r"((wallet|holder|account)[ _]?)?(address|addr)(es)?|wallet|(钱包)?地址", re.I
)

Row = tuple[int, list[str]]


def read_entries(path: Path) -> list[tuple[str, str]]:
    """Each entry's place in the file, and its text."""
    rows = _rows(path)
    start = next((i for i, (_, cells) in enumerate(rows) if any(map(_MEANT.search, cells))), None)
    if start is None:
        raise UsageError(f"{path} holds no address; it must be text or CSV, saved as UTF-8")
    heads, body = rows[:start], rows[start:]
    # A title that mentions an address is no entry, if a heading follows it.
    for index, (_, cells) in enumerate(rows[start : start + 10], start):
        if any(map(_HEADING.fullmatch, cells)) and not any(map(_MEANT.search, cells)):
            is_repeat = any(cells == earlier for _, earlier in heads)
            heads, body = (heads, body) if is_repeat else (rows[: index + 1], rows[index + 1 :])
            break
    heading = heads[-1][1] if heads else []
    body = [(line, cells) for line, cells in body if cells != heading]
    entries = []
    for column in _columns(path, heading, body):
        for line, cells in body:
            for cell in filter(None, cells[column : column + 1]):
                texts = _WHOLE.findall(cell[:2000]) or [cell]  # a label may stand beside it
                entries += [(f"{path}, line {line}", text) for text in texts]
    return entries


def _rows(path: Path) -> list[Row]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is larger than a list may be, {MAX_BYTES // 10**6} MB")
    text = content.decode("utf-8-sig", errors="replace")  # only labels can be other than ASCII
    separator = _separator(text)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise UsageError(f"{path}, line {reader.line_num}: {error}") from None
    for line, cells in rows:
        if any("\n" in cell and _MEANT.search(cell.partition("\n")[2]) for cell in cells):
            raise UsageError(f"{path}, before line {line}: a quotation mark is not closed")
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("# ")]


def _separator(text: str) -> str:
    """The mark on the most lines, since one label may hold any. A tie goes to the rarer in text."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in text.splitlines() if _MEANT.search(line)]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ","


def _columns(path: Path, heading: list[str], body: list[Row]) -> list[int]:
    columns = sorted(
        {i for _, cells in body for i, cell in enumerate(cells) if _MEANT.search(cell)}
    )
    titled = [i for i in columns if i < len(heading) and _HEADING.fullmatch(heading[i])]
    if len(titled) == 1:
        return titled
    if len(columns) > 1 and len(body) + bool(heading) > 1:
        numbers = " and ".join(str(column + 1) for column in columns[:5])
        raise UsageError(f'{path} has addresses in columns {numbers}; head the right one "address"')
    return columns

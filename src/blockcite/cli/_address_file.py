"""A list of addresses, as people keep it: plain text, or a table that a spreadsheet saved."""

import re
from pathlib import Path

from blockcite.runtime.errors import UsageError
from blockcite.session.rows import MEANT, Row, read_rows

_WHOLE = re.compile(r"\S*0x[0-9a-f]{40}\S*", re.I)
_HEADING = re.compile(
    r"((wallet|holder|account)[ _]?)?(address|addr)(es)?|wallet|(钱包)?地址", re.I
)


def read_entries(path: Path) -> list[tuple[str, str]]:
    """Each entry's place in the file, and its text."""
    rows = read_rows(path)
    start = next((i for i, (_, cells) in enumerate(rows) if any(map(MEANT.search, cells))), None)
    if start is None:
        raise UsageError(f"{path} holds no address; it must be text or CSV, saved as UTF-8")
    heads, body = rows[:start], rows[start:]
    # A title that mentions an address is no entry, if a heading follows it.
    for index, (_, cells) in enumerate(rows[start : start + 10], start):
        if any(map(_HEADING.fullmatch, cells)) and not any(map(MEANT.search, cells)):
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


def _columns(path: Path, heading: list[str], body: list[Row]) -> list[int]:
    columns = sorted({i for _, cells in body for i, cell in enumerate(cells) if MEANT.search(cell)})
    titled = [i for i in columns if i < len(heading) and _HEADING.fullmatch(heading[i])]
    if len(titled) == 1:
        return titled
    if len(columns) > 1 and len(body) + bool(heading) > 1:
        numbers = " and ".join(str(column + 1) for column in columns[:5])
        raise UsageError(f'{path} has addresses in columns {numbers}; head the right one "address"')
    return columns

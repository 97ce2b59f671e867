"""The person's own names for addresses, from a table with an address and a name in each row."""

import re
from collections.abc import Iterable
from pathlib import Path

from blockcite.evm.values import Address
from blockcite.runtime.errors import UsageError
from blockcite.runtime.untrusted import strip_hidden
from blockcite.session.rows import MEANT, Row, read_rows

MAX_LENGTH = 60
_ADDRESS = re.compile(r"(?:[\w:]+:)?(0x[0-9a-z]{3,}|\b[0-9a-f]{38,})", re.I | re.A)
_HEADING = re.compile(r"label|(name ?)?tag|name|alias|nickname|标签|名称|名字|备注", re.I)


def read_labels(paths: Iterable[Path]) -> dict[Address, str]:
    """A later file's name for an address wins. Within one file, two names are a mistake."""
    labels: dict[Address, str] = {}
    for path in paths:
        own: dict[Address, str] = {}
        for line, address, label in _entries(path):
            if own.setdefault(address, label) != label:
                raise UsageError(f"{path}, line {line}: {address} has another label above")
        labels |= own
    return labels


def _entries(path: Path) -> list[tuple[int, Address, str]]:
    rows = read_rows(path)
    if any("\ufffd" in cell or "\0" in cell for _, cells in rows for cell in cells):
        raise UsageError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    start, column = _heading(rows)
    entries = [
        (line, *_entry(cells, column, f"{path}, line {line}"))
        for line, cells in rows[start:]
        if any(map(MEANT.search, cells))
    ]
    if rows[start:] and not any(label for *_, label in entries):
        raise UsageError(f"{path} has no row with both an address and its label")
    return [entry for entry in entries if entry[2]]


def _heading(rows: list[Row]) -> tuple[int, int | None]:
    """Where the entries start, and which column has their labels, if a heading says so."""
    for index, (_, cells) in enumerate(rows[:10]):
        titled = [n for n, cell in enumerate(cells) if _HEADING.fullmatch(cell)]
        if titled and cells[1:] and not any(map(MEANT.search, cells)):
            return index + 1, titled[0]
    return 0, None


def _entry(cells: list[str], column: int | None, place: str) -> tuple[Address, str]:
    typed = [found[1] for cell in cells for found in _ADDRESS.finditer(cell)]
    if len(typed) != 1:
        raise UsageError(f"{place}: a row needs one address, 0x and 40 hex digits, and its label")
    try:
        address = Address.parse("0x" + re.sub("^0[xX]", "", typed[0]))
    except ValueError as error:
        raise UsageError(f"{place}: {typed[0][:70]} {error}") from None
    chosen = cells if column is None else cells[column : column + 1]
    texts = (" ".join(strip_hidden(_ADDRESS.sub("", " ".join(c.split()))).split()) for c in chosen)
    others = [text for text in (each.strip(" :=-'") for each in texts) if text]
    if others[1:]:
        raise UsageError(f'{place} has several columns of text; head the right one "label"')
    if others and len(others[0]) > MAX_LENGTH:
        raise UsageError(f"{place}: a label has at most {MAX_LENGTH} characters")
    return address, "".join(others)

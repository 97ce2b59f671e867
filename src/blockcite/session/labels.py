"""The person's own names for addresses, from a table with an address and a name in each row."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from blockcite.evm.chain_names import is_meant
from blockcite.evm.chains import Chain
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError
from blockcite.session.lists import MAX_LABEL, is_json, parse_list
from blockcite.session.lists.cells import CHAIN_HEADING, LABEL_HEADING, MEANT, WHOLE, as_label
from blockcite.session.lists.chains import chain_in
from blockcite.session.lists.rows import Row, at_line, is_comment, read_text, rows_of

_ADDRESS = re.compile(r"(?:[\w:]{1,60}:)?(0x[0-9a-z]{3,}|\b[0-9a-f]{38,})", re.I | re.A)


def read_labels(paths: Iterable[Path], chains: Collection[Chain] = ()) -> dict[Address, str]:
    """A later file's name for an address wins."""
    labels: dict[Address, str] = {}
    for path in paths:
        labels |= parse_labels(read_text(path), path, chains)
    return labels


def parse_labels(text: str, path: Path, chains: Collection[Chain] = ()) -> dict[Address, str]:
    """Two names for an address are a mistake.

    With `chains`, a row that names a chain counts only if that is one of them.
    """
    labels: dict[tuple[Address, str | None], str] = {}
    for line, named, address, label in _entries(text, path):
        if named and chains and not any(is_meant(named, chain) for chain in chains):
            continue
        if labels.setdefault((address, named), label) != label:
            message = Phrase(
                "{path}, line {line}: {address} has another label above",
                path=path,
                line=line,
                address=address,
            )
            raise UsageError(message)
    return {address: label for (address, _), label in labels.items()}


def _entries(text: str, path: Path) -> list[tuple[int, str | None, Address, str]]:
    if is_json(text):
        return [
            (line, named, *_entry([address, label], 1, path, line))
            for line, address, label, named in parse_list(text, path).entries
            if label and WHOLE.search(address)
        ]
    rows = [row for row in rows_of(text, path) if not is_comment(row[1])]
    if any("\ufffd" in cell or "\0" in cell for _, cells in rows for cell in cells):
        raise UsageError(Phrase("{path} is not UTF-8 text; save it as CSV UTF-8", path=path))
    start, column = _heading(rows)
    heading = rows[start - 1][1] if start else []
    at = next((n for n, cell in enumerate(heading) if CHAIN_HEADING.fullmatch(cell)), None)
    entries = [
        (line, _take_chain(cells, at), *_entry(cells, column, path, line))
        for line, cells in rows[start:]
        if any(map(MEANT.search, cells))
    ]
    if rows[start:] and not any(label for *_, label in entries):
        raise UsageError(Phrase("{path} has no row with both an address and its label", path=path))
    return [entry for entry in entries if entry[3]]


def _take_chain(cells: list[str], column: int | None) -> str | None:
    """Its cell is emptied, as an id in hex would pass for a broken address."""
    if column is None or not cells[column:] or WHOLE.search(cells[column]):
        return None
    named, cells[column] = cells[column], ""
    return chain_in(named)


def _heading(rows: list[Row]) -> tuple[int, int | None]:
    """Where the entries start, and which column has their labels, if a heading says so."""
    for index, (_, cells) in enumerate(rows[:10]):
        titled = [n for n, cell in enumerate(cells) if LABEL_HEADING.fullmatch(cell)]
        is_headed = titled or any(map(CHAIN_HEADING.fullmatch, cells))
        if is_headed and cells[1:] and not any(map(MEANT.search, cells)):
            return index + 1, next(iter(titled), None)
    return 0, None


def _entry(cells: list[str], column: int | None, path: Path, line: int) -> tuple[Address, str]:
    typed = [found[1] for cell in cells for found in _ADDRESS.finditer(cell)]
    if len(typed) != 1:
        raise at_line(path, line, "a row needs one address, 0x and 40 hex digits, and its label")
    try:
        address = Address.parse("0x" + re.sub("^0[xX]", "", typed[0]))
    except ValueError as error:
        why = Phrase("{text} {fault}", text=typed[0][:70], fault=str(error))
        raise at_line(path, line, why) from None
    chosen = cells if column is None else cells[column : column + 1]
    texts = (as_label(_ADDRESS.sub("", cell)) for cell in chosen)
    others = [text for text in (each.strip(" :=-'") for each in texts) if text]
    if others[1:]:
        message = Phrase(
            '{path}, line {line} has several columns of text; head the right one "label"',
            path=path,
            line=line,
        )
        raise UsageError(message)
    if others and len(others[0]) > MAX_LABEL:
        raise at_line(path, line, Phrase("a label has at most {most} characters", most=MAX_LABEL))
    return address, "".join(others)

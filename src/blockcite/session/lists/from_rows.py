"""The entries of a text or CSV file, which may hold titles and several tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from blockcite.evm.chain_names import is_known
from blockcite.language import Phrase, joined
from blockcite.runtime.errors import UsageError
from blockcite.session.lists import cells as kinds
from blockcite.session.lists import chains
from blockcite.session.lists.cells import beside, entries_in, is_hex
from blockcite.session.lists.chains import is_plainly_a_chain
from blockcite.session.lists.entries import AddressList, Entry
from blockcite.session.lists.rows import Row, is_comment

_HEADINGS = (kinds.ADDRESS_HEADING, kinds.HASH_HEADING, kinds.LABEL_HEADING, kinds.CHAIN_HEADING)
_AMOUNT = re.compile(r"[\W\d]*+|[$€£]?[\d.,]++(E[+-]\d+| [A-Z]{2,6})")


@dataclass
class _Line:
    number: int
    cells: list[str]
    found: list[list[str]]
    """For each cell, its entries."""
    chain: str | None
    """The one that the title above it names."""

    def rest(self, column: int) -> str:
        return beside(self.cells[column], self.found[column]) if self.cells[column:] else ""

    def texts(self) -> list[str]:
        return [text for text in map(self.rest, range(len(self.cells))) if text]

    def hex_columns(self) -> list[int]:
        return [column for column, found in enumerate(self.found) if any(map(is_hex, found))]


@dataclass
class _Table:
    heading: list[str] = field(default_factory=list)
    lines: list[_Line] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.headed = {
            kind: [column for column, cell in enumerate(self.heading) if kind.fullmatch(cell)]
            for kind in _HEADINGS
        }


def read_tables(rows: list[Row], into: AddressList) -> None:
    first, *others = _tables(rows, into)
    if others and len(first.lines) == 1 and _is_a_title(first, others[0]):
        into.skipped["not read, as it is a title above the heading"].append(
            first.lines.pop().number
        )
    for table in (first, *others):
        _read(table, into)


def _tables(rows: list[Row], into: AddressList) -> list[_Table]:
    """A chain that a title names holds until another does."""
    tables, chain, waiting = [_Table()], None, None
    for number, cells in rows:
        found = list(map(entries_in, cells))
        cells = cells if any(found) else [cell.strip("*`_ ") for cell in cells]  # Markdown's
        if not (texts := [cell for cell in cells if cell]):
            continue
        if declared := chains.declared_by(texts):
            if waiting or (chain is None and any(table.lines for table in tables)):
                raise _unclear_chain(into, number)
            chain, waiting = declared, number
        elif any(found) and is_comment(cells):
            into.skipped["not read, as it is a comment"].append(number)
        elif any(found):
            tables[-1].lines.append(_Line(number, cells, found, chain))
            waiting = None
        elif _is_a_heading(texts, tables):
            if len(tables) > 1 and not tables[-1].lines:
                tables.pop()
            tables.append(_Table(cells))
        elif not texts[1:] and is_plainly_a_chain(title := chains.bare(beside(texts[0], []))):
            chain = title
        elif not is_comment(cells) and re.search(r"\w", "".join(texts)):
            into.skipped["skipped, with no address found"].append(number)
    if waiting and any(table.lines for table in tables):
        raise _unclear_chain(into, waiting)
    return tables


def _unclear_chain(into: AddressList, line: int) -> UsageError:
    why = "it is not clear which addresses this chain is for; give each row its chain"
    return UsageError(joined(": ", [into.place([line]), why]))


def _is_a_heading(texts: list[str], tables: list[_Table]) -> bool:
    """Before any entry or heading, every row of several words is one."""
    is_first = len(tables) == 1 and not tables[0].lines and len(texts) > 1
    return is_first or any(kind.fullmatch(text) for text in texts for kind in _HEADINGS)


def _is_a_title(table: _Table, following: _Table) -> bool:
    """As in "Holders of 0x…". An address alone is an entry wherever it stands."""
    return bool(table.lines[0].texts() and following.lines and len(following.heading) > 1)


def _read(table: _Table, into: AddressList) -> None:
    column, chain_column = _entry_column(table, into), _chain_column(table)
    for line in table.lines:
        taken = _of_any_column(table, line, into) if column is None else _of(column, table, line)
        label = _label(taken[0], table, line, chain_column) if len(taken) == 1 else None
        chain = _chain(line, chain_column)
        into.entries += [Entry(line.number, text, label, chain) for text in taken]
        left = {x for found in line.found for x in found if kinds.WHOLE.search(x) or not is_hex(x)}
        if left.difference(taken) or not taken:
            why = "a name beside an address is taken for its label"
            if column is not None:
                why = Phrase('only "{heading}" is read', heading=table.heading[column])
            into.skipped[why].append(line.number)


def _entry_column(table: _Table, into: AddressList) -> int | None:
    """The column that the heading says is meant. None if there is no need to choose."""
    used = {column for line in table.lines for column, found in enumerate(line.found) if found}
    for kind in (kinds.ADDRESS_HEADING, kinds.HASH_HEADING):
        if len(titled := used.intersection(table.headed[kind])) == 1:
            return titled.pop()
    if len(table.heading) > 1:
        for line in table.lines:
            _check_one_column(line, into)
    return None


def _check_one_column(line: _Line, into: AddressList) -> None:
    if len(columns := line.hex_columns()) > 1:
        numbers = joined(" and ", (str(column + 1) for column in columns[:5]))
        why = Phrase(
            'addresses are in columns {numbers}; head the right one "address"', numbers=numbers
        )
        raise UsageError(joined(": ", [into.place([line.number]), why]))


def _of(column: int, table: _Table, line: _Line) -> list[str]:
    """Its entries in that column. A row that does not fit the heading may have them elsewhere."""
    beyond = [x for found in line.found[len(table.heading) :] for x in found if is_hex(x)]
    if taken := [*(line.found[column] if line.found[column:] else ()), *beyond]:
        return taken
    everything = [entry for found in line.found for entry in found]
    labels = table.headed[kinds.LABEL_HEADING]
    is_swapped = any(each in labels for each in line.hex_columns())
    is_astray = is_swapped or len(line.cells) < len(table.heading) or not line.texts()
    return everything if is_astray and len(everything) == 1 else []


def _of_any_column(table: _Table, line: _Line, into: AddressList) -> list[str]:
    everything = [entry for found in line.found for entry in found]
    if line.texts() and len(table.lines) > 1:
        _check_one_column(line, into)
    hexes = list(filter(is_hex, everything))
    is_labelled = len(hexes) == 1 and len(everything) == 2
    # On a line of its own, `alice.eth, 0x…` is a list of two.
    is_a_pair = len(table.lines) == 1 and all(map(kinds.MEANT.search, everything))
    return hexes if is_labelled and not is_a_pair else everything


def _chain_column(table: _Table) -> int | None:
    """The one so headed, or else one that mostly names chains, unless it is headed otherwise."""
    if headed := table.headed[kinds.CHAIN_HEADING]:
        return next((n for n in headed if table.heading[n].lower().endswith("id")), headed[0])
    for column, texts in enumerate(_columns(table)):
        heading = "".join(table.heading[column : column + 1]) if len(table.heading) > 1 else ""
        named = list(filter(is_plainly_a_chain, texts))
        is_mostly = named and 2 * sum(map(is_known, texts)) > len(texts)
        if chains.ABOUT_CHAINS.search(heading):
            if is_mostly or not all(map(str.isdigit, named)):
                return column
        elif is_mostly and not heading:
            return column
    return None


def _columns(table: _Table) -> Iterator[list[str]]:
    """The first few, each with the texts that stand in it beside the entries."""
    rests = ([line.rest(column) for column in range(len(line.cells[:8]))] for line in table.lines)
    return ([chains.bare(text) for text in texts if text] for texts in zip_longest(*rests))


def _chain(line: _Line, column: int | None) -> str | None:
    if column is None or not line.cells[column:]:
        named = chains.in_brackets(line.cells)
    elif line.found[column] and not is_known(line.cells[column]):  # an id in hex is no entry
        named = line.rest(column)
    else:
        named = line.cells[column]
    return chains.chain_in(chains.bare(named or line.chain or ""))


def _label(entry: str, table: _Table, line: _Line, chain_column: int | None) -> str | None:
    """The cell so headed, or the one under `Wallet` beside `Address`, or the only other text."""
    headed = table.headed[kinds.LABEL_HEADING][:1] or table.headed[kinds.ADDRESS_HEADING][:2]
    for cell in (line.cells[column] for column in headed if line.cells[column:]):
        if cell and entry not in cell and not kinds.WHOLE.search(cell):
            return cell
    texts = line.texts() or [
        x for found in line.found for x in found if not is_hex(x) and x != entry
    ]
    is_plain = len(line.cells) <= 2 and len(table.heading) < 2 and chain_column is None
    label = texts[0].lstrip("# ") if is_plain and len(texts) == 1 else ""
    is_a_key = len(line.cells) == 1 and any(kind.fullmatch(label) for kind in _HEADINGS)
    return None if is_a_key or _AMOUNT.fullmatch(label) else label

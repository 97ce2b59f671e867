"""The entries of a text or CSV file, which may hold titles and several tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from blockcite.evm.chain_names import is_known
from blockcite.runtime.errors import UsageError
from blockcite.session.lists import cells as kinds
from blockcite.session.lists.cells import beside, entries_in, is_hex, is_plainly_a_chain
from blockcite.session.lists.entries import AddressList, Entry
from blockcite.session.lists.rows import Row, is_comment

_HEADINGS = (kinds.ADDRESS_HEADING, kinds.HASH_HEADING, kinds.LABEL_HEADING, kinds.CHAIN_HEADING)
_AROUND_A_CHAIN = re.compile(r"^#+ *|^on +| (wallets|addresses)$", re.I)
_CHAIN_IS = re.compile(rf"[#\s-]*(?:{kinds.CHAIN_HEADING.pattern}) ?[:：=] ?(?P<chain>.+)", re.I)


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
    tables, declared, chain = [_Table()], None, None
    for number, cells in rows:
        found, texts = list(map(entries_in, cells)), [cell for cell in cells if cell]
        if said := _chain_said(texts):
            if not (declared or chain) and any(table.lines for table in tables):
                why = "it is not clear which addresses this chain is for; give each row its chain"
                raise UsageError(f"{into.place([number])}: {why}")
            declared = chain = said
        elif any(found) and is_comment(cells):
            into.skipped["not read, as it is a comment"].append(number)
        elif any(found):
            tables[-1].lines.append(_Line(number, cells, found, chain))
        elif _is_a_heading(texts, tables):
            tables.append(_Table(cells))
        else:
            if not texts[1:]:
                title = _AROUND_A_CHAIN.sub("", beside(texts[0], []))
                chain = title if is_plainly_a_chain(title) else declared
            if not is_comment(cells) and re.search(r"\w", "".join(texts)):
                into.skipped["skipped, with no address found"].append(number)
    return tables


def _chain_said(texts: list[str]) -> str | None:
    """By a line such as `Network: Base`, or those two words in cells of their own."""
    if len(texts) == 2 and is_known(texts[1]):
        texts = [": ".join(text.rstrip(":：") for text in texts)]
    said = None if texts[1:] else _CHAIN_IS.fullmatch(texts[0])
    named = said["chain"].strip("\"' ") if said else ""
    return named if is_known(named) or not entries_in(named) else None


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
        label = _label(table, line, chain_column) if len(taken) == 1 else None
        into.entries += [Entry(line.number, x, label, _chain(line, chain_column)) for x in taken]
        left = {x for found in line.found for x in found if kinds.WHOLE.search(x) or not is_hex(x)}
        if left.difference(taken) or not taken:
            read = f'only "{table.heading[column]}" is read' if column is not None else ""
            into.skipped[read or "a name beside an address is taken for its label"].append(
                line.number
            )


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
        numbers = " and ".join(str(column + 1) for column in columns[:5])
        why = f'addresses are in columns {numbers}; head the right one "address"'
        raise UsageError(f"{into.place([line.number])}: {why}")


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
    """The one so headed, or else one with no heading that mostly names chains."""
    if headed := table.headed[kinds.CHAIN_HEADING]:
        return next((n for n in headed if table.heading[n].lower().endswith("id")), headed[0])
    for column, texts in enumerate(_columns(table)):
        is_headed = len(table.heading) > 1 and any(table.heading[column : column + 1])
        is_mostly = 2 * sum(map(is_known, texts)) > len(texts)
        if is_mostly and not is_headed and any(map(is_plainly_a_chain, texts)):
            return column
    return None


def _columns(table: _Table) -> Iterator[list[str]]:
    """The first few, each with the texts that stand in it beside the entries."""
    rests = ([line.rest(column) for column in range(len(line.cells[:8]))] for line in table.lines)
    return ([_AROUND_A_CHAIN.sub("", x) for x in texts if x] for texts in zip_longest(*rests))


def _chain(line: _Line, column: int | None) -> str | None:
    named = "" if column is None else _AROUND_A_CHAIN.sub("", line.rest(column))
    if column is not None and line.cells[column:] and not named and line.found[column]:
        named = line.cells[column] if is_known(line.cells[column]) else ""  # an id in hex
    return kinds.chain_in(named or line.chain or "")


def _label(table: _Table, line: _Line, chain_column: int | None) -> str | None:
    if headed := table.headed[kinds.LABEL_HEADING]:
        cell = "".join(line.cells[headed[0] : headed[0] + 1])
        return None if kinds.WHOLE.search(cell) else cell
    texts = line.texts()
    is_plain = len(line.cells) == 2 and len(table.heading) < 2 and chain_column is None
    return texts[0] if is_plain and len(texts) == 1 and re.search(r"[^\W\d]", texts[0]) else None

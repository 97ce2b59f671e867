"""Sentences, set as their author laid them out: in lines, lists and tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from blockcite.report.check.layout import LIST_MARK, cells_of
from blockcite.report.conclusion import Runs

_EMPHASIS = re.compile(r"\*\*|`+|^#+ ")


@dataclass(frozen=True)
class Line:
    runs: Runs
    mark: str = ""
    """A list's bullet or number, with its indent."""
    opens: bool = False
    """Whether it begins a new subject or paragraph."""
    truth: bool | None = None
    """Set where a conclusion was edited: False for what it says, and True for what it should."""


@dataclass
class Table:
    headings: Sequence[Runs]
    rows: list[Sequence[Runs]] = field(default_factory=list)
    numbers: Sequence[int] = ()
    """The columns that are set to the right."""


Block = Line | Table


@dataclass(frozen=True)
class Section:
    name: str
    """The same in every language."""
    title: str
    blocks: Sequence[Block]
    warning: str = ""


def without_empty_columns(table: Table) -> Table:
    kept = [
        n
        for n in range(len(table.headings))
        if any(text for row in table.rows for text, _ in row[n])
    ]
    headings, *rows = ([row[n] for n in kept] for row in [table.headings, *table.rows])
    return Table(headings, list(rows), [kept.index(n) for n in table.numbers if n in kept])


def plain(text: str) -> Runs:
    return [(text, None)]


def one_a_line(sentences: Iterable[Runs]) -> list[Line]:
    """Code's sentences. It ends each subject with a line break."""
    lines: list[Line] = []
    opens = False
    for runs in sentences:
        lines.append(Line(_stripped(runs), opens=opens))
        opens = runs[-1][0].endswith("\n")
    return lines


def as_laid_out(sentences: Iterable[Runs]) -> list[Block]:
    blocks: list[Block] = []
    for runs, opens in _lines(sentences):
        shape = "".join("x" if line else text for text, line in runs)  # no value can part a cell
        if (cells := cells_of(shape)) is None:
            mark = found[0] if (found := LIST_MARK.match(shape)) else ""
            blocks.append(
                Line(_stripped([(runs[0][0].removeprefix(mark), None), *runs[1:]]), mark, opens)
            )
        elif not (blocks and isinstance(table := blocks[-1], Table)) or opens:
            blocks.append(Table(_cells(runs)))
        elif cells:
            table.rows.append(_cells(runs))
    return [_squared(block) if isinstance(block, Table) else block for block in blocks]


def _squared(table: Table) -> Table:
    width = max(map(len, [table.headings, *table.rows]))
    headings, *rows = ([*r, *[plain("")] * (width - len(r))] for r in [table.headings, *table.rows])
    return Table(headings, list(rows))


def _lines(sentences: Iterable[Runs]) -> Iterator[tuple[Runs, bool]]:
    """Each with whether an empty line comes before it. Emphasis is dropped."""
    line, opens = Runs(), False
    for runs in sentences:
        line += [(text if cited else _EMPHASIS.sub("", text), cited) for text, cited in runs]
        if runs[-1][0].endswith("\n"):
            yield line, opens
            line, opens = [], runs[-1][0].endswith("\n\n")
    if line:
        yield line, opens


def _cells(row: Runs) -> list[Runs]:
    cells: list[Runs] = [[]]
    for text, line in row:
        first, *others = [text] if line else text.split("|")
        cells[-1].append((first, line))
        cells += map(plain, others)
    is_closed = not any(line or text.strip() for text, line in cells[-1])
    return list(map(_stripped, cells[1:-1] if is_closed else cells[1:]))


def _stripped(runs: Runs) -> Runs:
    runs = list(runs)
    if runs and not runs[0][1]:
        runs[0] = (runs[0][0].lstrip(), None)
    if runs and not runs[-1][1]:
        runs[-1] = (runs[-1][0].rstrip(), None)
    return runs

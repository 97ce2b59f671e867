"""A query's rows as data and as facts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TYPE_CHECKING

from blockcite.engines.sql.database import MAX_CELL, MAX_ROWS, Cell
from blockcite.evm.assets import Asset
from blockcite.evm.values import Address
from blockcite.measures import stored
from blockcite.runtime import Fact, Task, Untrusted
from blockcite.runtime.facts import Kind
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.provenance import Basis
from blockcite.runtime.untrusted import TO_BE_READ, escape

if TYPE_CHECKING:
    from blockcite.engines.sql.guard import Query

MAX_FACTS = 400
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[+-]?[0-9]{1,3})?")
_INTEGERS = re.compile(r"u?(tiny|small|big|huge)?int(eger)?")
_NUMBERS = re.compile(rf"{_INTEGERS.pattern}|bignum|numeric|decimal.*|double.*|float|real")
_TIMES = re.compile(r"date|timestamp.*")

Value = bool | int | str | Untrusted | None


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[list[Value]]
    truncated: bool


@dataclass(frozen=True)
class AmountColumn:
    """A column of raw amounts, whose token is in another column, or is the same for all rows."""

    column: int
    token_column: int | None
    token: str | None
    """An address, or `native`."""


@dataclass(frozen=True)
class Unit:
    unit: str
    decimals: int | None


def parse(rows: Sequence[Sequence[Cell]], is_ours: bool) -> list[list[Fact]]:
    """Each cell as a fact with no measure yet. Text that is not ours is a stranger's."""
    return [[_parse(*cell, is_ours) for cell in row] for row in rows[:MAX_ROWS]]


def _parse(sql_type: str, text: str | None, is_ours: bool) -> Fact:
    if text is None:
        return Fact("", "NULL", kind=Kind.NULL)
    if _NUMBERS.fullmatch(sql_type) and _NUMBER.fullmatch(text) and len(text) <= MAX_CELL:
        return Fact("", f"{Decimal(text):f}")
    if sql_type == "boolean":
        return Fact("", text, kind=Kind.BOOLEAN)
    if _TIMES.fullmatch(sql_type):
        moment = re.sub(r" ([0-9:.]+)(\+00)?$", r"T\1Z", text)
        return Fact("", moment, kind=Kind.TIME)
    if not is_ours:
        quoted = Untrusted.of(text, TO_BE_READ, limit=MAX_CELL)
        return Fact("", escape(quoted.untrusted_text), kind=Kind.TEXT, text=quoted)
    if re.fullmatch(r"0x[0-9a-f]{40}", text):
        return Fact("", Address.parse(text), kind=Kind.ADDRESS)
    return Fact("", escape(text), kind=Kind.DESCRIPTION)


def table(query: "Query", raw: Sequence[Sequence[Cell]], cells: list[list[Fact]]) -> Rows:
    rows = [
        [_value(sql_type, cell) for (sql_type, _), cell in zip(*pair, strict=True)]
        for pair in zip(raw, cells, strict=False)
    ]
    return Rows(query.columns, rows, truncated=len(raw) > MAX_ROWS)


def _value(sql_type: str, cell: Fact) -> Value:
    if cell.kind in (Kind.NULL, Kind.BOOLEAN):
        return {"true": True, "false": False}.get(cell.value)
    # Past 2**53, many readers of JSON round.
    if _INTEGERS.fullmatch(sql_type) and abs(int(cell.value)) < 2**53:
        return int(cell.value)
    return cell.text or cell.value


def named(cells: list[list[Fact]]) -> Iterator[tuple[int, list[Fact], Fact]]:
    """The cells that become facts, each with its column's index and its row."""
    for number, row in enumerate(cells[: MAX_FACTS // len(cells[0])] if cells else (), 1):
        subject = next((cell.value for cell in row if cell.kind == Kind.ADDRESS), None)
        for index, cell in enumerate(row):
            yield index, row, replace(cell, name=f"cell:{number}:{index + 1}", subject=subject)


def measured(
    query: "Query",
    cells: Sequence[Fact],
    *,
    role: str | None = None,
    only_blocks: tuple[int, int] | None = None,
    lacks: tuple[stored.Lack, ...] = (),
    assets: Mapping[str, Asset] | None = None,
) -> list[Fact]:
    """Each with where it stands in the result, and all that it must not be taken without.

    `assets` are by a cell's name.
    """
    places: Mapping[str, tuple[int, int]] = {
        f"cell:{row}:{index + 1}": (row, index)
        for row in range(1, MAX_ROWS + 1)
        for index in range(len(query.columns))
    }
    facts = []
    for cell in (cell for cell in cells if cell.name in places):
        row, index = places[cell.name]
        meaning = query.meanings[index]
        measure = stored.Cell(
            row=row,
            column=index + 1,
            # The query's author chose the name, so it is kept to what cannot pass for a sentence.
            heading=re.sub(r"\W+", "_", query.columns[index])[:40],
            is_reading=meaning.is_read,
            is_rounded=meaning.is_rounded and meaning.is_read and cell.is_numeric,
            assumptions=query.assumptions,
            role=role,
            only_blocks=only_blocks,
            asset=(assets or {}).get(cell.name),
            lacks=lacks,
        )
        # As no number, a literal cannot enter a calculation and come out as a reading.
        is_literal = cell.is_numeric and not meaning.is_read
        facts.append(
            replace(
                cell,
                wording="",
                measure=measure,
                basis=Basis.STORED,
                kind=Kind.LITERAL if is_literal else cell.kind,
                assumptions=query.assumptions,
                partial=bool(only_blocks or lacks),
            )
        )
    # A result's first fact is its main value.
    numbers = [fact for fact in facts[: len(query.columns)] if fact.is_numeric]
    main = min(numbers, key=lambda fact: fact.unit is None, default=None)
    return sorted(facts, key=lambda fact: fact is not main)


def limits(task: Task, query: "Query", data: Rows) -> list[Gap]:
    gaps = []
    if data.truncated:
        text = task.say("A query gave only its first {most} rows.", most=MAX_ROWS)
        gaps.append(Gap(GapKind.CUT_SHORT, None, text))
    if query.is_filtered:
        text = task.say("A query saw only the rows open to role {role}.", role=task.role.name)
        gaps.append(note(None, text))
    return gaps

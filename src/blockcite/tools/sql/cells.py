"""A query's rows as data and as facts. `verify` compares wording, so it is part of the format."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TYPE_CHECKING

from blockcite.engines.sql.database import MAX_CELL, MAX_ROWS, Cell
from blockcite.evm.values import Address
from blockcite.runtime import Fact, Task, Untrusted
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


class _Text(Fact):
    """A plain fact prints quoted text alone. Here `display` holds the notes that follow it."""

    __slots__ = ()

    @property
    def shown(self) -> str:
        return super().shown + (self.display or "")


def parse(rows: Sequence[Sequence[Cell]], is_ours: bool) -> list[list[Fact]]:
    """Each cell as a fact with no wording yet. Text that is not ours is a stranger's."""
    return [[_parse(*cell, is_ours) for cell in row] for row in rows[:MAX_ROWS]]


def _parse(sql_type: str, text: str | None, is_ours: bool) -> Fact:
    if text is None:
        return Fact("", "NULL", kind="null")
    if _NUMBERS.fullmatch(sql_type) and _NUMBER.fullmatch(text) and len(text) <= MAX_CELL:
        return Fact("", f"{Decimal(text):f}")
    if sql_type == "boolean":
        return Fact("", text, kind="boolean")
    if _TIMES.fullmatch(sql_type):
        moment = re.sub(r" ([0-9:.]+)(\+00)?$", r"T\1Z", text)
        return Fact("", moment, kind="time")
    if not is_ours:
        quoted = Untrusted.of(text, TO_BE_READ, limit=MAX_CELL)
        return _Text("", escape(quoted.untrusted_text), kind="text", text=quoted)
    if re.fullmatch(r"0x[0-9a-f]{40}", text):
        return Fact("", Address.parse(text), kind="address")
    return Fact("", escape(text), kind="description")


def table(query: "Query", raw: Sequence[Sequence[Cell]], cells: list[list[Fact]]) -> Rows:
    rows = [
        [_value(sql_type, cell) for (sql_type, _), cell in zip(*pair, strict=True)]
        for pair in zip(raw, cells, strict=False)
    ]
    return Rows(query.columns, rows, truncated=len(raw) > MAX_ROWS)


def _value(sql_type: str, cell: Fact) -> Value:
    if cell.kind in ("null", "boolean"):
        return {"true": True, "false": False}.get(cell.value)
    # Past 2**53, many readers of JSON round.
    if _INTEGERS.fullmatch(sql_type) and abs(int(cell.value)) < 2**53:
        return int(cell.value)
    return cell.text or cell.value


def named(cells: list[list[Fact]]) -> Iterator[tuple[int, list[Fact], Fact]]:
    """The cells that become facts, each with its column's index and its row."""
    for number, row in enumerate(cells[: MAX_FACTS // len(cells[0])] if cells else (), 1):
        subject = next((cell.value for cell in row if cell.kind == "address"), None)
        for index, cell in enumerate(row):
            yield index, row, replace(cell, name=f"cell:{number}:{index + 1}", subject=subject)


def worded(task: Task, query: "Query", cells: Sequence[Fact], caveats: Sequence[str]) -> list[Fact]:
    """Each says where it stands in the result, and all that it must not be taken without."""
    places: Mapping[str, tuple[int, int]] = {
        f"cell:{row}:{index + 1}": (row, index)
        for row in range(1, MAX_ROWS + 1)
        for index in range(len(query.columns))
    }
    assumed, facts = ", ".join(query.assumptions), []
    for cell in (cell for cell in cells if cell.name in places):
        row, index = places[cell.name]
        meaning, notes = query.meanings[index], list(caveats)
        # The query's author chose the name, so it is kept to what cannot pass for a sentence.
        column = re.sub(r"\W+", "_", query.columns[index])[:40]
        wording = task.say("Query, row {row}, column `{column}`: {value}", row=row, column=column)
        fact = replace(cell, wording=wording, assumptions=query.assumptions)
        if assumed:
            notes.insert(0, task.say("assuming {literals}", literals=assumed))
        if not meaning.is_read:
            # As no number, it cannot enter a calculation and come out as a reading.
            notes.insert(0, task.say("not a reading"))
            fact = replace(fact, kind="literal" if fact.is_numeric else fact.kind)
        sign = "≈" if meaning.is_rounded and fact.is_numeric else ""
        shown = "" if fact.text else sign + fact.shown
        facts.append(replace(fact, display=f"{shown} ({'; '.join(notes)})" if notes else shown))
    # A result's first fact is its main value.
    numbers = [fact for fact in facts[: len(query.columns)] if fact.is_numeric]
    main = min(numbers, key=lambda fact: fact.unit is None, default=None)
    return sorted(facts, key=lambda fact: fact is not main)


def limits(task: Task, query: "Query", data: Rows) -> list[str]:
    notes = []
    if data.truncated:
        notes.append(task.say("A query gave only its first {most} rows.", most=MAX_ROWS))
    if query.is_filtered:
        notes.append(
            task.say("A query saw only the rows open to role {role}.", role=task.role.name)
        )
    return notes

"""A result as a client gets it: whole, or in parts that each fit."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

from blockcite.runtime import Result, Status, ToolError
from blockcite.runtime.excerpts import Slice, excerpt, most_that_fit, turns
from blockcite.runtime.result import Code
from blockcite.runtime.room import ONE_RESULT
from blockcite.serve.mcp.compact import Compact, symbols_in
from blockcite.serve.mcp.rows import lists_in, rows_stated

_ONE_FAILURE = ONE_RESULT.share(0.4)
"""Claude Code drops the middle of a failure's text beyond about 11,000 characters."""
_FIRST_NOTES = 5
"""Of `unknown`, those that come before any second row."""
_IS_CUT = (
    "This is only a part of the result, and cut.totals counts the whole. For the rest call "
    'read_more with cursor "{cursor}". Until then, do not add these up or say that they are all.'
)


@dataclass(frozen=True)
class Part:
    structured: dict[str, Any]
    text: str


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@dataclass(frozen=True)
class Whole:
    """All that parts are cut from. Its fields are JSON."""

    view: dict[str, Any]
    """The whole structured content."""
    rows: list[Sequence[Any] | None]
    """For each fact, the row that it states."""
    measures: list[str]
    symbols: dict[str, Sequence[str]]

    @staticmethod
    def of(result: Result, view: dict[str, Any]) -> "Whole":
        rows = list(map(rows_stated(result).get, range(len(result.facts))))
        return Whole(view, [*rows], [fact.meaning.id for fact in result.facts], symbols_in(result))


class Parts:
    """Some clients show a model the text, some the structured content, and some both.

    So the two hold the same facts, and must fit together.
    """

    def __init__(self, whole: Whole, key: str) -> None:
        """Each cursor starts with `key`."""
        self.key, self._pins = key, whole.view["pins"]
        self._view = {name: item for name, item in whole.view.items() if name != "pins"}
        self._room = _ONE_FAILURE if whole.view["error"] else ONE_RESULT
        self._rows = {place: (row[0], row[1]) for place, row in enumerate(whole.rows) if row}
        self._measures = whole.measures
        self._compact = Compact(whole.symbols, set(self._rows.values()))
        self._totals = {key: len(rows) for key, rows in lists_in(self._view["data"]).items()}
        self.starts = [0]
        """The first slice of each part that has been given a cursor."""

    @cached_property
    def characters(self) -> int:
        return len(as_json(self._view))

    def whole(self) -> Part | None:
        """None if it does not fit."""
        part = self._part(self._view)
        return part if self._fits(part) else None

    def is_told_before(self, number: int) -> bool:
        """Whether the earlier parts hold every row and every fact."""
        return number > len(self.starts) or self._order[self.starts[number - 1]][0] == inf

    def numbered(self, number: int) -> Part:
        start = self.starts[number - 1]

        def fits(count: int) -> bool:
            return self._fits(self._cut(number, start + count))

        stop = start + most_that_fit(len(self._order) - start, fits)
        if stop == start:
            message = "the result is too large to show, even in parts"
            raise ToolError(Status.UNAVAILABLE, Code.RESULT_TOO_LARGE, message, "Ask for less.")
        if stop < len(self._order):
            # A part ends with a turn where it can, so that a row is not parted from its facts.
            turn = bisect_left(self._order, self._order[stop][0], key=lambda entry: entry[0])
            if turn > start and fits(turn - start):
                stop = turn
            self.starts[number : number + 1] = [stop]
        return self._cut(number, stop)

    def _cut(self, number: int, stop: int) -> Part:
        slices = [each for _, each in self._order[self.starts[number - 1] : stop]]
        view, spans = excerpt(self._view, slices)
        cursor = f"{self.key}-{number + 1}" if stop < len(self._order) else None
        if cursor:
            view["unknown"] = [_IS_CUT.format(cursor=cursor), *view["unknown"]]
        cut = {"part": number, "next_cursor": cursor, "totals": self._totals, "spans": spans}
        return self._part({"status": view["status"], "cut": cut} | view)

    def _part(self, view: dict[str, Any]) -> Part:
        view = view | {"pins": self._pins}
        return Part(view, as_json(self._compact.of(view)))

    def _fits(self, part: Part) -> bool:
        # A client writes the structured content out again, perhaps with spaces and escapes.
        characters = len(json.dumps(part.structured)) + len(part.text)
        is_short = characters <= self._room.characters
        return is_short and self._room.holds(as_json(part.structured), part.text)

    @cached_property
    def _order(self) -> list[tuple[float, Slice]]:
        """Every slice with its turn, the most valuable first."""
        turn_of = turns(self._view)
        of_facts = self._turns_of_facts(turn_of)
        # Data is a fraction of the size of its facts, and a program may look no further.
        data = self._view["data"]
        in_both_forms = as_json(data), as_json(self._compact.data(data, {}))
        keeps_data = self._room.share(0.6).holds(*in_both_forms)

        def turn(each: Slice) -> float:
            match each.place:
                case ("data", *_) if keeps_data:
                    return 0
                case ("unknown", int(position)) if position < _FIRST_NOTES:
                    return 0
                case ("facts", _, "inputs", start) if start:
                    return inf
                case ("facts", int(position), *_):
                    return of_facts[position]
            return turn_of[each]

        order = [(turn(each), each) for each in turn_of]
        return sorted(order, key=lambda entry: (entry[0], entry[1].path[0] == "data"))

    def _turns_of_facts(self, turn_of: dict[Slice, int]) -> list[int]:
        """A fact has the turn of its row. Those with none take turns by measure."""
        of_rows = {each.place[:3]: turn for each, turn in reversed(turn_of.items())}
        taken, found = Counter[str](), []
        for position, measure in enumerate(self._measures):
            row = self._rows.get(position) if position else None  # the first is the main value
            found.append(of_rows.get(("data", *row), 0) if row else taken[measure])
            taken[measure] += 1
        return found

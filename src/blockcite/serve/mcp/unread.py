"""What an answer may not say while its model has seen only part of a result."""

import re
from collections.abc import Mapping, Sequence

from blockcite.evm.task import ChainTask
from blockcite.measures.derived import Calculation, Computed
from blockcite.report.unknown import partly_read
from blockcite.runtime import Fact, Result, Status, ToolError
from blockcite.serve.mcp.memory import Trace
from blockcite.serve.mcp.shelf import Shelf, mark_of

_IS_ALL = re.compile(
    r"(?<!not )\b(?:only(?! (?:a )?part| some| the first)|sole(?:ly)?|exclusively|just(?= the|.\{)"
    r"|no (?:other|more|further)|not(?:hing)? (?:\w+ ){0,2}(?:else|other|but|more)"
    r"|(?<!\bat )(?<!\bin )all|every(?:thing)?|entire"
    r"|(?:complete|full|whole) (?:list|set|holdings|portfolio))\b"
    r"|[只仅](?!.{0,4}部分)|唯一|(?<!不是)(?:全部|所有)|没有(?:其他|其它|别的)",
    re.I | re.A,
)
_OVER_MANY = re.compile(r"\+|sum|min|max")


class Unread:
    """The calls behind one answer whose results were cut, and not read to the end."""

    def __init__(
        self, shelf: Shelf, traces: Mapping[str, Trace], cited: Mapping[str, Fact]
    ) -> None:
        self._cursors, self._traces, self._cited = shelf.unread(), traces, cited
        # A program is given the whole of each result that it asks for.
        programs = (fact for fact in cited.values() if isinstance(fact.measure, Computed))
        inputs = {fact_id for fact in programs for fact_id in fact.inputs}
        for call in {id(call): call for call in (traces[i].result for i in inputs)}.values():
            self._cursors.pop(mark_of(call), None)

    def cursor(self, result: Result) -> str | None:
        return self._cursors.get(mark_of(result)) if self._cursors else None

    def marked(self, task: ChainTask, result: Result) -> Result:
        return partly_read(task, result) if self.cursor(result) else result

    def advice(self, results: Sequence[Result]) -> str:
        cursor = next(filter(None, map(self.cursor, results)), None)
        return _read_on(cursor) if cursor else ""

    def check(self, conclusion: str) -> None:
        """Refuse a claim that some facts are all, and a sum of them."""
        cursors = {i: self.cursor(self._traces[i].result) for i in self._cited}
        if (cursor := next(filter(None, cursors.values()), None)) is None:
            return
        if word := _IS_ALL.search(conclusion):
            raise _refusal(f'"{word[0]}" speaks for the whole of a result that was cut', cursor)
        for fact in self._cited.values():
            if isinstance(fact.measure, Calculation) and _OVER_MANY.search(fact.measure.expression):
                beneath = [cursors[i] for i in self._beneath(fact) if cursors[i]]
                if twice := next((each for each in beneath if beneath.count(each) > 1), None):
                    raise _refusal(f"{fact.id} is worked out over a part of a result", twice)

    def _beneath(self, fact: Fact) -> set[str]:
        seen, waiting = set[str](), list(fact.inputs)
        while waiting:
            if (fact_id := waiting.pop()) not in seen:
                seen.add(fact_id)
                waiting += self._cited[fact_id].inputs
        return seen


def _read_on(cursor: str) -> str:
    return f'Call read_more with cursor "{cursor}", and go on to the last part.'


def _refusal(message: str, cursor: str) -> ToolError:
    fix = f"{_read_on(cursor)} Or state each fact by itself, and list the rest in unknown."
    return ToolError(Status.INVALID_ARGUMENT, "unread_parts", message, fix)

"""The digits in a call or in a parameter's name, which state no value."""

import re
from collections.abc import Iterator

from blockcite.measures.contracts import ContractValue, DecodedValue, EventCount, EventTime
from blockcite.report.check.context import Context
from blockcite.report.check.layout import HEX, blank

_NAME = re.compile(r"(?<![A-Za-z0-9_$])[A-Za-z_$][A-Za-z0-9_$]*+")
_EVENT = re.compile(rf"({_NAME.pattern})\([a-z0-9,()\[\]]{{0,4000}}\)")
_USED_AS_A_NAME = re.compile(r"\(| =| events\b| 事件")


def calls_and_names(text: str, context: Context) -> Iterator[tuple[int, int]]:
    """Where a text spells a call that was made, or a name in a signature that the person gave."""
    if not context.cites_any(DecodedValue, EventCount, EventTime):
        return
    measures = [reading.measure for reading in context.readings.values()]
    if not any(isinstance(each, DecodedValue | EventCount | EventTime) for each in measures):
        return
    asked = context.asked_by_person
    calls = {c for m in measures if isinstance(m, ContractValue) for c in _spellings(m, asked)}
    for call in {blank(HEX, each) for each in calls}:
        yield from (found.span() for found in re.finditer(re.escape(call), text))
    names = set(_NAME.findall(blank(HEX, asked))) if "(" in asked else ()
    for name in _NAME.finditer(text):
        if name[0] in names and _USED_AS_A_NAME.match(text, name.end()):
            yield name.span()
    counts = [each for each in measures if isinstance(each, EventCount)]
    for event in _EVENT.finditer(text):
        if event[1] in names and any(count.is_of(event[0]) for count in counts):
            yield event.span()


def _spellings(value: ContractValue, asked: str) -> Iterator[str]:
    """Text among its arguments could say anything, so only the person may have written that."""
    if value.is_named:
        yield from (value.function, value.function + value.returns)
    if '"' not in value.call or value.call in asked:
        yield from (value.call, value.called)

"""Which row of a result's data each fact states. The two say the same, and are kept together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, product
from typing import Any

from blockcite.measures.stored import Cell
from blockcite.runtime import Result
from blockcite.runtime.excerpts import is_record, items_of

Row = tuple[str, int]
"""The key of a list or a table in `data`, and a position in it."""

_HEX = re.compile(r"0x[0-9a-fA-F]{40,64}")


def lists_in(data: Any) -> dict[str, list[Any]]:
    fields = data.items() if is_record(data) else ()
    return {
        key: list(map(list, value.items())) if isinstance(value, dict) else value
        for key, value in fields
        if isinstance(value, list | dict) and not is_record(value)
    }


def rows_stated(result: Result) -> dict[int, Row]:
    """By a fact's position, the row that has its value and its addresses, if one does."""
    rows_with, addresses = _index(result.data)
    stated, times = {}, Counter[Row]()
    for position, fact in enumerate(result.facts):
        if isinstance(fact.measure, Cell):
            stated[position] = ("rows", fact.measure.row - 1)
        elif rows_with:
            value = fact.text.untrusted_text if fact.text else fact.value
            found = (rows_with.get((value, address), ()) for address in sorted(fact.mentions))
            shared = Counter(chain.from_iterable(found))
            if alike := [row for row, count in shared.items() if count >= min(addresses[row], 2)]:
                best = max(alike, key=lambda row: (shared[row], -times[row], -addresses[row]))
                stated[position] = best
                times[best] += 1
    return stated


def _index(data: Any) -> tuple[dict[tuple[str, str], list[Row]], dict[Row, int]]:
    """The rows that have a value and an address or hash, and how many of those each row has."""
    rows_with: dict[tuple[str, str], list[Row]] = defaultdict(list)
    addresses: dict[Row, int] = {}
    for key, rows in lists_in(data).items():
        for n, row in enumerate(rows):
            strings = list(dict.fromkeys(_strings(row)))
            about = list(filter(_HEX.fullmatch, strings))
            addresses[key, n] = len(about)
            for value, address in product(strings, about):
                if value != about[0]:  # which only says whom the row is about, as many a fact does
                    rows_with[value, address.lower()].append((key, n))
    return rows_with, addresses


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in items_of(value):
            yield from _strings(item)

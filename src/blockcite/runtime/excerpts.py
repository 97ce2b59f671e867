"""Cutting a long JSON value into excerpts that keep its shape, and that together are all of it.

Lists, tables keyed by data, and long strings are cut. A record keeps every field in each excerpt.
"""

import json
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from blockcite.runtime.room import ONE_RESULT
from blockcite.runtime.untrusted import fenced_slice

Path = tuple[str | int, ...]
"""A record's fields by name, and the items of a list or a table by position."""
Spans = dict[str, dict[str, int]]
"""For each thing that an excerpt has less than all of: `from`, `shown` and `of`."""

_MOST_FIELDS = 50
_SHORT_TEXT = 500
_RUN = 100
"""How many ids go together, in a long list of them."""
_ONE_ITEM = ONE_RESULT.share(1 / 3)
# Up to the end of a line, or else of a word, so that no number is cut in two.
_CHUNK = re.compile(r".{1,500}\Z|.{1,499}\n|.{1,499} |.{1,500}", re.S)


class Slice(NamedTuple):
    """Items of the list or table at `path`, or characters of the string there."""

    path: Path
    start: int
    stop: int

    @property
    def place(self) -> Path:
        return (*self.path, self.start)


def is_record(value: Any) -> bool:
    """Whether it is an object of a few named fields, unlike a table keyed by address."""
    is_small = isinstance(value, dict) and len(value) <= _MOST_FIELDS
    return is_small and all(key.isidentifier() for key in value)


def items_of(value: list[Any] | dict[str, Any]) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value


def turns(value: Any) -> dict[Slice, int]:
    """Every slice of a value, with its turn: each list gives its first item, then its second.

    So an excerpt of the earliest turns has the head of every list, however long the others are.
    """
    taken, found = Counter[Path](), {}
    for each in _slices(value, ()):
        outermost = each.path[: [type(step) for step in each.place].index(int)]
        found[each] = taken[outermost]
        taken[outermost] += 1
    return found


def _slices(value: Any, path: Path) -> Iterator[Slice]:
    if _is_fixed(value, path):
        return
    if isinstance(value, str):
        yield from (Slice(path, *chunk.span()) for chunk in _CHUNK.finditer(value))
    elif is_record(value):
        for key, item in value.items():
            yield from _slices(item, (*path, key))
    elif _is_many_ids(value):
        yield from (Slice(path, n, min(n + _RUN, len(value))) for n in range(0, len(value), _RUN))
    else:
        for n, item in enumerate(items_of(value)):
            inner = [] if _goes_whole(item) else list(_slices(item, (*path, n)))
            yield from inner or [Slice(path, n, n + 1)]


def _is_fixed(value: Any, path: Path) -> bool:
    """Whether it goes wherever the record that holds it does."""
    if isinstance(value, str):
        return len(value) <= _SHORT_TEXT
    return not isinstance(value, list | dict) or path[-1:] == ("flags",)


def _is_many_ids(value: Any) -> bool:
    is_long = isinstance(value, list) and len(value) > _RUN
    return is_long and all(isinstance(item, str) and len(item) <= 12 for item in value)


def _goes_whole(item: Any) -> bool:
    if isinstance(item, dict) and any(map(_is_many_ids, item.values())):
        return False
    return _ONE_ITEM.holds(json.dumps(item))


def excerpt(whole: Any, slices: Sequence[Slice]) -> tuple[Any, Spans]:
    """The value with only these slices, in its own order, and what that leaves short."""
    taken: dict[Path, list[range]] = defaultdict(list)
    entered: dict[Path, set[int]] = defaultdict(set)
    for each in slices:
        taken[each.path].append(range(each.start, each.stop))
        for depth, step in enumerate(each.path):
            if isinstance(step, int):
                entered[each.path[:depth]].add(step)
    spans: Spans = {}

    def note(path: Path, start: int, shown: int, total: int) -> None:
        if shown < total:
            spans[".".join(map(str, path))] = {"from": start, "shown": shown, "of": total}

    def cut(value: Any, path: Path) -> Any:
        if _is_fixed(value, path):
            return value
        if is_record(value):
            return {key: cut(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, str):
            start = min((run.start for run in taken[path]), default=0)
            stop = max((run.stop for run in taken[path]), default=0)
            note(path, start, stop - start, len(value))
            return fenced_slice(value, start, stop)
        items, inside = items_of(value), entered[path]
        places = sorted(inside.union(chain.from_iterable(taken[path])))
        note(path, min(places, default=0), len(places), len(items))
        kept = [cut(items[n], (*path, n)) if n in inside else items[n] for n in places]
        if isinstance(value, list):
            return kept
        keys = list(value)
        return {keys[n]: item for n, item in zip(places, kept, strict=True)}

    return cut(whole, ()), spans


def most_that_fit(count: int, fits: Callable[[int], bool]) -> int:
    """The largest number up to `count` that fits, without trying one far beyond it."""
    beyond = 64
    while beyond < count and fits(beyond):
        beyond *= 2
    return bisect_left(range(1, min(beyond, count) + 1), True, key=lambda n: not fits(n))

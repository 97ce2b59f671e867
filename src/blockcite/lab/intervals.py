"""Rates and their intervals. They describe these questions, and not questions in general."""

from collections.abc import Iterable, Mapping, Sequence
from math import comb, sqrt
from typing import TypedDict, TypeVar

Key = TypeVar("Key")

_Z = 1.959964
ALPHA = 0.05


class Rate(TypedDict):
    count: int
    of: int
    rate: float
    low: float
    high: float


class Difference(TypedDict):
    pairs: int
    rose: int
    fell: int
    difference: float
    low: float
    high: float
    p: float


def rate(marks: Sequence[bool]) -> Rate:
    """With Wilson's 95% interval, which stays honest at none and at all."""
    count, n = sum(marks), len(marks)
    centre = (count + _Z**2 / 2) / (n + _Z**2)
    margin = _Z * sqrt(count * (n - count) / n + _Z**2 / 4) / (n + _Z**2)
    low, high = round(max(centre - margin, 0), 4), round(min(centre + margin, 1), 4)
    return Rate(count=count, of=n, rate=round(count / n, 4), low=low, high=high)


def difference(pairs: Sequence[tuple[bool, bool]]) -> Difference:
    """Second less first, with Agresti and Min's 95% interval and McNemar's exact two-sided p."""
    rose, fell = sum(b and not a for a, b in pairs), sum(a and not b for a, b in pairs)
    n = len(pairs) + 2
    centre = (rose - fell) / n
    margin = _Z * sqrt(rose + fell + 1 - (rose - fell) ** 2 / n) / n
    tail = sum(comb(rose + fell, k) for k in range(min(rose, fell) + 1)) / 2 ** (rose + fell)
    return Difference(
        pairs=len(pairs),
        rose=rose,
        fell=fell,
        difference=round((rose - fell) / len(pairs), 4),
        low=round(max(centre - margin, -1), 4),
        high=round(min(centre + margin, 1), 4),
        p=min(2 * tail, 1),
    )


def all_of_k(repeats: Iterable[Sequence[bool]], k: int) -> float:
    """The chance that k repeats of a question all succeed, averaged over the questions."""
    chances = [comb(sum(marks), k) / comb(len(marks), k) for marks in repeats]
    return round(sum(chances) / len(chances), 4)


def significant(p_values: Mapping[Key, float]) -> set[Key]:
    """By Holm's method: all the tests together raise a false alarm at most ALPHA of the time."""
    passed: set[Key] = set()
    for key in sorted(p_values, key=p_values.__getitem__):
        if p_values[key] > ALPHA / (len(p_values) - len(passed)):
            break
        passed.add(key)
    return passed

"""Address poisoning: transfers planted in a history so that a wrong address gets copied."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from blockcite.evm.flags import Flag
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.ledger.movement import Movement

_RESERVED = "0x" + "0" * 12
"""The zero address, burn addresses and precompiles begin so, and resemble each other."""


def look_alikes(
    newest_first: Sequence[Movement], me: Address, fakes: Container[Address]
) -> set[Address]:
    """Parties that share the first and last four digits, or the last seven, with an earlier one.

    Poison imitates what is already in the history, so of each family the original is the first
    that took part in a real transfer: one that moved something, of a token that is no fake.
    """
    oldest_first = newest_first[::-1]
    real_first = sorted(oldest_first, key=lambda each: not each.amount or each.token in fakes)
    families: defaultdict[str, list[Address]] = defaultdict(list)
    for party in dict.fromkeys([me, *(each.counterparty(me) for each in real_first)]):
        if party is None or party.startswith(_RESERVED):
            continue
        digits = party[2:].lower()
        families[f"{digits[:4]}…{digits[-4:]}"].append(party)
        families[digits[-7:]].append(party)
    return {party for family in families.values() for party in family[1:]}


def flags_of(
    movement: Movement, me: Address, fakes: Container[Address], twins: Container[Address]
) -> list[Flag]:
    checks = {
        Flag.ZERO_VALUE: movement.amount == 0,
        Flag.LOOK_ALIKE_ADDRESS: movement.counterparty(me) in twins,
        Flag.IMITATES_KNOWN_SYMBOL: movement.token in fakes,
    }
    return [flag for flag, raised in checks.items() if raised]


def busiest(
    movements: Sequence[Movement],
    me: Address,
    fakes: Container[Address],
    twins: Container[Address],
    most: int,
) -> list[tuple[Address, int]]:
    """The most frequent counterparties, counting no transfer that carries a flag."""
    parties = (each.counterparty(me) for each in movements if not flags_of(each, me, fakes, twins))
    counts = Counter(party for party in parties if party)
    del counts[me], counts[ZERO_ADDRESS]
    return counts.most_common(most)

"""Address poisoning: transfers planted in a history so that a wrong address gets copied."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from blockcite.evm.abi.events import Event
from blockcite.evm.flags import Flag
from blockcite.evm.values import Address


def counterparty(event: Event, me: bytes) -> bytes:
    return event.recipient if event.sender == me else event.sender


def look_alikes(newest_first: Sequence[Event], me: bytes, fakes: Container[Address]) -> set[bytes]:
    """Parties that share the first and last four digits, or the last seven, with an earlier one.

    Poison imitates what is already in the history, so of each family the original is the first
    that took part in a real transfer: one that moved something, of a token that is no fake.
    """
    oldest_first = newest_first[::-1]
    real_first = sorted(oldest_first, key=lambda e: not e.amount or e.log.address in fakes)
    families: defaultdict[str, list[bytes]] = defaultdict(list)
    for party in dict.fromkeys([me, *(counterparty(event, me) for event in real_first)]):
        if party[:6] == bytes(6):
            continue  # the zero address, burn addresses and precompiles resemble each other
        digits = party.hex()
        families[f"{digits[:4]}…{digits[-4:]}"].append(party)
        families[digits[-7:]].append(party)
    return {party for family in families.values() for party in family[1:]}


def flags_of(event: Event, me: bytes, fakes: Container[Address], twins: set[bytes]) -> list[Flag]:
    checks = {
        Flag.ZERO_VALUE: event.amount == 0,
        Flag.LOOK_ALIKE_ADDRESS: counterparty(event, me) in twins,
        Flag.IMITATES_KNOWN_SYMBOL: event.log.address in fakes,
    }
    return [flag for flag, raised in checks.items() if raised]


def busiest(
    events: Sequence[Event], me: bytes, fakes: Container[Address], twins: set[bytes], most: int
) -> list[tuple[Address, int]]:
    """The most frequent counterparties, counting no transfer that carries a flag."""
    clean = (event for event in events if not flags_of(event, me, fakes, twins))
    counts = Counter(counterparty(event, me) for event in clean)
    del counts[me], counts[bytes(20)]
    return [(Address.of(party), count) for party, count in counts.most_common(most)]

"""The addresses that a model may read: those that the person, the settings or a result named.

A model that slips on one digit would otherwise read another account, and find a true zero there.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.runtime import Result
from blockcite.runtime.untrusted import TO_BE_READ

_ADDRESS = re.compile(r"(?<![0-9a-f])[0-9a-f]{40}(?![0-9a-f])", re.I)
_MOST_COMPARED = 2000


def addresses_in(text: str) -> list[Address]:
    return [Address.of(bytes.fromhex(digits)) for digits in _ADDRESS.findall(text)]


class NamedAddresses:
    def __init__(self, *texts: str) -> None:
        self._known = dict.fromkeys([ZERO_ADDRESS, *addresses_in(" ".join(texts))])
        self._results_seen: set[int] = set()

    def has(self, address: Address, results: Sequence[Result]) -> bool:
        for result in results if address not in self._known else ():
            if not result.error and id(result) not in self._results_seen:
                self._results_seen.add(id(result))
                # A program or a query can give back whatever it was given.
                echoed = set(addresses_in(str(result.arguments)))
                texts = [*_texts(result.data), *(f.claim for f in result.facts if not f.text)]
                found = addresses_in(" ".join(texts))
                self._known |= dict.fromkeys(each for each in found if each not in echoed)
        return address in self._known

    def nearest(self, typed: str) -> Address | None:
        known = {each.lower(): each for each in list(self._known)[:_MOST_COMPARED]}
        close = get_close_matches(typed.lower()[:100], known, n=1, cutoff=0.7)
        return known[close[0]] if close else None


def _texts(data: object) -> Iterator[str]:
    """A token's name names nothing. A document that the model is there to read may."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, list):
        yield from (text for item in data for text in _texts(item))
    elif isinstance(data, dict) and (
        "untrusted_text" not in data or TO_BE_READ in data.get("flags", ())
    ):
        yield from (text for pair in data.items() for item in pair for text in _texts(item))

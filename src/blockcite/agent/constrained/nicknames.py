"""Short names for addresses and hashes. A small model spends forty tokens on each, and slips."""

import re
from string import ascii_uppercase

_LONG = re.compile(r"(?<![0-9A-Za-z])0x(?:[0-9a-fA-F]{64}|[0-9a-fA-F]{40})(?![0-9A-Za-z])")
_SHORT = re.compile(r"(?<![0-9A-Za-z])0x[A-Z]{1,3}(?![0-9A-Za-z])")


class Nicknames:
    """0xA, 0xB and so on, in order of appearance, so that a growing text keeps its names."""

    def __init__(self) -> None:
        self._short: dict[str, str] = {}
        self.long: dict[str, str] = {}

    def shorten(self, text: str) -> str:
        return _LONG.sub(lambda found: self._name(found[0]), text)

    def restore(self, text: str) -> str:
        return _SHORT.sub(lambda found: self.long.get(found[0], found[0]), text)

    def _name(self, value: str) -> str:
        if value.lower() not in self._short:
            letters, number = "", len(self._short) + 1
            while number:
                number, letter = divmod(number - 1, len(ascii_uppercase))
                letters = ascii_uppercase[letter] + letters
            self._short[value.lower()], self.long[f"0x{letters}"] = f"0x{letters}", value
        return self._short[value.lower()]

"""A call's arguments, spelled as Foundry's `cast` takes them: `[1,2]`, `(0x…,true)`, `"text"`."""

import json
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from blockcite.evm.abi.signatures import Parameter
from blockcite.evm.values import Address
from blockcite.runtime.untrusted import escape

Argument = bool | int | Address | bytes | str | list["Argument"] | tuple["Argument", ...]
"""An array is a list."""

_DECIMAL = re.compile(
    r"([0-9]{1,100}(?:\.[0-9]{1,100})?)(?:e([0-9]{1,2}))? ?(wei|gwei|ether)?", re.I | re.A
)
_OTHER_BASE = re.compile(r"0x[0-9a-f]{1,100}|0o[0-7]{1,100}|0b[01]{1,256}", re.I | re.A)
_UNITS = {"wei": 0, "gwei": 9, "ether": 18}
_QUOTES = ("'", '"')
# In a sentence these would end the text, make a placeholder, or be tidied away.
_LIVE = re.compile(r'["\\{}\ufffc]|[^\S ]|(?<= ) ')


def parse_arguments(parameters: Sequence[Parameter], texts: Sequence[str]) -> list[Argument]:
    """A `ValueError` says which one is wrong, and repeats none."""
    if len(texts) != len(parameters):
        types = ", ".join(each.type for each in parameters)
        wanted = f"{len(parameters)} ({types})" if parameters else "none"
        raise ValueError(f"the function takes {wanted}, and was given {len(texts)}")
    values = []
    for number, (parameter, text) in enumerate(zip(parameters, texts, strict=True), 1):
        try:
            values.append(_Text(text).whole(parameter))
        except ValueError as error:
            raise ValueError(f"number {number}, of type {parameter.type}, {error}") from None
    return values


def spell_argument(value: Argument) -> str:
    """The one spelling of a value. `cast` takes it too, unless it has an escape."""
    match value:
        case bool():
            return str(value).lower()
        case int() | Address():
            return str(value)
        case bytes():
            return f"0x{value.hex()}"
        case str():
            return '"' + escape(_LIVE.sub(_as_escape, value)) + '"'
    inner = ",".join(map(spell_argument, value))
    return f"[{inner}]" if isinstance(value, list) else f"({inner})"


def addresses_among(values: Sequence[Argument]) -> Iterator[Address]:
    for value in values:
        if isinstance(value, Address):
            yield value
        elif isinstance(value, list | tuple):
            yield from addresses_among(value)


def _as_escape(found: re.Match[str]) -> str:
    short = json.dumps(found[0])[1:-1]
    return short if short != found[0] else f"\\u{ord(found[0]):04x}"


class _Text:
    """One argument, read from left to right as its type says."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def whole(self, parameter: Parameter) -> Argument:
        if parameter.type == "string" and not self._text.startswith(_QUOTES):
            return self._text.rstrip()
        value = self._value(parameter, ends="")
        if self._next():
            raise ValueError("goes on after its value has ended")
        return value

    def _value(self, parameter: Parameter, ends: str) -> Argument:
        if parameter.arrays:
            return self._array(parameter)
        if parameter.components:
            return self._tuple(parameter.components)
        if parameter.base == "string" and self._next() in _QUOTES:
            return self._quoted()
        start = self._at
        while self._at < len(self._text) and self._text[self._at] not in ends:
            self._at += 1
        word = self._text[start : self._at].strip()
        if ends and not word:
            raise ValueError('lacks a value; write an empty one as "" or 0x')
        return _elementary(parameter.base, word)

    def _array(self, parameter: Parameter) -> list[Argument]:
        self._expect("[", "needs an array, as in [1,2]")
        items = []
        while not self._takes("]"):
            items.append(self._value(parameter.item, ends=",]"))
            if self._next() != "]":
                self._expect(",", "needs a comma or ] after each item")
        if (length := parameter.arrays[-1][1:-1]) and len(items) != int(length):
            raise ValueError(f"needs {length} items in an array that has {len(items)}")
        return items

    def _tuple(self, components: Sequence[Parameter]) -> tuple[Argument, ...]:
        fault = f"needs a tuple of {len(components)}, in round brackets with commas between"
        items: list[Argument] = []
        for component in components:
            self._expect("," if items else "(", fault)
            items.append(self._value(component, ends=",)"))
        self._takes(",")
        self._expect(")", fault)
        return tuple(items)

    def _quoted(self) -> str:
        """As in `cast`, there are no escapes."""
        start = self._at + 1
        if (end := self._text.find(self._text[self._at], start)) < 0:
            raise ValueError("has a quote that is not closed")
        self._at = end + 1
        return self._text[start:end]

    def _next(self) -> str:
        while self._text[self._at : self._at + 1].isspace():
            self._at += 1
        return self._text[self._at : self._at + 1]

    def _takes(self, sign: str) -> bool:
        is_next = self._next() == sign
        self._at += is_next
        return is_next

    def _expect(self, sign: str, fault: str) -> None:
        if not self._takes(sign):
            raise ValueError(fault)


def _elementary(base: str, word: str) -> Argument:
    if base == "string":
        return word
    if base == "address":
        return Address.parse(f"0x{word}" if len(word) == 40 and "x" not in word else word)
    if base == "bool":
        if word not in ("true", "false"):
            raise ValueError("needs true or false")
        return word == "true"
    return _integer(base, word) if "int" in base else _bytes(base, word)


def _bytes(base: str, word: str) -> bytes:
    digits = re.sub("^0[xX]", "", word)
    if len(digits) % 2 or not re.fullmatch("[0-9a-fA-F]*", digits):
        raise ValueError("needs 0x and two hex digits for each byte")
    size = "24" if base == "function" else base.removeprefix("bytes")
    if size and len(digits) != 2 * int(size):
        raise ValueError(f"needs {size} bytes where it has {len(digits) // 2}")
    return bytes.fromhex(digits)


def _integer(base: str, word: str) -> int:
    digits = word.removeprefix("-")
    if _OTHER_BASE.fullmatch(digits):
        size = Fraction(int(digits, 0))
    elif found := _DECIMAL.fullmatch(digits):
        size = Fraction(found[1]) * 10 ** (int(found[2] or 0) + _UNITS[(found[3] or "wei").lower()])
    else:
        raise ValueError("needs an integer, such as 5, -5, 0xff or 1e18")
    if size.denominator > 1:
        raise ValueError("needs a whole number: give an amount in base units")
    number = int(size if digits == word else -size)
    span = 1 << int(base.partition("int")[2])
    lowest = 0 if base.startswith("u") else -span // 2
    if not lowest <= number < lowest + span:
        raise ValueError(f"has a number that {base} cannot hold")
    return number

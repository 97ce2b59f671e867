"""Decoded values as a result gives them: in order, each with its position, as far as they fit."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

from blockcite.evm.abi.codec import AbiValue, Hashed, plain
from blockcite.evm.abi.signatures import Parameter
from blockcite.evm.values import Address
from blockcite.measures.contracts import Position
from blockcite.runtime import Task, Untrusted
from blockcite.runtime.facts import Value
from blockcite.runtime.gaps import Gap, GapKind
from blockcite.runtime.untrusted import MAX_TEXT

MAX_BYTES = 2048
"""Of one value."""
MAX_PARTIES = 8
_ROOM = 100_000
"""Characters, for the values of one result."""


class Listing:
    def __init__(
        self, parameters: Sequence[Parameter], values: Sequence[AbiValue], most: int
    ) -> None:
        self.found: list[tuple[Position, Value]] = []
        """Each elementary value, and before the items of a dynamic array its length."""
        self._most, self._room = most, _ROOM
        self.has_all = self._is_each_whole = True
        self.data = self._items(parameters, values, ())

    @property
    def size(self) -> int:
        return _ROOM - self._room

    def gaps(self, task: Task, contract: Address) -> list[Gap]:
        some = task.say("{contract} gave more values than are listed.", contract=contract)
        long = task.say(
            "Long values of {contract} are cut: a string at {text} characters, bytes at {bytes}.",
            contract=contract,
            text=MAX_TEXT,
            bytes=MAX_BYTES,
        )
        texts = [some] * (not self.has_all) + [long] * (not self._is_each_whole)
        return [Gap(GapKind.CUT_SHORT, contract, text) for text in texts]

    def _items(
        self, parameters: Iterable[Parameter], values: Sequence[AbiValue], path: tuple[int, ...]
    ) -> list[Any]:
        items = []
        for index, (parameter, value) in enumerate(zip(parameters, values, strict=False)):
            if len(self.found) >= self._most or self._room <= 0:
                self.has_all = False
                break
            items.append(self._item(parameter, value, (*path, index)))
        return items

    def _item(self, parameter: Parameter, value: AbiValue, path: tuple[int, ...]) -> Any:
        if isinstance(value, tuple):
            if parameter.type.endswith("[]"):
                self.found.append((Position(path=path, type=parameter.type), len(value)))
            inner = repeat(parameter.item) if parameter.arrays else parameter.components
            return self._items(inner, value, path)
        is_cut = isinstance(value, bytes) and len(value) > MAX_BYTES
        is_hashed = isinstance(value, Hashed)
        position = Position(path=path, type=parameter.type, is_cut=is_cut, is_hashed=is_hashed)
        item = plain(value[:MAX_BYTES] if isinstance(value, bytes) else value)
        self.found.append((position, item if isinstance(value, bytes) else value))
        self._room -= len(ascii(item))
        if is_cut or (isinstance(value, Untrusted) and "truncated" in value.flags):
            self._is_each_whole = False
        return item


def parties_among(values: Iterable[object]) -> tuple[Address, ...]:
    return tuple(dict.fromkeys(each for each in values if isinstance(each, Address)))[:MAX_PARTIES]

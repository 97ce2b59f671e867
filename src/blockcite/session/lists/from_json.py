"""The entries of a JSON file: an array, a table of names, or a wallet's address book."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from blockcite.evm.chain_names import id_of
from blockcite.evm.pasted import is_name
from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError
from blockcite.session.lists import cells as kinds
from blockcite.session.lists.cells import entries_in
from blockcite.session.lists.chains import chain_in, is_plainly_a_chain
from blockcite.session.lists.entries import AddressList, Entry

_MAX_DEPTH = 100
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')

Found = tuple[str, str | None, str | None]
"""A string of the file, its label and its chain."""


def read_json(value: Any, text: str, into: AddressList) -> None:
    if _is_too_deep(value):
        raise UsageError(Phrase("{path} is nested too deeply", path=into.path))
    lines = _lines_of_strings(text)
    for string, label, chain in _walk(value, None, None):
        line = lines[string].popleft() if lines[string] else 1
        entries = entries_in(string)
        into.entries += [Entry(line, entry, label, chain) for entry in entries]
        if string.strip() and not entries:
            into.skipped["a text was skipped, with no address found"].append(line)
    for string, left in lines.items():
        if left and _is_an_entry(string):
            into.skipped["an address under another key, or a repeated key, was not read"] += left


def _is_too_deep(value: Any) -> bool:
    """Python's own limit is no guard: py-evm raises it beyond what the stack can hold."""
    level = [value]
    for _ in range(_MAX_DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [x for items in inner for x in items if isinstance(x, dict | list)]
    return bool(level)


def _is_an_entry(string: str) -> bool:
    return bool(kinds.WHOLE.search(string)) or is_name(string)


def _as_objects(value: list[Any]) -> list[Any]:
    """A table of arrays under their heading, as a spreadsheet's API gives it."""
    if value and all(isinstance(row, list) for row in value):
        heading = [cell if isinstance(cell, str) else "" for cell in value[0]]
        if any(map(kinds.ADDRESS_HEADING.fullmatch, heading)):
            return [dict(zip(heading, row, strict=False)) for row in value[1:]]
    return value


def _lines_of_strings(text: str) -> defaultdict[str, deque[int]]:
    lines: defaultdict[str, deque[int]] = defaultdict(deque)
    for number, line in enumerate(text.split("\n"), 1):
        for quoted in _STRING.findall(line):
            with suppress(ValueError):
                lines[json.loads(quoted)].append(number)
    return lines


def _walk(value: Any, label: str | None, chain: str | None) -> Iterator[Found]:
    if isinstance(value, str):
        yield value, label, chain
    elif isinstance(value, list):
        yield from (found for item in _as_objects(value) for found in _walk(item, None, chain))
    elif isinstance(value, dict):
        yield from _of_object(value, label, _under(kinds.CHAIN_HEADING, value) or chain)


def _of_object(fields: dict[str, Any], label: str | None, chain: str | None) -> Iterator[Found]:
    chain, label = chain and chain_in(chain), _under(kinds.LABEL_HEADING, fields) or label
    main = _under(kinds.ADDRESS_HEADING, fields) or _under(kinds.HASH_HEADING, fields)
    if main:
        yield main, label, chain
    for key, value in fields.items():
        if _is_an_entry(key):
            inner = value if isinstance(value, dict) else {"name": value}
            own = _under(kinds.CHAIN_HEADING, inner) or chain
            yield (found := (key, _under(kinds.LABEL_HEADING, inner), own))
            if _under(kinds.ADDRESS_HEADING, inner) == key:
                yield found  # so that the line which repeats it counts as read
        elif kinds.CHAIN_HEADING.fullmatch(key) and _named(value):
            continue
        elif isinstance(value, dict | list):
            yield from _walk(value, None, key if id_of(key) else chain)
        elif isinstance(value, str) and not main:
            if is_plainly_a_chain(key):
                yield value, label, key
            elif entries_in(value):
                yield value, label or key, chain


def _under(heading: re.Pattern[str], fields: dict[str, Any]) -> str | None:
    """The plain value of the first such key. A chain may be an object, or several."""
    for key, value in fields.items():
        if heading.fullmatch(key):
            if heading is kinds.CHAIN_HEADING:
                value = _named(value)
            if isinstance(value, str | int | float):
                return str(value)
    return None


def _named(chain: Any) -> str | None:
    """None for a table by chain, as `"networks": {"base": …}` is, or for a list of such."""
    if isinstance(chain, list):
        is_plain = chain and all(isinstance(each, str | int) for each in chain)
        return ", ".join(map(str, chain)) if is_plain else None
    if isinstance(chain, dict):
        chain = next((chain[key] for key in ("chainId", "id", "name") if key in chain), None)
    return str(chain) if isinstance(chain, str | int | float) else None

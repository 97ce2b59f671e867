"""The entries of a JSON file: an array, a table of names, or a wallet's address book."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from blockcite.evm.chain_names import id_of
from blockcite.session.lists import cells as kinds
from blockcite.session.lists.cells import entries_in
from blockcite.session.lists.entries import AddressList, Entry

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')

Found = tuple[str, str | None, str | None]
"""A string of the file, its label and its chain."""


def read_json(value: Any, text: str, into: AddressList) -> None:
    lines = _lines_of_strings(text)
    for string, label, chain in _walk(value, None, None):
        line = lines[string].popleft() if lines[string] else 1
        entries = entries_in(string)
        into.entries += [Entry(line, entry, label, chain) for entry in entries]
        if string.strip() and not entries:
            into.skipped["a text was skipped, with no address found"].append(line)
    for string, left in lines.items():
        if left and kinds.WHOLE.search(string):
            into.skipped["an address under another key, or a repeated key, was not read"] += left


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
        yield from (found for item in value for found in _walk(item, None, chain))
    elif isinstance(value, dict):
        yield from _of_object(value, label, _under(kinds.CHAIN_HEADING, value) or chain)


def _of_object(fields: dict[str, Any], label: str | None, chain: str | None) -> Iterator[Found]:
    chain, label = chain and kinds.chain_in(chain), _under(kinds.LABEL_HEADING, fields) or label
    main = _under(kinds.ADDRESS_HEADING, fields) or _under(kinds.HASH_HEADING, fields)
    if main:
        yield main, label, chain
    for key, value in fields.items():
        if kinds.WHOLE.search(key):
            inner = value if isinstance(value, dict) else {"name": value}
            own = _under(kinds.CHAIN_HEADING, inner) or chain
            yield key, _under(kinds.LABEL_HEADING, inner), own
        elif isinstance(value, dict | list):
            yield from _walk(value, None, key if id_of(key) else chain)
        elif isinstance(value, str) and not (main or kinds.CHAIN_HEADING.fullmatch(key)):
            if kinds.is_plainly_a_chain(key):
                yield value, label, key
            elif entries_in(value):
                yield value, label or key, chain


def _under(heading: re.Pattern[str], fields: dict[str, Any]) -> str | None:
    """The plain value of the first such key. A chain may be an object, with its `id`."""
    for key, value in fields.items():
        if heading.fullmatch(key):
            if isinstance(value, dict) and heading is kinds.CHAIN_HEADING:
                value = value.get("id")
            if isinstance(value, str | int | float):
                return str(value)
    return None

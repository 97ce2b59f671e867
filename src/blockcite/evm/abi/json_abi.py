"""The signatures in an ABI, as compilers, explorers and libraries hand one out."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from blockcite.evm.abi.signatures import MAX_DEPTH, Signature, parse_declaration
from blockcite.runtime.reading import parse_json

_NAME = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_TYPE = re.compile(r"([a-z][a-z0-9]*)((?:\[[0-9]*\])*)")
_KINDS = ("function", "event", "error")
_DECLARATION = re.compile(r"\s*(function|event|error|constructor|fallback|receive)\b")
_HAS_NO_HASH = re.compile(r"(constructor|fallback|receive)\s*\(.*|event\s.*\)\s*anonymous\s*;?")

_parsed = lru_cache(maxsize=4096)(parse_declaration)
"""A project's contracts repeat what they inherit."""


def entries_in(document: object) -> list[Any] | None:
    """The ABI that a JSON value is or holds. None if it is something else."""
    match document:
        case {"abi": inner} | {"output": {"abi": inner}} | {"status": "1", "result": inner}:
            document = inner
    if isinstance(document, str) and document.lstrip().startswith("["):
        document = parse_json(document.encode(errors="replace"), "its ABI")
    if isinstance(document, list) and (not document or any(map(_is_entry, document))):
        return document
    return None


def _is_entry(value: object) -> bool:
    match value:
        case str():
            return bool(_DECLARATION.match(value))
        case {"type": str(kind)}:
            return bool(_DECLARATION.fullmatch(kind))
    return isinstance(value, dict) and value.keys() >= {"name", "inputs"}


def signatures_in(entries: Iterable[object], called: str = "entry") -> Iterator[Signature]:
    """Skips what nothing can be decoded by, such as a constructor or a library's own types.

    A person writes a declaration, so one that is faulty is a `ValueError` that gives its place.
    """
    for place, entry in enumerate(entries, 1):
        if isinstance(entry, dict):
            with suppress(ValueError):
                yield _parsed(_declaration(entry))
        elif not isinstance(entry, str):
            raise ValueError(f"{called} {place} is neither an object nor a declaration")
        elif (text := entry.strip()) and not _HAS_NO_HASH.fullmatch(text):
            try:
                yield _parsed(text)
            except ValueError as error:
                raise ValueError(f"{called} {place} {error}") from None


def _declaration(entry: dict[str, Any]) -> str:
    kind = entry.get("type", "function")
    if kind not in _KINDS or entry.get("anonymous"):
        raise ValueError("has no hash")
    inputs = _parameters(entry.get("inputs", []), may_be_indexed=kind == "event")
    outputs = _parameters(entry.get("outputs") or []) if kind == "function" else ""
    return f"{kind} {_matched(_NAME, entry.get('name'))[0]}{inputs}{outputs}"


def _parameters(listed: object, depth: int = 0, may_be_indexed: bool = False) -> str:
    if depth > MAX_DEPTH or not isinstance(listed, list):
        raise ValueError("is no list of parameters")
    return f"({', '.join(_parameter(each, depth, may_be_indexed) for each in listed)})"


def _parameter(fields: object, depth: int, may_be_indexed: bool) -> str:
    if not isinstance(fields, dict):
        raise ValueError("is no parameter")
    base, arrays = _matched(_TYPE, fields.get("type")).groups()
    if base == "tuple":
        base = _parameters(fields.get("components"), depth + 1)
    indexed = "indexed" if may_be_indexed and fields.get("indexed") else ""
    name = fields.get("name")
    name = _matched(_NAME, name)[0] if name and name != "indexed" else ""
    return f"{base}{arrays} {indexed} {name}"


def _matched(pattern: re.Pattern[str], value: object) -> re.Match[str]:
    """Each word is checked alone, so that none can add to the declaration that it is put in."""
    if isinstance(value, str) and (found := pattern.fullmatch(value)):
        return found
    raise ValueError("is not one plain word")

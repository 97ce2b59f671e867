"""Opening a saved report. One that is too large to load whole is read from its file in parts."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError

from blockcite.language import Phrase
from blockcite.report.parts import LISTS, InParts, has_parts, split
from blockcite.report.schema import (
    CallMade,
    Evidence,
    Report,
    Statement,
    Unknown,
    load_report,
    validated_report,
)
from blockcite.report.schema.limits import MAX_BYTES
from blockcite.report.schema.proofs import Part
from blockcite.runtime.errors import UsageError
from blockcite.runtime.tool import describe_errors

MAX_BYTES_IN_PARTS = 20_000_000_000
_MAX_TOKENS_IN_HEAD = 20_000_000
_MAX_TOKENS_IN_ENTRY = 2_000
_MAX_DEPTH = 32
_ENTRIES: dict[str, type[Part]] = dict(
    zip(LISTS, (Evidence, CallMade, Statement, Unknown), strict=True)
)


def open_report(path: Path | str) -> InParts:
    size = (path := Path(path)).stat().st_size
    if size <= MAX_BYTES:
        return InParts.of(load_report(path))
    if size > MAX_BYTES_IN_PARTS:
        message = Phrase(
            "{path} is larger than a report may be, {most} GB",
            path=path,
            most=MAX_BYTES_IN_PARTS // 10**9,
        )
        raise UsageError(message)
    head = _head(path)
    return InParts(head, lambda lists=LISTS: split(head, {k: _entries(path, k) for k in LISTS}))


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    import ijson

    with path.open("rb") as file:
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            file.seek(0)
        try:
            yield file
        except (ijson.JSONError, UnicodeError):
            message = Phrase("{path} is not JSON in UTF-8, or was cut short", path=path)
            raise UsageError(message) from None


def _head(path: Path) -> Report:
    """One pass, which builds every field but the long lists, and measures their entries."""
    import ijson

    builder, depth, key = ijson.ObjectBuilder(), 0, ""
    in_head = in_entry = 0
    with _opened(path) as file:
        for event, value in ijson.basic_parse(file, use_float=True):
            depth -= event in ("end_map", "end_array")
            if depth == 1 and event == "map_key":
                key = value
            if depth > 1 and key in LISTS:
                in_entry = in_entry + 1 if depth > 2 else 0
            else:
                in_head += 1
                builder.event(event, value)
            depth += event in ("start_map", "start_array")
            is_too_much = in_head > _MAX_TOKENS_IN_HEAD or in_entry > _MAX_TOKENS_IN_ENTRY
            if is_too_much or depth > _MAX_DEPTH:
                raise UsageError(Phrase("{path} holds more than any report does", path=path))
    fields = builder.value
    has_index = isinstance(fields, dict) and fields.get("parts")
    if has_index and has_parts(head := validated_report(fields, path)):
        return head
    message = Phrase(
        "{path} is larger than a report may be, {most} MB", path=path, most=MAX_BYTES // 10**6
    )
    raise UsageError(message)


def _entries(path: Path, key: str) -> Iterator[Part]:
    import ijson

    with _opened(path) as file:
        for index, entry in enumerate[Any](ijson.items(file, f"{key}.item", use_float=True)):
            try:
                yield _ENTRIES[key].model_validate(entry)
            except ValidationError as error:
                where = f"{key}.{index}.{describe_errors(error)}"
                message = Phrase("{path} is damaged: {faults}", path=path, faults=where)
                raise UsageError(message) from None

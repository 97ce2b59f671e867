"""Reading files that anyone may have written, within limits that are checked before parsing."""

import json
import re
import tomllib
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema

from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError

MAX_JSON_VALUES = 2_500_000
_FREE_CONTAINERS, _BYTES_FOR_A_CONTAINER = 300_000, 50
MAX_TOML_BYTES = 2_000_000
MAX_TOML_VALUES = 100_000
MAX_TOML_DEPTH = 32
MAX_TOML_WORD = 200

_TOML_TEXT = re.compile(  # each alternative also takes a text that is never closed
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5} | "(?:[^"\\\n]++|\\.)*+"? | \#[^\n]*'''
    r"""| '''(?:[^']++|'(?!''))*+'{0,5} | '[^'\n]*'?""",
    re.S | re.X,
)
_COLLECTIONS = ("list", "tuple", "set", "frozenset", "dict")


class FailsFast:
    """In such a model, each list and table stops at its first fault. Each costs a kilobyte."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        waiting: list[Any] = [schema := handler(source)]
        followed = set()
        while waiting:
            match part := waiting.pop():
                case list(inner):
                    waiting += inner
                case {"type": "definition-ref", "schema_ref": str(name)}:
                    if name not in followed:  # as to a plain dataclass
                        followed.add(name)
                        with suppress(LookupError):
                            waiting.append(handler.resolve_ref_schema(part))
                case dict(inner):
                    if inner.get("type") in _COLLECTIONS:
                        inner["fail_fast"] = True
                    waiting += (inner[key] for key in inner.keys() - {"default", "metadata"})
        return schema


def read_limited(path: Path, most: int, kind: str) -> bytes:
    """`kind` is what the file should be, as in "a report". A pipe's size is not known ahead."""
    with path.open("rb") as file:
        content = file.read(most + 1)
    if len(content) > most:
        message = Phrase(
            "{path} is larger than {kind} may be, {most} MB",
            path=path,
            kind=kind,
            most=most // 10**6,
        )
        raise UsageError(message)
    return content


def check_json_size(content: bytes, name: object, most: int = MAX_JSON_VALUES) -> None:
    """Three bytes can spell a value that takes a hundred once it is parsed."""
    if sum(map(content.count, b"{[,")) > most:
        message = Phrase(
            "{name} holds more than {most:,} values, which is too many", name=name, most=most
        )
        raise UsageError(message)
    containers = sum(map(content.count, b"{[")) - content.count(b"{f")  # that is a placeholder
    if containers > _FREE_CONTAINERS + len(content) // _BYTES_FOR_A_CONTAINER:
        raise UsageError(
            Phrase("{name} is nested too deeply, or has too many objects for its size", name=name)
        )


def parse_json(content: bytes, name: object, most: int = MAX_JSON_VALUES) -> Any:
    check_json_size(content, name, most)
    try:
        return json.loads(content)
    except RecursionError:
        raise UsageError(Phrase("{name} is nested too deeply", name=name)) from None
    except (json.JSONDecodeError, UnicodeError) as error:
        message = Phrase("{name} is not JSON: {error}", name=name, error=str(error))
        raise UsageError(message) from None
    except ValueError:
        message = Phrase("{name} is not JSON that can be read: a number is too long", name=name)
        raise UsageError(message) from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = read_limited(path, MAX_TOML_BYTES, "a TOML file").decode("utf-8-sig")
    except UnicodeError:
        raise UsageError(Phrase("{path} is not UTF-8 text; save it as UTF-8", path=path)) from None
    _check_toml_size(text, path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        why = str(error)[:300] + _stray_character(text)
        raise UsageError(f"{path} is not valid TOML: {why}") from None


def _stray_character(text: str) -> str:
    """What a web page or a word processor leaves, and the eye takes for a space or a quote."""
    for line, content in enumerate(_without_strings(text).split("\n"), 1):
        if stray := re.search(r"[^\0-\x7f]", content):
            name = unicodedata.name(stray[0], "control character").lower()
            return f". Line {line} has U+{ord(stray[0]):04X} ({name}) outside quotes"
    return ""


def _without_strings(text: str) -> str:
    return _TOML_TEXT.sub(lambda found: "\n" * found[0].count("\n"), text)


def _check_toml_size(text: str, path: Path) -> None:
    """`tomllib` takes a kilobyte for each table, and for a dotted key the square of its length."""
    bare = _without_strings(text)
    if sum(map(bare.count, "[{.=,")) > MAX_TOML_VALUES:
        raise UsageError(f"{path} holds more than {MAX_TOML_VALUES:,} keys and values")
    depth = 0
    for line, content in enumerate(bare.split("\n"), 1):
        for piece in re.finditer(r"[^=,\[\]{}]+|.", content):
            depth += (piece[0] in "[{") - (piece[0] in "]}")
            if depth + piece[0].count(".") > MAX_TOML_DEPTH:
                raise UsageError(f"{path}, line {line}: it is nested over {MAX_TOML_DEPTH} deep")
            if len(piece[0].strip()) > MAX_TOML_WORD:
                why = f"a number or a key is longer than {MAX_TOML_WORD} characters"
                raise UsageError(f"{path}, line {line}: {why}")

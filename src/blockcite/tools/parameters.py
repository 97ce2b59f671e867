"""The parameter types that chain tools share.

Formats are stated in descriptions, because some model servers drop `pattern` and bounds.
"""

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import Annotated

from pydantic import Field, PlainValidator, WithJsonSchema

from blockcite.evm.chains import AddressField
from blockcite.evm.values import Address

_CHAIN_ID = re.compile(r"[1-9][0-9]{0,18}")
_BLOCK_REF = re.compile(r"latest|[0-9]{1,18}")


class Part(Enum):
    """What a parameter is for, whatever it is called. It goes in the parameter's type."""

    CHAIN = auto()
    HOLDER = auto()
    TOKEN = auto()
    TOKEN_OR_ANY = auto()
    ASSET = auto()
    POOL = auto()
    CONTRACT = auto()
    FUNCTION = auto()
    ARGUMENTS = auto()
    EVENT = auto()
    TRANSACTION = auto()
    NAME = auto()
    BLOCK = auto()
    FIRST_BLOCK = auto()
    LAST_BLOCK = auto()
    MOMENT = auto()
    CURSOR = auto()
    HOPS = auto()
    EXPRESSION = auto()
    CONCLUSION = auto()
    CITED = auto()
    UNKNOWN = auto()


BLOCKS = (Part.BLOCK, Part.FIRST_BLOCK, Part.LAST_BLOCK)


def text_parameter(parse: Callable[[str], object], description: str) -> tuple[object, ...]:
    """Annotations for a string that `parse` turns into a typed value."""

    def validate(value: object) -> object:
        return parse(str(value).strip() if type(value) in (str, int) else "")

    return PlainValidator(validate), WithJsonSchema({"type": "string", "description": description})


def _chain_id(value: object) -> int:
    if type(value) not in (str, int) or not _CHAIN_ID.fullmatch(str(value)):
        raise ValueError("must be a chain's numeric id, such as 11155111")
    return int(str(value))


def _block(text: str) -> str:
    if not _BLOCK_REF.fullmatch(text):
        raise ValueError('must be "latest" or a block number in decimal')
    return text if text == "latest" else str(int(text))


def _token_or_any(text: str) -> str:
    return text if text == "any" else Address.parse(text)


def _cursor(text: str) -> str:
    if not re.fullmatch(r"start|[0-9]{1,18}-[0-9]{1,9}", text):
        raise ValueError('must be "start", or a next_cursor exactly as it was given')
    return text


def place_of(cursor: str) -> tuple[int, ...] | None:
    """A cursor is a block and a log in it, so it stays right when the range's end moves on."""
    return None if cursor == "start" else tuple(map(int, cursor.split("-")))


_BLOCK = text_parameter(_block, '"latest" or a number')

ChainId = Annotated[int, PlainValidator(_chain_id), WithJsonSchema({"type": "integer"}), Part.CHAIN]
Account = Annotated[AddressField, Field(description="0x address"), Part.HOLDER]
Token = Annotated[AddressField, Field(description="0x address, never a symbol"), Part.TOKEN]
TokenOrAny = Annotated[
    str, *text_parameter(_token_or_any, '0x address or "any"'), Part.TOKEN_OR_ANY
]
BlockRef = Annotated[str, *_BLOCK, Part.BLOCK]
FirstBlock = Annotated[str, *text_parameter(_block, 'a number; "0" for all time'), Part.FIRST_BLOCK]
LastBlock = Annotated[str, *_BLOCK, Part.LAST_BLOCK]
Cursor = Annotated[str, *text_parameter(_cursor, '"start" or next_cursor'), Part.CURSOR]

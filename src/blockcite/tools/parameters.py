"""The parameter types that chain tools share.

Formats are stated in descriptions, because some model servers drop `pattern` and bounds.
"""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import Field, PlainValidator, WithJsonSchema

from blockcite.evm.chains import AddressField
from blockcite.evm.task import check_chain_and_blocks
from blockcite.evm.values import Address
from blockcite.runtime import Rate, Tool, tool

READ_RATE = Rate(calls=6000, seconds=60)
SCAN_RATE = Rate(calls=600, seconds=60)


def chain_tool(
    group: str, rate: Rate = READ_RATE, untrusted: Sequence[str] = ()
) -> Callable[[Callable[..., Any]], Tool]:
    """Chain tools only read. A contract can word the revert reason in any one's error."""
    fields, scope = (*untrusted, "error.detail"), check_chain_and_blocks
    return tool(effect="read", group=group, scope=scope, rate=rate, timeout=180, untrusted=fields)


def text_parameter(parse: Callable[[str], object], description: str) -> tuple[object, ...]:
    """Annotations for a string that `parse` turns into a typed value."""

    def validate(value: object) -> object:
        return parse(str(value).strip() if type(value) in (str, int) else "")

    return PlainValidator(validate), WithJsonSchema({"type": "string", "description": description})


def _chain_id(value: object) -> int:
    if type(value) not in (str, int) or not re.fullmatch(r"[1-9][0-9]{0,18}", str(value)):
        raise ValueError("must be a chain's numeric id, such as 11155111")
    return int(str(value))


def _block(text: str) -> str:
    if not re.fullmatch(r"latest|[0-9]{1,18}", text):
        raise ValueError('must be "latest" or a block number in decimal')
    return text if text == "latest" else str(int(text))


def _token_or_any(text: str) -> str:
    return text if text == "any" else Address.parse(text)


ChainId = Annotated[int, PlainValidator(_chain_id), WithJsonSchema({"type": "integer"})]
Account = Annotated[AddressField, Field(description="0x address")]
Token = Annotated[AddressField, Field(description="0x address, never a symbol")]
TokenOrAny = Annotated[str, *text_parameter(_token_or_any, '0x address or "any"')]
BlockRef = Annotated[str, *text_parameter(_block, '"latest" or a number')]

"""The operator's files in the Token Lists format. They suggest tokens, and vouch for none."""

import unicodedata
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.runtime import Status, ToolError
from blockcite.runtime.errors import UsageError
from blockcite.runtime.reading import check_json_size
from blockcite.runtime.tool import describe_errors

MAX_BYTES = 10_000_000
MAX_VALUES = 1_000_000


class _Token(BaseModel):
    model_config = ConfigDict(defer_build=True)

    chain_id: int = Field(alias="chainId")
    address: str
    """Not parsed here, as lists hold other chains' kinds of address too."""
    symbol: str
    name: str
    decimals: int = Field(ge=0, le=255)


class _TokenList(BaseModel):
    model_config = ConfigDict(defer_build=True)

    tokens: list[_Token] = Field(fail_fast=True)


class Listing(NamedTuple):
    closeness: int
    address: Address
    file: str
    symbol: str
    name: str
    decimals: int


def closeness(query: str, symbol: str, name: str) -> int:
    """3 for the symbol, 2 for the name, 1 for a part of either, and 0 for no match."""
    query, symbol, name = map(_folded, (query, symbol, name))
    return 3 if query == symbol else 2 if query == name else int(query in symbol or query in name)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def search(path: Path, chain_id: int, query: str) -> list[Listing]:
    found = []
    for index, token in enumerate(_load(path).tokens):
        if token.chain_id == chain_id and (close := closeness(query, token.symbol, token.name)):
            try:
                address = Address.parse(token.address.strip())
            except ValueError as error:
                message = Phrase(
                    "is faulty: tokens.{index}.address {error}", index=index, error=str(error)
                )
                raise _unusable(path, message) from None
            found.append(
                Listing(close, address, path.name, token.symbol, token.name, token.decimals)
            )
    return found


def _load(path: Path) -> _TokenList:
    try:
        if not path.is_file():
            raise _unusable(path, "is missing, or is not a file")
        if path.stat().st_size > MAX_BYTES:
            raise _unusable(path, Phrase("is larger than {most} MB", most=MAX_BYTES // 10**6))
        check_json_size(content := path.read_bytes(), path, MAX_VALUES)
        return _TokenList.model_validate_json(content.decode("utf-8-sig"))
    except UsageError:
        raise _unusable(path, Phrase("holds more than {most:,} values", most=MAX_VALUES)) from None
    except OSError as error:
        raise _unusable(path, Phrase("cannot be read: {cause}", cause=error.strerror)) from None
    except UnicodeError:
        raise _unusable(path, "is not UTF-8 text; save it as UTF-8") from None
    except ValidationError as error:
        why = Phrase("is not in the Token Lists format: {faults}", faults=describe_errors(error))
        raise _unusable(path, why) from None


def _unusable(path: Path, why: str) -> ToolError:
    """Only the file's name is given, because errors are repeated in reports."""
    advice = "Do not retry. The operator must fix the file, or token_lists in blockcite.toml."
    message = Phrase("token list {name} {why}", name=path.name, why=why)
    return ToolError(Status.UNAVAILABLE, "token_list", message, advice)

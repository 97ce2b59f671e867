"""The coin that code moved in one transaction, by an indexer's `txlistinternal`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.services.indexer import Indexer, indexer_error
from blockcite.evm.transactions import Move
from blockcite.evm.values import Address

FIRST_PAGE = 100
"""A size that every provider takes. Routescan cuts a list short if it is given none."""
LONGEST_PAGE = 1000
"""Where Etherscan's free plan cuts a list, without saying so."""

_CREATIONS = {"create", "create2"}
_MOVING = {"call", "selfdestruct", "self-destruct", "suicide", *_CREATIONS}
_NOT_MOVING = {"delegatecall", "callcode", "staticcall"}


class _Row(BaseModel):
    sender: str = Field(alias="from")
    to: str | None = None
    created: str | None = Field(default=None, alias="contractAddress")
    value: str = Field(pattern=r"^[0-9]{1,77}$")
    type: str
    call_type: str | None = Field(default=None, alias="callType")
    """Blockscout gives every kind of call the type `call`."""
    is_error: Literal["0", "1"] = Field(alias="isError")
    error: str | None = Field(default=None, alias="errCode")
    index: int | None = None
    """Blockscout's count of the frames, in which the transaction itself is 0."""
    path: str = Field(default="", alias="traceId", max_length=5000)
    """Such as `0_1`, which is within `0`."""
    tx_hash: str | None = Field(default=None, alias="transactionHash")
    hash: str | None = None

    @property
    def has_failed(self) -> bool:
        return self.is_error == "1" or bool(self.error)

    def undoes(self, other: "_Row") -> bool:
        """Whether the other row is this one or, as far as the reply shows, within it."""
        is_parent = bool(self.path) and other.path.startswith(f"{self.path}_")
        return other is self or self.index == 0 or is_parent


_ROWS: TypeAdapter[list[_Row]] = TypeAdapter(Annotated[list[_Row], Field(fail_fast=True)])


async def internal_moves(indexer: Indexer, tx_hash: str) -> list[Move]:
    """Successful moves of value, without the transaction's own."""

    async def page(size: int) -> list[Any]:
        query = {"txhash": tx_hash, "sort": "asc", "page": "1", "offset": str(size)}
        return await indexer.rows("account", "txlistinternal", **query)

    # A server that ignores the page's size gives more than was asked for, and so has not cut there.
    if is_cut := len(rows := await page(FIRST_PAGE)) == FIRST_PAGE:
        is_cut = len(rows := await page(LONGEST_PAGE)) <= FIRST_PAGE
    if is_cut or len(rows) >= LONGEST_PAGE:
        raise indexer_error(Fault(Kind.TOO_BIG))
    try:
        return moves_in(rows, tx_hash)
    except ValueError:
        raise indexer_error(Fault(Kind.GARBLED)) from None


def moves_in(listed: object, tx_hash: str) -> list[Move]:
    """A `ValueError` if any row is malformed, since the rest would pass for the whole."""
    rows = sorted(_ROWS.validate_python(listed), key=lambda row: row.index or 0)
    if any((row.tx_hash or row.hash or tx_hash).lower() != tx_hash.lower() for row in rows):
        raise ValueError("a row is of another transaction")
    failed = [row for row in rows if row.has_failed]
    moves = []
    for row in rows:
        if row.index == 0 or not int(row.value) or any(each.undoes(row) for each in failed):
            continue
        kind = row.type.lower()
        kind = (row.call_type or kind).lower() if kind == "call" else kind
        if kind in _MOVING:
            recipient = (row.created or row.to) if kind in _CREATIONS else row.to
            moves.append(Move(_address(row.sender), _address(recipient), int(row.value)))
        elif kind not in _NOT_MOVING:
            raise ValueError("a row is of an unknown kind")
    return moves


def _address(text: str | None) -> Address:
    return Address.parse((text or "").lower())

"""Whose movements are known, and for which blocks."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from blockcite.evm.chains import AddressField
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.ledger.movement import BlockNumber
from blockcite.runtime.reading import FailsFast

MAX_SPANS = 200

Subject = tuple[AddressField | None, AddressField | None]
"""A party, a token, one party's transfers of one token, or with neither every token."""


class Stored(FailsFast, BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Span(Stored):
    """Every movement of one subject in these blocks."""

    address: AddressField | None
    token: AddressField | None
    from_block: BlockNumber
    to_block: BlockNumber

    @model_validator(mode="after")
    def _is_something(self) -> Self:
        if self.from_block > self.to_block:
            raise ValueError("needs at least one block")
        return self

    @property
    def subject(self) -> Subject:
        return self.address, self.token

    def over(self, first: int, last: int) -> "Span":
        return Span(address=self.address, token=self.token, from_block=first, to_block=last)

    def holds_block(self, number: int) -> bool:
        return self.from_block <= number <= self.to_block

    def overlaps(self, other: "Span") -> bool:
        """In blocks, whatever the subjects."""
        return self.from_block <= other.to_block and other.from_block <= self.to_block


Spans = Annotated[list[Span], Field(max_length=MAX_SPANS)]


class CoinRows(Stored):
    """Which rows of the coin were found. Endpoints differ in that, unlike in their logs."""

    digest: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    has_untraced: bool
    """Whether any shows only in a balance."""


class MovementsRead(Stored):
    """What the view `movements` held beside transfers."""

    wrapped: AddressField | None
    """The wrapped coin, if the query could match its wraps."""
    wraps: Spans
    coin: Spans
    coin_rows: CoinRows | None


class Extent(Stored):
    """What a query read, as a report records it."""

    format: Literal[1] = 1
    chain_id: int | None
    """None for an operator's own database."""
    spans: Spans = []
    role: str | None = None
    """The role whose row filters applied."""
    movements: MovementsRead | None = None
    omits_wraps: bool = False
    """Whether a sum over `transfers` might have been another with wraps counted."""

    def to_json(self) -> dict[str, Any]:
        unused = {name for name in ("movements", "omits_wraps") if not getattr(self, name)}
        return self.model_dump(mode="json", exclude=unused)


def merged(spans: Iterable[Span], last: int = 2**62) -> list[Span]:
    """The same coverage up to block `last`, in the fewest spans. Tokens, the largest, go first."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda s: (s.address or "", s.token or "", s.from_block)):
        first, top = span.from_block, min(span.to_block, last)
        if first > top:
            continue
        if result and result[-1].subject == span.subject and first <= result[-1].to_block + 1:
            before = result.pop()
            first, top = before.from_block, max(top, before.to_block)
        result.append(span.over(first, top))
    return result


def gaps(wanted: Span, held: Iterable[Span]) -> list[Span]:
    """The parts of `wanted` that are not held for the same subject, oldest first."""
    found, start = [], wanted.from_block
    for span in merged((s for s in held if s.subject == wanted.subject), wanted.to_block):
        if span.from_block > start:
            found.append(wanted.over(start, span.from_block - 1))
        start = max(start, span.to_block + 1)
    return [*found, wanted.over(start, wanted.to_block)] if start <= wanted.to_block else found


def within(spans: Iterable[Span], blocks: Sequence[Span]) -> list[Span]:
    """The parts of `spans` that lie in the blocks of other spans, whatever their subjects."""
    return merged(
        span.over(max(span.from_block, other.from_block), min(span.to_block, other.to_block))
        for span in spans
        for other in blocks
        if span.overlaps(other)
    )


def wraps_of(span: Span, wrapped: Address | None) -> Span | None:
    """The wraps that belong with a span of transfers, if it takes in the wrapped coin.

    It names that token, as the settings may later name another.
    """
    if wrapped is None or span.token not in (None, wrapped):
        return None
    blocks = {"from_block": span.from_block, "to_block": span.to_block}
    party = None if span.address == ZERO_ADDRESS else span.address  # it is a party to them all
    return Span(address=party, token=wrapped, **blocks)

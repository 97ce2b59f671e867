"""Whose transfers are stored, and for which blocks."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from blockcite.evm.chains import AddressField
from blockcite.runtime.reading import FailsFast

MAX_SPANS = 200

Subject = tuple[AddressField | None, AddressField | None]
"""A party, a token, or one party's transfers of one token."""
BlockNumber = Annotated[int, Field(ge=0, lt=2**62)]


class Stored(FailsFast, BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Span(Stored):
    """Every transfer of one subject in these blocks."""

    address: AddressField | None
    token: AddressField | None
    from_block: BlockNumber
    to_block: BlockNumber

    @model_validator(mode="after")
    def _is_something(self) -> Self:
        if not (self.address or self.token) or self.from_block > self.to_block:
            raise ValueError("needs an address or a token, and at least one block")
        return self

    @property
    def subject(self) -> Subject:
        return self.address, self.token

    def over(self, first: int, last: int) -> "Span":
        return Span(address=self.address, token=self.token, from_block=first, to_block=last)


class Extent(Stored):
    """What a query read, as a report records it."""

    format: Literal[1] = 1
    chain_id: int | None
    """None for an operator's own database."""
    spans: Annotated[list[Span], Field(max_length=MAX_SPANS)] = []
    role: str | None = None
    """The role whose row filters applied."""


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

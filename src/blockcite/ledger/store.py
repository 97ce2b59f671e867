"""One book of one chain's stored movements: segments that never change, and a list of them.

A segment's rows count only once it is listed. So a reader needs no lock, and a writer can be
killed at any moment.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field

from blockcite.evm.values import Block
from blockcite.language import Phrase
from blockcite.ledger.movement import Movement
from blockcite.ledger.rows import COLUMNS, Csv, movement_of
from blockcite.ledger.spans import Span
from blockcite.runtime import ToolError

GRACE_SECONDS = 600
"""How long rows outlive their place in the list, for the queries that are reading them."""
TIP = 64
"""The newest blocks get a segment of their own, so that a reorg costs only that one."""


class Book(StrEnum):
    """What a store holds, and its folder's name."""

    TRANSFERS = "transfers"
    WRAPS = "wraps"
    """The token's side of each wrap and unwrap."""
    COIN = "coin"
    """For each address, all that changed its balance of the coin."""


class Segment(Span):
    block_hash: str
    """Of `to_block`. While that block is canonical, so is the whole segment."""
    rows: int
    file: Annotated[str, Field(pattern=r"^[0-9a-f]+(\.parquet)?$")] | None
    """Its Parquet file, or in hex the batch that its rows belong to in ClickHouse."""
    fork: str = Field("", exclude=True)
    """Segments that agree in this are known to be on one fork. With one writer, all do."""


class Store(ABC):
    """Its methods block. Those that change it are for use within `writing`."""

    book: Book
    is_shared = False
    """Whether other machines may be storing other ranges in it."""
    fewest_joined = 2
    """Small segments are left alone until the newest run of them is this long."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def segments(self) -> list[Segment]:
        """Raises `ToolError` if the store cannot be read, or is from a newer blockcite."""

    @abstractmethod
    def is_intact(self, segment: Segment) -> bool:
        """False if its rows are lost."""

    @abstractmethod
    def rows_of(self, segments: Iterable[Segment]) -> str:
        """The store's own SQL for their rows and `subject`, with no block of a subject twice."""

    @abstractmethod
    def writing(self, progress: Callable[[str], None]) -> AbstractAsyncContextManager[None]: ...

    @abstractmethod
    def append(self, span: Span, block_hash: str, csv: Csv, pin: Block) -> None:
        """Stores a span that the store lacks. Its blocks are on the pin's fork."""

    @abstractmethod
    def keep(self, segments: list[Segment], pin: Block) -> None:
        """These were just found to be intact and on the chain. It drops the others."""

    @abstractmethod
    def join(self, run: Sequence[Segment]) -> None:
        """Puts one segment in the place of neighbours, which are given oldest first."""

    @abstractmethod
    def _fetch(self, sql: str) -> Sequence[Sequence[Any]]: ...

    def read(
        self, segments: Iterable[Segment], spans: Sequence[Span]
    ) -> tuple[list[Movement], dict[int, int]]:
        """The segments' movements in the blocks of `spans`, and the times of their blocks."""
        filled = [each for each in segments if each.rows and any(map(each.overlaps, spans))]
        if not filled:
            return [], {}
        wanted = " OR ".join(map(in_blocks, spans))
        sql = f"SELECT {', '.join(COLUMNS)} FROM ({self.rows_of(filled)}) WHERE {wanted}"
        try:
            rows = self._fetch(sql)
            return [movement_of(row) for row in rows], {row[0]: row[1] for row in rows}
        except (ToolError, ValueError, TypeError) as error:
            message = Phrase("the stored movements could not be read: {error}", error=str(error))
            raise OSError(message) from None


def label(span: Span) -> str:
    """Its subject, as the column `subject` has it."""
    return "/".join(part or "" for part in span.subject).lower()


def in_blocks(span: Span) -> str:
    return f"block_number BETWEEN {span.from_block} AND {span.to_block}"

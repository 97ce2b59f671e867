"""Where a result came from, and what each of its facts rests on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from pydantic import JsonValue


class Basis(StrEnum):
    """What a fact rests on, which decides whether a proof can show it."""

    STATE = "state"
    """Accounts and storage at a block."""
    INCLUDED = "included"
    """A log, a transaction or a header that is in the chain."""
    SCANNED = "scanned"
    """A search for logs, which no proof shows to be whole."""
    TRACED = "traced"
    """A node's account of what a transaction did inside."""
    SIMULATED = "simulated"
    """A transaction that was tried and never sent."""
    STORED = "stored"
    """A database or a file, or anything else that was not read from a chain in this call."""
    DERIVED = "derived"
    """Other facts, and nothing else."""


class Included(NamedTuple):
    """What a proof must show to be in the chain, for a fact to count as proven."""

    blocks: tuple[int, ...] = ()
    logs: tuple[tuple[int, int], ...] = ()
    """By block and index."""
    transactions: tuple[str, ...] = ()
    with_fees: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Provenance(Mapping[str, Any]):
    """Where one call read. As a mapping, it is its own JSON."""

    source: str | None = None
    extent: JsonValue = None
    """What stored data covered, in terms that the tool's `replay` takes back."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else the tool records."""

    @staticmethod
    def of(given: Mapping[str, Any] | None, tool: str) -> "Provenance":
        if isinstance(given, Provenance):
            return given
        return Provenance(details=given) if given else Provenance(source=tool)

    def to_json(self) -> dict[str, Any]:
        fields = dict(self.details)
        if self.source is not None:
            fields["source"] = self.source
        if self.extent is not None:
            fields["extent"] = self.extent
        return fields

    def __getitem__(self, key: str) -> Any:
        return self.to_json()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_json())

    def __len__(self) -> int:
        return len(self.to_json())


@dataclass(frozen=True, slots=True)
class Origin:
    """The call that gave a result, which is all that is needed to make it again."""

    tool: str
    arguments: Mapping[str, Any]
    read: Provenance

    @property
    def provenance(self) -> dict[str, Any]:
        return self.read.to_json()

"""Where on a chain a call read."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from blockcite.evm.values import Block, Coverage, iso_time
from blockcite.runtime.provenance import Origin, Provenance


@dataclass(frozen=True)
class Place:
    chain_id: int
    block_number: int
    block_hash: str
    block_timestamp: str

    @staticmethod
    @lru_cache(maxsize=64)
    def of(chain_id: int, block: Block) -> "Place":
        return Place(chain_id, block.number, block.hash, iso_time(block.timestamp))


class Searched(NamedTuple):
    """What a call's search found. Proofs keep it as a claim, since they cannot search again."""

    key: str
    found: Any


@dataclass(frozen=True, kw_only=True, eq=False)
class ChainProvenance(Provenance):
    place: Place | None = None
    """None for a calculation whose inputs were read in several places."""
    endpoint_id: str | None = None
    covered: Coverage | None = None
    unread: str | None = None
    """Why facts are missing that another endpoint, or other settings, could give."""
    has_every_log: bool = True
    search: Searched | None = None

    def to_json(self) -> dict[str, Any]:
        fields = super().to_json()
        if self.place:
            fields.update(vars(self.place), endpoint_id=self.endpoint_id)
        if covered := self.covered:  # `asdict` takes ten times as long, for each fact
            fields["covered"] = {name: getattr(covered, name) for name in covered.__slots__}
        if self.unread:
            fields["unread"] = self.unread
        return fields


_NOWHERE = ChainProvenance()


def on_chain(origin: Origin | None) -> ChainProvenance:
    """The provenance of a fact or a result. It is blank for one that was read on no chain."""
    provenance = origin.read if origin else None
    return provenance if isinstance(provenance, ChainProvenance) else _NOWHERE

"""What the settings may add to a node's word: other people's ABIs, and an indexer."""

from collections.abc import Sequence
from typing import NamedTuple

from blockcite.evm.abi.catalog import Catalog
from blockcite.evm.chains import Chain
from blockcite.evm.contents import Lead
from blockcite.evm.transactions import Move
from blockcite.evm.values import Address


class FoundAbis(NamedTuple):
    catalogs: Sequence[Catalog] = ()
    """To be tried in order."""
    unread: Sequence[Address] = ()
    """The contracts whose ABI was to be looked up, and could not be."""


class Hints:
    """This one has none. A session makes one from its settings."""

    async def abis(self, chain: Chain, contracts: Sequence[Address]) -> FoundAbis:
        """Signatures that may decode what these contracts log, take and revert with."""
        return FoundAbis()

    def has_indexer(self, chain: Chain) -> bool:
        return False

    async def leads(
        self, chain: Chain, address: Address, first: int, last: int, *, of_tokens: bool = False
    ) -> list[Lead]:
        """Where an indexer says that the address took part. Raises `ReadError` if it fails."""
        return []

    async def internal_moves(self, chain: Chain, tx_hash: str) -> list[Move] | None:
        """The coin that an indexer says code moved, without the transaction's own value.

        None if the chain has no indexer. Raises `ReadError` if it gives no usable answer.
        """
        return None

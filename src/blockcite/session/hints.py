"""The hints that the settings describe. Each source is loaded and opened on first use."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from blockcite.evm.abi.catalog import Catalog
from blockcite.evm.chains import Chain, IndexerSettings
from blockcite.evm.contents import Lead
from blockcite.evm.hints import FoundAbis, Hints
from blockcite.evm.rpc.transport import Limits
from blockcite.evm.task import ChainTask
from blockcite.evm.transactions import Move
from blockcite.evm.values import Address
from blockcite.local.demo_addresses import DEMO_CHAIN
from blockcite.session.settings import Settings

if TYPE_CHECKING:
    from blockcite.evm.services.indexer import Indexer
    from blockcite.evm.services.sourcify import Sourcify

_ETHERSCAN = IndexerSettings(url="https://api.etherscan.io/v2/api", key_env="ETHERSCAN_API_KEY")
_LOCAL_IDS = (31337, 1337)
"""No public server knows these chains, so none is told of them."""


class FileHints(Hints):
    """The operator's ABI files alone. It contacts nobody."""

    def __init__(self, settings: Settings) -> None:
        self._paths = settings.abi_paths
        self._catalog: Catalog | None = None

    async def abis(self, chain: Chain, contracts: Sequence[Address]) -> FoundAbis:
        if not self._paths:
            return FoundAbis()
        if self._catalog is None:
            from blockcite.evm.abi.files import read_abis

            self._catalog = await asyncio.to_thread(lambda: Catalog(read_abis(self._paths)))
        return FoundAbis([self._catalog])


class SettingsHints(Hints):
    def __init__(self, settings: Settings, limits: Limits) -> None:
        self.files = FileHints(settings)
        self._settings, self._limits = settings, limits
        self._sourcify: Sourcify | None = None
        self._indexers: dict[int, Indexer] = {}

    async def abis(self, chain: Chain, contracts: Sequence[Address]) -> FoundAbis:
        own = await self.files.abis(chain, contracts)
        if not (contracts and (sourcify := self._sourcify_for(chain))):
            return own
        found = await sourcify.abis(chain.id, contracts)
        return FoundAbis([*own.catalogs, *found.catalogs], found.unread)

    def has_indexer(self, chain: Chain) -> bool:
        return indexer_of(chain) is not None

    async def leads(
        self, chain: Chain, address: Address, first: int, last: int, *, of_tokens: bool = False
    ) -> list[Lead]:
        if not (indexer := self._indexer_for(chain)):
            return []
        from blockcite.evm.services.account_lists import coin_leads_of, token_leads_of

        return await (token_leads_of if of_tokens else coin_leads_of)(indexer, address, first, last)

    async def internal_moves(self, chain: Chain, tx_hash: str) -> list[Move] | None:
        if not (indexer := self._indexer_for(chain)):
            return None
        from blockcite.evm.services.internal_moves import internal_moves

        return await internal_moves(indexer, tx_hash)

    def _sourcify_for(self, chain: Chain) -> "Sourcify | None":
        url, is_public = self._settings.sourcify_url, self._settings.sourcify is True
        if not url or chain.id == DEMO_CHAIN.id or (is_public and chain.id in _LOCAL_IDS):
            return None
        if self._sourcify is None:
            from blockcite.evm.services.sourcify import Sourcify

            self._sourcify = Sourcify(url, self._limits)
        return self._sourcify

    def _indexer_for(self, chain: Chain) -> "Indexer | None":
        if chain.id not in self._indexers and (chosen := indexer_of(chain)):
            from blockcite.evm.services.indexer import Indexer

            self._indexers[chain.id] = Indexer(chosen, chain.id, self._limits)
        return self._indexers.get(chain.id)

    async def close(self) -> None:
        for client in filter(None, (self._sourcify, *self._indexers.values())):
            await client.close()


def indexer_of(chain: Chain) -> IndexerSettings | None:
    """The chain's own, or else Etherscan if its usual variable holds a key."""
    if chain.id == DEMO_CHAIN.id or chain.indexer is False:
        return None
    return chain.indexer or (_ETHERSCAN if _ETHERSCAN.key and chain.id not in _LOCAL_IDS else None)


def for_proofs(task: ChainTask) -> ChainTask:
    """The task as it replays proofs, with the hints that an offline check has: nobody is asked."""
    hints = task.hints
    return task.fork(hints=hints.files if isinstance(hints, SettingsHints) else hints)

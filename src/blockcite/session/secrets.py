"""What the settings hold or name that the audit log must not."""

from collections.abc import Collection

from blockcite.evm.chains import Chain
from blockcite.evm.rpc.transport import secrets_in
from blockcite.session.settings import Settings


def secrets_of(settings: Settings, chains: Collection[Chain]) -> list[str]:
    """The keys of indexers, and the parts of servers' URLs where a key may be."""
    indexers = [chain.indexer for chain in chains if chain.indexer]
    urls = [*settings.rpc, *(url for chain in chains for url in chain.rpc)]
    urls += [each.url for each in indexers]
    urls += [settings.sourcify] if isinstance(settings.sourcify, str) else []
    return [*(each.key for each in indexers), *(part for url in urls for part in secrets_in(url))]

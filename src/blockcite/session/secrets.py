"""What the settings hold or name that the audit log must not."""

import os
import re
from collections.abc import Collection
from urllib.parse import unquote

from blockcite.evm.chains import Chain
from blockcite.evm.rpc.transport import secrets_in
from blockcite.session.settings import Settings


def secrets_of(settings: Settings, chains: Collection[Chain]) -> list[str]:
    """The keys of indexers, the parts of servers' URLs where a key may be, and passwords."""
    indexers = [chain.indexer for chain in chains if chain.indexer]
    urls = [*settings.rpc, *(url for chain in chains for url in chain.rpc)]
    urls += [each.url for each in indexers]
    urls += [settings.sourcify] if isinstance(settings.sourcify, str) else []
    parts = [part for url in urls for part in secrets_in(url)]
    return [*(each.key for each in indexers), *parts, *_database_passwords()]


def _database_passwords() -> list[str]:
    dsns = " ".join(os.environ.get(f"BLOCKCITE_{name}_DSN", "") for name in ("STATE", "STORE"))
    found = re.findall(r"://[^:/@ ]*:(\S+)@|password ?= ?(?:'([^']+)'|([^\s&]+))", dsns)
    typed = list(map("".join, found))
    return [*typed, *map(unquote, typed)]

"""The kinds of fact. Each owns its id, its wording and its `cast` command.

Importing this makes them all known, so that a saved report's measures can be loaded.
"""

from blockcite.measures import (
    balances,
    blocks,
    contracts,
    derived,
    identity,
    names,
    pools,
    prices,
    stored,
    tokens,
    transactions,
    transfers,
)

__all__ = [
    "balances",
    "blocks",
    "contracts",
    "derived",
    "identity",
    "names",
    "pools",
    "prices",
    "stored",
    "tokens",
    "transactions",
    "transfers",
]

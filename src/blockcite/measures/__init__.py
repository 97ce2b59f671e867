"""The kinds of fact. Each owns its id, its wording and its `cast` command.

Importing this makes them all known, so that a saved report's measures can be loaded.
"""

from blockcite.measures import (
    actions,
    balances,
    blocks,
    calls,
    contracts,
    control,
    derived,
    identity,
    inside,
    ledgers,
    markets,
    names,
    pools,
    positions,
    prices,
    stored,
    tokens,
    transactions,
    transfers,
)

__all__ = [
    "actions",
    "balances",
    "blocks",
    "calls",
    "contracts",
    "control",
    "derived",
    "identity",
    "inside",
    "ledgers",
    "markets",
    "names",
    "pools",
    "positions",
    "prices",
    "stored",
    "tokens",
    "transactions",
    "transfers",
]

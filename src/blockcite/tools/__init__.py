"""What the agent can do, one folder for each toolset, and what a chain tool of your own needs."""

from importlib import import_module

from blockcite.evm.assets import Asset
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.language import add_translations
from blockcite.measures.base import AssetAmount, ChainMeasure
from blockcite.measures.cast import cast_call
from blockcite.runtime import Tool
from blockcite.runtime.provenance import Basis
from blockcite.runtime.toolset import Toolset
from blockcite.tools.contract import chain_tool
from blockcite.tools.parameters import Account, BlockRef, ChainId, Token

__all__ = [
    "READ_TOOLS",
    "Account",
    "Address",
    "Asset",
    "AssetAmount",
    "Basis",
    "BlockRef",
    "ChainId",
    "ChainMeasure",
    "ChainTask",
    "Token",
    "Toolset",
    "add_translations",
    "cast_call",
    "chain_tool",
]

_REGISTERED = (
    "balances.get_native_balance",
    "balances.get_erc20_balance",
    "tokens.get_token_metadata",
    "pools.get_pool_reserves",
    "history.list_recent_transfers",
    "holdings.get_holdings",
    "prices.get_price",
    "names.resolve_name",
    "transactions.explain_transaction",
    "history.find_block",
    "tokens.find_token",
    "core.calculate",
    "identity.inspect_address",
    "contracts.read_contract",
    "contracts.get_events",
    "money.get_statement",
    "money.trace_funds",
    "holdings.get_positions",
    "control.inspect_token",
)
"""Each is a module that holds the tool of its own name."""

_MODULES = {module.partition(".")[2]: f"blockcite.tools.{module}" for module in _REGISTERED}

READ_TOOLS: tuple[Tool, ...]
"""All of them, loaded when first asked for."""


def read_tool(name: str) -> Tool | None:
    """One of them, without the time that loading the others takes."""
    return getattr(import_module(_MODULES[name]), name) if name in _MODULES else None


def __getattr__(name: str) -> object:
    if name != "READ_TOOLS":
        raise AttributeError(f"module {__name__} has no attribute {name}")
    return tuple(map(read_tool, _MODULES))

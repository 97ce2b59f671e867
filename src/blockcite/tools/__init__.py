"""What the agent can do: one file for each tool."""

from blockcite.tools.balances.get_erc20_balance import get_erc20_balance
from blockcite.tools.balances.get_native_balance import get_native_balance
from blockcite.tools.core.calculate import calculate
from blockcite.tools.history.find_block import find_block
from blockcite.tools.history.list_recent_transfers import list_recent_transfers
from blockcite.tools.holdings.get_holdings import get_holdings
from blockcite.tools.identity.inspect_address import inspect_address
from blockcite.tools.names.resolve_name import resolve_name
from blockcite.tools.pools.get_pool_reserves import get_pool_reserves
from blockcite.tools.prices.get_price import get_price
from blockcite.tools.tokens.find_token import find_token
from blockcite.tools.tokens.get_token_metadata import get_token_metadata
from blockcite.tools.transactions.explain_transaction import explain_transaction

__all__ = ["READ_TOOLS"]

READ_TOOLS = (
    get_native_balance,
    get_erc20_balance,
    get_token_metadata,
    get_pool_reserves,
    list_recent_transfers,
    get_holdings,
    get_price,
    resolve_name,
    explain_transaction,
    find_block,
    find_token,
    calculate,
    inspect_address,
)

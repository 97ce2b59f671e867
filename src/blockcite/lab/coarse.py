"""The granularity experiment's one tool, which reads all that the separate ones do."""

from collections.abc import Sequence
from typing import Any

from blockcite.evm.task import ChainTask
from blockcite.runtime import Fact, Output, Status, ToolError
from blockcite.runtime.gaps import Gap
from blockcite.tools import READ_TOOLS
from blockcite.tools.balances import BALANCES
from blockcite.tools.contract import chain_tool
from blockcite.tools.parameters import Account, BlockRef, ChainId, FirstBlock

_BY_NAME = {tool.name: tool.function for tool in READ_TOOLS}


@chain_tool(BALANCES)
async def look_up(
    task: ChainTask, chain_id: ChainId, address: Account, from_block: FirstBlock, block: BlockRef
) -> Output[dict[str, Any]]:
    """Reads all about an address on one chain at one block: its ETH, its tokens, its transfers
    since from_block, and its supply or reserves if it is a token or pool; no prices. In whole
    tokens. Zero is ok; a failed read is unavailable. Slow. Use for any question about an address.
    """
    parts: dict[str, Sequence[str]] = {
        "get_pool_reserves": [block],
        "get_token_metadata": [block],
        "get_native_balance": [block],
        "get_holdings": [from_block, block],
        "list_recent_transfers": ["any", from_block, block, "start"],
    }
    data: dict[str, Any] = {}
    facts: list[Fact] = []
    unknown: list[Gap | str] = []
    for name, arguments in parts.items():
        try:
            output = await _BY_NAME[name](task, chain_id, address, *arguments)
        except ToolError as error:
            if error.status is Status.NOT_FOUND:  # it is no pool, or no token
                continue
            raise
        data[name] = output.data
        facts += output.facts
        unknown += output.unknown
    return Output(data, facts, unknown=unknown)

"""Arguments for any built-in tool on the demo chain, by the part that each parameter plays."""

from blockcite.local.demo_addresses import ALICE, CHAIN_ID, DUSD, POOL, SWAP_TX
from blockcite.tools.parameters import Part

_BY_PART = {
    Part.CHAIN: CHAIN_ID,
    Part.HOLDER: ALICE,
    Part.TOKEN: DUSD,
    Part.TOKEN_OR_ANY: "any",
    Part.ASSET: DUSD,
    Part.POOL: POOL,
    Part.CONTRACT: DUSD,
    Part.FUNCTION: "balanceOf(address)(uint256)",
    Part.ARGUMENTS: [ALICE],
    Part.EVENT: "Approval(address indexed owner, address indexed spender, uint256 value)",
    Part.TRANSACTION: SWAP_TX,
    Part.NAME: "alice.eth",
    Part.BLOCK: "latest",
    Part.FIRST_BLOCK: "0",
    Part.LAST_BLOCK: "latest",
    Part.MOMENT: "30 days ago",
    Part.CURSOR: "start",
    Part.HOPS: 2,
    Part.EXPRESSION: "f1 * 2",
}


def sample_arguments(tool, **by_part):
    """`HOLDER=...` replaces one part's value. A parameter with no part is taken for a search."""
    values = _BY_PART | {Part[name]: value for name, value in by_part.items()}
    parts = tool.marked(Part)
    return {name: values.get(parts.get(name), "demo") for name in tool.parameters}

"""All that an address holds."""

from blockcite.runtime.toolset import Toolset

HOLDINGS = Toolset(
    "holdings",
    r"holdings|portfolio|assets|money|tokens|nft|approv|allowance|empty|what does"
    r"|资产|多少钱|哪些|授权|持仓|空",
    rank=8,
    is_fallback=True,
)

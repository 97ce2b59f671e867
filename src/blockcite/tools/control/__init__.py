"""Who controls a token, who holds it, and whether it can be sold."""

from blockcite.runtime.toolset import Toolset

CONTROL = Toolset(
    "control",
    r"\bwho (can|could|controls?)\b|\b(honeypot|rug\w*|scam|renounc\w+|timelock|whales?|holders)\b"
    r"|\b(sell|sold|sellable|mintable|blacklist\w*|freeze)\b"
    r"|谁能|谁可以|谁控制|貔貅|蜜罐|卖出|卖掉|持有者|持有人|大户|时间锁|黑名单",
    rank=3,
)

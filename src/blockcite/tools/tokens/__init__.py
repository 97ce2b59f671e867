"""What a token is, and which token is meant."""

from blockcite.runtime.toolset import Toolset

TOKENS = Toolset(
    "tokens",
    r"supply|decimals|symbol|\bname|which token|(is|about) (the |this )?token|find"
    r"|address of|发行|供应|总量|流通|精度|小数|符号|名称|哪个代币",
    rank=6,
)

"""What an address is, and who controls it."""

from blockcite.runtime.toolset import Toolset

IDENTITY = Toolset(
    "identity",
    r"what(.s| is| kind).{0,12}(0x\w++|address)(?!['’]s)|contract|\bprox|owner|admin"
    r"|control|\bsafe|multisig|upgrad|pause|\bmint|vault|\beoa|delegat|empty|unused"
    r"|是什么|合约|代理|所有者|管理员|控制|多签|升级|暂停|增发|空",
    rank=7,
    is_fallback=True,
)

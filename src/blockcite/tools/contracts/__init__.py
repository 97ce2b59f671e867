"""Any view and any event of any contract, by a signature that the caller gives."""

from blockcite.runtime.toolset import Toolset

CONTRACTS = Toolset(
    "contracts",
    r"\w\((\)|address|u?int|bytes|string|bool)|(?-i:[a-z][A-Z])\w{0,60}\("
    r"|\b(functions?|getters?|views?|methods?|returns?|abi|events?|logs|logged)\b|\bemit"
    r"|函数|方法|调用|返回|事件|日志",
    rank=1,
)

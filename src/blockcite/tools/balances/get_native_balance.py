from blockcite.evm.assets import Asset
from blockcite.evm.chains import NATIVE_DECIMALS
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Amount
from blockcite.measures.balances import Balance
from blockcite.runtime import Fact, Output
from blockcite.runtime.provenance import Basis
from blockcite.tools.balances import BALANCES, asks_beyond_movements
from blockcite.tools.contract import chain_tool, matching
from blockcite.tools.parameters import (
    Account,
    BlockRef,
    ChainId,
)

_NAMES_THE_COIN = matching(
    r"(?<![a-z])eth|gas|coin|money|empty|以太|手续费|燃料|钱|空"
    r"|^(?!.*(0x.*0x|token|代币|(?-i:[A-Z]{3})))"  # or no token is named
)


@chain_tool(BALANCES, suits=lambda q: _NAMES_THE_COIN(q) and asks_beyond_movements(q))
async def get_native_balance(
    task: ChainTask, chain_id: ChainId, address: Account, block: BlockRef
) -> Output[Amount]:
    """Reads an address's native coin (ETH), which pays for gas; no tokens, no prices.
    In whole coins, not wei, on one chain at one block. Zero is ok; a failed read is unavailable.
    One read. Use for "How much ETH does 0x… have?"; for a token use get_erc20_balance.
    """
    reader = await task.reader(chain_id, block)
    wei = await reader.balance(address)
    fact = Fact.of(Balance(address, Asset.coin(reader.chain)), wei, Basis.STATE)
    return Output(Amount.of(wei, NATIVE_DECIMALS), [fact])

from blockcite.evm.chains import NATIVE_DECIMALS
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Amount
from blockcite.runtime import Output
from blockcite.tools._facts import coin_fact
from blockcite.tools.parameters import Account, BlockRef, ChainId, chain_tool


@chain_tool("balances")
async def get_native_balance(
    task: ChainTask, chain_id: ChainId, address: Account, block: BlockRef
) -> Output[Amount]:
    """Reads an address's native coin (ETH), which pays for gas; no tokens, no prices.
    In whole coins, not wei, on one chain at one block. Zero is ok; a failed read is unavailable.
    One read. Use for "How much ETH does 0x… have?"; for a token use get_erc20_balance.
    """
    reader = await task.reader(chain_id, block)
    wei = await reader.balance(address)
    wording = task.say("{holder} holds {value}", holder=address)
    fact = coin_fact(reader, "balance", wording, address, wei)
    return Output(Amount.of(wei, NATIVE_DECIMALS), [fact], reader.provenance())

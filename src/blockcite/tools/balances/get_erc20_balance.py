from blockcite.evm.protocols.erc20 import read_balance
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Amount
from blockcite.runtime import Output
from blockcite.tools._facts import no_decimals, not_a, token_fact
from blockcite.tools.parameters import Account, BlockRef, ChainId, Token, chain_tool


@chain_tool("balances")
async def get_erc20_balance(
    task: ChainTask, chain_id: ChainId, holder: Account, token: Token, block: BlockRef
) -> Output[Amount]:
    """Reads one holder's balance of one ERC-20 token; no prices.
    In whole tokens, decimals applied, on one chain at one block. Zero is ok; a non-token is
    not_found; a failed read is unavailable. One call per holder.
    Use for "How much of token 0x… does 0x… hold?"; for ETH use get_native_balance.
    """
    reader = await task.reader(chain_id, block)
    raw, decimals = await read_balance(reader, token, holder)
    if raw is None:
        reply = await reader.call(token, "balanceOf(address)", holder)
        raise await not_a(reader, "an ERC-20 token", token, reply)
    amount = Amount.of(raw, decimals)
    wording = task.say("{holder} holds {value}", holder=holder)
    facts = [token_fact(task, reader, "balance", wording, holder, token, amount)]
    unknown = [no_decimals(task, token)] if decimals is None else []
    if token == reader.chain.native_alias:
        unknown.append(task.say("Token {token} is the native coin: count it once.", token=token))
    return Output(amount, facts, reader.provenance(), unknown)

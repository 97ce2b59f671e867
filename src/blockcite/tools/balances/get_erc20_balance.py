from blockcite.evm.assets import Asset
from blockcite.evm.protocols.erc20 import read_balance
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Amount
from blockcite.measures.balances import Balance
from blockcite.runtime import Fact, Output
from blockcite.runtime.gaps import note
from blockcite.runtime.provenance import Basis
from blockcite.tools.balances import BALANCES, asks_beyond_movements
from blockcite.tools.contract import chain_tool, matching
from blockcite.tools.gaps import no_decimals
from blockcite.tools.parameters import (
    Account,
    BlockRef,
    ChainId,
    Token,
)

_NAMES_A_TOKEN = matching(r"token|代币|(?-i:(?!ETH)[A-Z]{3})|^(?!.*((?<![a-z])eth|gas|以太))")


@chain_tool(BALANCES, suits=lambda q: _NAMES_A_TOKEN(q) and asks_beyond_movements(q))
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
        raise await reader.not_a("an ERC-20 token", token, reply)
    fact = Fact.of(Balance(holder, Asset.of(reader.chain, token, decimals)), raw, Basis.STATE)
    gaps = [no_decimals(task, token)] if decimals is None else []
    if token == reader.chain.native_alias:
        text = task.say("Token {token} is the native coin: count it once.", token=token)
        gaps.append(note(token, text))
    return Output(Amount.of(raw, decimals), [fact], unknown=gaps)

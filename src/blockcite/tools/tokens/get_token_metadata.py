import asyncio
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.assets import Asset
from blockcite.evm.protocols.erc20 import (
    is_fallback,
    only_looks_fungible,
    read_decimals,
    read_label,
)
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Amount
from blockcite.measures.tokens import Decimals, TotalSupply, label_facts
from blockcite.runtime import Fact, Output, Untrusted
from blockcite.runtime.gaps import note
from blockcite.runtime.provenance import Basis
from blockcite.tools.contract import chain_tool
from blockcite.tools.gaps import no_decimals
from blockcite.tools.parameters import (
    BlockRef,
    ChainId,
    Token,
)
from blockcite.tools.tokens import TOKENS


@dataclass(frozen=True)
class TokenMetadata:
    name: Untrusted | None
    symbol: Untrusted | None
    decimals: int | None
    total_supply: Amount | None
    listed_as: str | None
    """The symbol on the trusted list, if the token is on it."""


@chain_tool(TOKENS, untrusted=["name", "symbol"])
async def get_token_metadata(
    task: ChainTask, chain_id: ChainId, token: Token, block: BlockRef
) -> Output[TokenMetadata]:
    """Reads what an ERC-20 token says of itself: total supply (whole tokens), decimals, name,
    symbol; not circulating supply, not price. Names can be faked. One chain, one block, four reads.
    A missing field is null; a non-token is not_found; a failed read is unavailable.
    Use for "What is token 0x…'s supply?"; for a holder use get_erc20_balance.
    """
    reader = await task.reader(chain_id, block)
    reply, decimals, name, symbol = await asyncio.gather(
        reader.call(token, "totalSupply()"),
        read_decimals(reader, token),
        read_label(reader, token, "name"),
        read_label(reader, token, "symbol"),
    )
    raw = abi.uint(reply)
    may_be_a_bool = raw == 1 or (raw == 0 and not (name and symbol))
    if may_be_a_bool and await is_fallback(reader, token, "totalSupply()"):
        raw = None
    answers_nothing = raw is None and not name and not symbol
    if decimals is None and (answers_nothing or await only_looks_fungible(reader, token)):
        raise await reader.not_a("an ERC-20 token", token, reply)

    facts, gaps = [], []
    if raw is not None:
        asset = Asset.of(reader.chain, token, decimals)
        facts.append(Fact.of(TotalSupply(asset), raw, Basis.STATE))
    if decimals is None:
        gaps.append(no_decimals(task, token))
    else:
        facts.append(Fact.of(Decimals(token), decimals, Basis.STATE))
    facts += label_facts(token, name=name, symbol=symbol)
    getters = {"totalSupply": raw, "name": name, "symbol": symbol}
    for getter in (getter for getter, answer in getters.items() if answer is None):
        text = task.say("Token {token} does not answer {getter}().", token=token, getter=getter)
        gaps.append(note(token, text))
    supply = None if raw is None else Amount.of(raw, decimals)
    data = TokenMetadata(name, symbol, decimals, supply, reader.chain.symbols.get(token))
    return Output(data, facts, unknown=gaps, brief=["listed_as"])

import asyncio
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.protocols.erc20 import (
    is_fallback,
    only_looks_fungible,
    read_decimals,
    read_label,
)
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Amount
from blockcite.runtime import Fact, Output, Untrusted
from blockcite.tools._facts import label_fact, no_decimals, not_a, token_fact
from blockcite.tools.parameters import BlockRef, ChainId, Token, chain_tool


@dataclass(frozen=True)
class TokenMetadata:
    name: Untrusted | None
    symbol: Untrusted | None
    decimals: int | None
    total_supply: Amount | None
    listed_as: str | None
    """The symbol on the trusted list, if the token is on it."""


@chain_tool("tokens", untrusted=["name", "symbol"])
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
        raise await not_a(reader, "an ERC-20 token", token, reply)

    facts, unknown = [], []
    supply = None if raw is None else Amount.of(raw, decimals)
    if supply:
        wording = task.say("Token {token} has a total supply of {value}", token=token)
        facts.append(token_fact(task, reader, "total_supply", wording, token, token, supply))
    if decimals is None:
        unknown.append(no_decimals(task, token))
    else:
        wording = task.say("Token {token} has {value} decimals", token=token)
        facts.append(Fact(wording, str(decimals), subject=token, name="decimals"))
    for field, label in (("name", name), ("symbol", symbol)):
        if label:
            facts.append(label_fact(task, token, field, label))
    getters = {"totalSupply": supply, "name": name, "symbol": symbol}
    for getter in (getter for getter, answer in getters.items() if answer is None):
        unknown.append(
            task.say("Token {token} does not answer {getter}().", token=token, getter=getter)
        )
    data = TokenMetadata(name, symbol, decimals, supply, reader.chain.symbols.get(token))
    return Output(data, facts, reader.provenance(), unknown, brief=["listed_as"])

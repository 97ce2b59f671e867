from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from blockcite.evm.assets import Asset
from blockcite.evm.chains import Chain
from blockcite.evm.protocols.erc20 import read_balance, read_plain_balances
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Amount
from blockcite.measures.balances import Balance
from blockcite.runtime import Fact, Output
from blockcite.runtime.gaps import note
from blockcite.runtime.provenance import Basis
from blockcite.runtime.tool import Together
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
    return _Token(task, reader.chain, token, decimals).held_by(holder, raw)


async def _together(
    task: ChainTask, calls: Sequence[Mapping[str, Any]]
) -> list[Output[Amount] | None]:
    reader = await task.reader(calls[0]["chain_id"], calls[0]["block"])
    pairs = [(call["token"], call["holder"]) for call in calls]
    found = await read_plain_balances(reader, pairs)
    token_of = cache(partial(_Token, task, reader.chain))
    return [
        read and token_of(token, read[1]).held_by(holder, read[0])
        for (token, holder), read in zip(pairs, found, strict=True)
    ]


get_erc20_balance = replace(get_erc20_balance, together=Together(_together, ("chain_id", "block")))


class _Token:
    """What is the same for all of its holders."""

    def __init__(self, task: ChainTask, chain: Chain, token: Address, decimals: int | None) -> None:
        self._asset = Asset.of(chain, token, decimals)
        self._gaps = [no_decimals(task, token)] if decimals is None else []
        if token == chain.native_alias:
            text = task.say("Token {token} is the native coin: count it once.", token=token)
            self._gaps.append(note(token, text))

    def held_by(self, holder: Address, raw: int) -> Output[Amount]:
        fact = Fact.of(Balance(holder, self._asset), raw, Basis.STATE)
        return Output(Amount.of(raw, self._asset.decimals), [fact], unknown=self._gaps)

"""A transaction's tokens, read at the pin. One that cannot be read leaves the rest standing."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from blockcite.evm import abi
from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.evm.protocols.erc20 import Emitter, read_emitter_soon
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.transactions import Swap
from blockcite.evm.values import Address, Amount
from blockcite.ledger.token_events import TokenEvent

MOST_TOKENS = 300
_AS_AN_NFT = {"erc20": "erc721", "unindexed": "erc721"} | dict.fromkeys(
    ("approval", "allowance_left", "allowance_logged"), "nft_approval"
)
"""Early collections log an id where a token logs an amount."""


@dataclass
class Tokens:
    reader: Reader
    holder: Address
    emitters: dict[Address, Emitter] = field(default_factory=dict)
    pairs: dict[Address, list[Address | None]] = field(default_factory=dict)
    """By pool, the tokens that it names."""
    errors: dict[Address, str] = field(default_factory=dict)

    async def read(self, tokens: Iterable[Address | None], swaps: Sequence[Swap]) -> None:
        """In two rounds. The most wanted come first, as there may be too many."""
        wanted = list(dict.fromkeys(filter(None, tokens)))[:MOST_TOKENS]
        pools = dict.fromkeys(swap.log.address for swap in swaps if swap.version != "V4")
        await asyncio.gather(
            *(self._read_token(token, rounds=2) for token in wanted),
            *(self._read_pair(pool, wanted) for pool in pools),
        )

    async def _read_token(self, token: Address, rounds: Literal[1, 2]) -> None:
        try:
            self.emitters[token] = await read_emitter_soon(self.reader, token, self.holder, rounds)
        except ReadError as error:
            self._note(token, error)

    async def _read_pair(self, pool: Address, under_way: Sequence[Address]) -> None:
        replies = await asyncio.gather(self.ask(pool, "token0()"), self.ask(pool, "token1()"))
        self.pairs[pool] = pair = list(map(abi.address, replies))
        others = (token for token in pair if token and token not in under_way)
        await asyncio.gather(*(self._read_token(token, rounds=1) for token in others))

    async def ask(self, contract: Address, getter: str, *arguments: Address) -> abi.Reply:
        """A read that fails is noted in `errors`, and then has no answer."""
        try:
            return await self.reader.call(contract, getter, *arguments)
        except ReadError as error:
            self._note(contract, error)
            return b""

    def _note(self, contract: Address, error: ReadError) -> None:
        if error.code == ChainCode.REORG:
            raise error
        self.errors[contract] = error.message

    def is_read(self, token: Address | None) -> bool:
        return token is None or (token in self.emitters and token not in self.errors)

    def is_nft(self, token: Address | None) -> bool:
        return token in self.emitters and self.emitters[token].kind == "nft"

    def asset(self, token: Address | None) -> Asset:
        emitter = self.emitters.get(token) if token else None
        return Asset.of(self.reader.chain, token, emitter and emitter.decimals)

    def amount(self, token: Address | None, raw: int) -> Amount:
        return Amount.of(raw, self.asset(token).decimals)

    def flags(self, token: Address | None) -> tuple[Flag, ...]:
        is_fake = token in self.emitters and self.emitters[token].is_imitation
        return (Flag.IMITATES_KNOWN_SYMBOL,) if is_fake else ()

    def as_it_is(self, event: TokenEvent) -> TokenEvent:
        kind = _AS_AN_NFT.get(event.kind) if self.is_nft(event.token) else None
        return replace(event, kind=kind, is_permit=False) if kind else event

import asyncio
import re
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Annotated

from blockcite.evm.assets import Asset
from blockcite.evm.protocols import uniswap_v2, uniswap_v4
from blockcite.evm.protocols.erc20 import read_balance, read_decimals
from blockcite.evm.protocols.pools import Pool, identify_pool
from blockcite.evm.protocols.uniswap_v3 import Concentrated
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import ZERO_ADDRESS, Address, Amount, shift_point
from blockcite.language import Phrase
from blockcite.measures import pools
from blockcite.measures.prices import price_fact, rounded
from blockcite.runtime import Fact, Output, Status, ToolError
from blockcite.runtime.facts import Value
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.provenance import Basis
from blockcite.runtime.result import Code
from blockcite.tools.contract import chain_tool
from blockcite.tools.gaps import no_decimals
from blockcite.tools.parameters import (
    BlockRef,
    ChainId,
    Part,
    text_parameter,
)
from blockcite.tools.pools import POOLS

_SIDES: tuple[pools.Side, ...] = (0, 1)


def _pool(text: str) -> str:
    if re.fullmatch(r"0[xX][0-9a-fA-F]{64}", text):
        return text.lower()
    if len(text) > 42:
        raise ValueError("must be an address (0x and 40 hex digits) or a V4 pool id (0x and 64)")
    return Address.parse(text)


PoolRef = Annotated[str, *text_parameter(_pool, "0x address, or a V4 pool's 32-byte id"), Part.POOL]


@dataclass
class PoolReserves:
    """Null is what this kind of pool does not have, or what `unknown` says was not learned."""

    kind: str
    token0: Address | None = None
    token1: Address | None = None
    reserve0: Amount | None = None
    reserve1: Amount | None = None
    genuine: bool | None = None
    spot_price: str | None = None
    """Token1 for one token0, as an exact fraction."""
    liquidity: str | None = None
    sqrt_price_x96: str | None = None
    fee: str | None = None
    """As a share of a swap's input."""
    hooks: Address | None = None


@chain_tool(POOLS)
async def get_pool_reserves(
    task: ChainTask, chain_id: ChainId, pool: PoolRef, block: BlockRef
) -> Output[PoolReserves]:
    """Reads a Uniswap V2, V3 or V4 pool: tokens, reserves in whole tokens (V4 has none), spot
    price, V3/V4 liquidity and fee, and whether the known factory made it; no dollar value or
    volume. One chain, one block, about ten reads; V4 scans logs. Zero reserves are ok; a non-pool
    is not_found; a failed read is unavailable.
    Use for "How much liquidity is in pool 0x…?"; for a wallet use get_erc20_balance.
    """
    reader = await task.reader(chain_id, block)
    if not isinstance(pool, Address):
        return await _by_id(task, reader, pool)
    found = await identify_pool(reader, pool)
    if found is None:
        raise await reader.not_a("a Uniswap pool", pool, await reader.call(pool, "getReserves()"))
    tokens, state = (found.token0, found.token1), found.state
    reading = _Reading(task, reader, pool, found.kind, PoolReserves(found.kind))
    if isinstance(state, Concentrated):
        held = await asyncio.gather(*(read_balance(reader, token, pool) for token in tokens))
        reading.add_reserves(tokens, [raw for raw, _ in held], [d for _, d in held])
        await reading.add_pair(tokens, state.raw_price)
        reading.add_state(state)
    else:
        decimals = await asyncio.gather(*(read_decimals(reader, token) for token in tokens))
        reading.add_reserves(tokens, list(state), decimals)
        await reading.add_pair(tokens, await _price_of_pair(reading, found, state, decimals))
    reading.add_maker(found)
    return reading.output()


async def _price_of_pair(
    reading: "_Reading", pair: Pool, reserves: tuple[int, int], decimals: list[int | None]
) -> Fraction | None:
    """In base units. None for a stable curve that is drawn in units that are not known."""
    if pair.genuine or not await uniswap_v2.is_stable(reading.reader, Address(reading.pool)):
        return Fraction(reserves[1], reserves[0]) if reserves[0] else Fraction()
    reading.note(
        reading.task.say(
            "Pool {pool} says that it has a stable curve, so its price is not the ratio of its "
            "reserves.",
            pool=reading.pool,
        )
    )
    if decimals[0] is None or decimals[1] is None:
        return None
    unit0, unit1 = 10 ** decimals[0], 10 ** decimals[1]
    price = uniswap_v2.stable_price(Fraction(reserves[0], unit0), Fraction(reserves[1], unit1))
    return price * Fraction(unit1, unit0)


async def _by_id(task: ChainTask, reader: Reader, pool: str) -> Output[PoolReserves]:
    manager, pool_id = reader.chain.uniswap_v4_manager, bytes.fromhex(pool[2:])
    if manager is None:
        message = Phrase("no Uniswap V4 PoolManager is known on {chain}", chain=reader.chain.name)
        fix = "Check the chain. The operator can set uniswap_v4_manager for it."
        raise ToolError(Status.NOT_FOUND, "no_manager", message, fix)
    state = await uniswap_v4.read_state(reader, manager, pool_id)
    if state is None:
        raise await reader.not_a("a Uniswap V4 PoolManager", manager, b"")
    if not state.sqrt_price_x96:
        message = Phrase(
            "PoolManager {manager} has no pool {pool} in block {block}",
            manager=manager,
            pool=pool,
            block=reader.block.number,
        )
        raise ToolError(Status.NOT_FOUND, Code.NOT_FOUND, message, "Check the id and chain.")
    reading = _Reading(task, reader, pool, "uniswap_v4", PoolReserves("uniswap_v4", genuine=True))
    reading.add_state(state)
    reading.add(pools.PoolManager(pool, "uniswap_v4"), manager)
    reading.note(
        task.say(
            "Pool {pool} has no reserves of its own: one contract holds all V4 pools' tokens.",
            pool=pool,
        )
    )
    try:
        key = await uniswap_v4.find_key(reader, manager, pool_id)
    except ReadError as error:
        if error.code == ChainCode.REORG:
            raise
        text = task.say("The tokens, price and hooks of pool {pool} were not learned.", pool=pool)
        reading.gaps.append(Gap(GapKind.FAILED, pool, f"{text} ({task.quote(error.message)})"))
        reading.unread = Phrase("the pool's Initialize log was not found: {why}", why=error.message)
    else:
        await reading.add_pair((key.currency0, key.currency1), state.raw_price)
        reading.add_hooks(key)
    return reading.output()


@dataclass
class _Reading:
    """One pool's answer, put together from the parts that its kind has."""

    task: ChainTask
    reader: Reader
    pool: str
    version: pools.Version
    data: PoolReserves
    facts: list[Fact] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    unread: str | None = None

    def add(self, measure: pools.PoolMeasure, value: Value) -> None:
        self.facts.append(Fact.of(measure, value, Basis.STATE))

    def note(self, text: str) -> None:
        self.gaps.append(note(self.pool, text))

    def add_reserves(
        self, tokens: tuple[Address, Address], raws: list[int | None], decimals: list[int | None]
    ) -> None:
        pool, amounts = self.pool, []
        for side, token, raw, places in zip(_SIDES, tokens, raws, decimals, strict=True):
            amounts.append(None if raw is None else Amount.of(raw, places))
            if raw is None:
                self.note(
                    self.task.say(
                        "Token {token} gives no balance for {pool}.", token=token, pool=pool
                    )
                )
            else:
                asset = Asset.of(self.reader.chain, token, places)
                self.add(pools.Reserve(pool, self.version, side, asset), raw)
        self.data.reserve0, self.data.reserve1 = amounts

    async def add_pair(self, tokens: tuple[Address, Address], raw_price: Fraction | None) -> None:
        task, pool = self.task, self.pool
        self.data.token0, self.data.token1 = tokens
        first, second = assets = await asyncio.gather(*map(self._asset, tokens))
        for side, token, asset in zip(_SIDES, tokens, assets, strict=True):
            self.add(pools.PoolToken(pool, self.version, side, is_coin=not asset.token), token)
            if asset.decimals is None:
                self.gaps.append(no_decimals(task, token))
        if raw_price is None:
            return
        if not raw_price:
            self.note(task.say("Pool {pool} has no spot price yet.", pool=pool))
            return
        # A token with no decimals is priced in base units, as its amounts are stated.
        price = raw_price * Fraction(10) ** ((first.decimals or 0) - (second.decimals or 0))
        self.data.spot_price = f"{price.numerator}/{price.denominator}"
        self._add_price(0, first, second, price)
        self._add_price(1, second, first, 1 / price)

    def _add_price(self, side: pools.Side, base: Asset, quote: Asset, price: Fraction) -> None:
        say, is_rounded = self.task.say, rounded(price) != price
        measure = pools.SpotPrice(self.pool, self.version, side, base, quote, is_rounded)
        self.facts.append(price_fact(measure, price, of=base.unit(say), in_=quote.unit(say)))

    async def _asset(self, token: Address) -> Asset:
        if token == ZERO_ADDRESS and self.version == "uniswap_v4":
            return Asset.coin(self.reader.chain)
        return await Asset.read(self.reader, token)

    def add_state(self, state: Concentrated) -> None:
        data = self.data
        data.liquidity, data.fee = str(state.liquidity), shift_point(state.fee, 6)
        data.sqrt_price_x96 = str(state.sqrt_price_x96)
        self.add(pools.Liquidity(self.pool, self.version), state.liquidity)
        self.add(pools.SwapFee(self.pool, self.version), Decimal(data.fee))

    def add_hooks(self, key: uniswap_v4.PoolKey) -> None:
        task, pool = self.task, self.pool
        self.data.hooks = key.hooks
        if key.hooks != ZERO_ADDRESS:
            self.add(pools.PoolHooks(pool, self.version), key.hooks)
            self.note(
                task.say("What the hooks of pool {pool} do to a swap was not read.", pool=pool)
            )
        if key.has_dynamic_fee:
            self.note(
                task.say("Pool {pool} has a dynamic fee, which can differ by swap.", pool=pool)
            )

    def add_maker(self, found: Pool) -> None:
        task, pool = self.task, self.pool
        self.data.genuine = found.genuine
        if found.factory is None or found.genuine is None:
            self.unread = Phrase("no {kind} factory is known on this chain", kind=found.kind)
            self.note(
                task.say("No factory is known here, so {pool} may be an imitation.", pool=pool)
            )
            return
        fee = found.state.fee if isinstance(found.state, Concentrated) else None
        tokens = (found.token0, found.token1)
        self.add(pools.MadeByFactory(pool, self.version, found.factory, tokens, fee), found.genuine)
        if not found.genuine:
            self.note(
                task.say(
                    "{pool} is a fork or an imitation, so its figures are only its own claims.",
                    pool=pool,
                )
            )

    def output(self) -> Output[PoolReserves]:
        provenance = self.reader.provenance(unread=self.unread)
        return Output(self.data, self.facts, provenance, unknown=self.gaps, brief=["kind"])

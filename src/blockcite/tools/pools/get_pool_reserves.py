import asyncio
import re
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Annotated

from blockcite.evm.chains import NATIVE, NATIVE_DECIMALS
from blockcite.evm.protocols import uniswap_v4
from blockcite.evm.protocols.erc20 import read_balance, read_decimals
from blockcite.evm.protocols.pools import Pool, identify_pool
from blockcite.evm.protocols.uniswap_v3 import Concentrated
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import ZERO_ADDRESS, Address, Amount, shift_point
from blockcite.runtime import Fact, Output, Status, ToolError
from blockcite.tools._facts import address_fact, no_decimals, not_a, token_fact
from blockcite.tools._prices import price_fact, unit_of
from blockcite.tools.parameters import BlockRef, ChainId, chain_tool, text_parameter


def _pool(text: str) -> str:
    if re.fullmatch(r"0[xX][0-9a-fA-F]{64}", text):
        return text.lower()
    if len(text) > 42:
        raise ValueError("must be an address (0x and 40 hex digits) or a V4 pool id (0x and 64)")
    return Address.parse(text)


PoolRef = Annotated[str, *text_parameter(_pool, "0x address, or a V4 pool's 32-byte id")]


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


@chain_tool("pools")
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
        raise await not_a(reader, "a Uniswap pool", pool, await reader.call(pool, "getReserves()"))
    tokens, state = (found.token0, found.token1), found.state
    reading = _Reading(task, reader, pool, PoolReserves(found.kind))
    if isinstance(state, Concentrated):
        held = await asyncio.gather(*(read_balance(reader, token, pool) for token in tokens))
        wording = task.say("Pool {pool} holds, in all price ranges and fees, {value}", pool=pool)
        reading.add_reserves(wording, tokens, [raw for raw, _ in held], [d for _, d in held])
        await reading.add_pair(tokens, state.raw_price)
        reading.add_state(state)
    else:
        decimals = await asyncio.gather(*(read_decimals(reader, token) for token in tokens))
        wording = task.say("Pool {pool} has a reserve of {value}", pool=pool)
        reading.add_reserves(wording, tokens, list(state), decimals)
        await reading.add_pair(tokens, Fraction(state[1], state[0]) if state[0] else Fraction())
    reading.add_maker(found)
    return reading.output()


async def _by_id(task: ChainTask, reader: Reader, pool: str) -> Output[PoolReserves]:
    manager, pool_id = reader.chain.uniswap_v4_manager, bytes.fromhex(pool[2:])
    if manager is None:
        message = f"no Uniswap V4 PoolManager is known on {reader.chain.name}"
        fix = "Check the chain. The operator can set uniswap_v4_manager for it."
        raise ToolError(Status.NOT_FOUND, "no_manager", message, fix)
    state = await uniswap_v4.read_state(reader, manager, pool_id)
    if state is None:
        raise await not_a(reader, "a Uniswap V4 PoolManager", manager, b"")
    if not state.sqrt_price_x96:
        message = f"PoolManager {manager} has no pool {pool} in block {reader.block.number}"
        raise ToolError(Status.NOT_FOUND, "not_found", message, "Check the id and chain.")
    reading = _Reading(task, reader, pool, PoolReserves("uniswap_v4", genuine=True))
    reading.add_state(state)
    wording = task.say("Pool {pool} is kept by the known PoolManager {value}", pool=pool)
    reading.facts.append(address_fact("manager", wording, pool, manager))
    reading.unknown.append(
        task.say(
            "Pool {pool} has no reserves of its own: one contract holds all V4 pools' tokens.",
            pool=pool,
        )
    )
    try:
        key = await uniswap_v4.find_key(reader, manager, pool_id)
    except ReadError as error:
        if error.code == "reorg":
            raise
        note = task.say("The tokens, price and hooks of pool {pool} were not learned.", pool=pool)
        reading.unknown.append(f"{note} ({error.message})")
        reading.unread = f"the pool's Initialize log was not found: {error.message}"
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
    data: PoolReserves
    facts: list[Fact] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    unread: str | None = None
    """Why facts are missing that another endpoint, or other settings, could give."""

    def add_reserves(
        self,
        wording: str,
        tokens: tuple[Address, Address],
        raws: list[int | None],
        decimals: list[int | None],
    ) -> None:
        task, pool = self.task, self.pool
        amounts = [
            None if raw is None else Amount.of(raw, places)
            for raw, places in zip(raws, decimals, strict=True)
        ]
        self.data.reserve0, self.data.reserve1 = amounts
        for side, (token, amount) in enumerate(zip(tokens, amounts, strict=True)):
            if amount:
                name = f"reserve{side}"
                self.facts.append(token_fact(task, self.reader, name, wording, pool, token, amount))
            else:
                self.unknown.append(
                    task.say("Token {token} gives no balance for {pool}.", token=token, pool=pool)
                )

    async def add_pair(self, tokens: tuple[Address, Address], raw_price: Fraction) -> None:
        task, pool = self.task, self.pool
        self.data.token0, self.data.token1 = tokens
        sides = await asyncio.gather(*map(self._asset, tokens))
        for side, (asset, decimals) in enumerate(sides):
            if asset == NATIVE:
                wording = task.say("Pool {pool} trades the native coin, written {value}", pool=pool)
            else:
                wording = task.say("Pool {pool} trades token {value}", pool=pool)
            self.facts.append(address_fact(f"token{side}", wording, pool, tokens[side]))
            if decimals is None:
                self.unknown.append(no_decimals(task, tokens[side]))
        if not raw_price:
            self.unknown.append(task.say("Pool {pool} has no spot price yet.", pool=pool))
            return
        # A token with no decimals is priced in base units, as its amounts are stated.
        price = raw_price * Fraction(10) ** ((sides[0][1] or 0) - (sides[1][1] or 0))
        first, second = (unit_of(task, self.reader, *side) for side in sides)
        wording = task.say("Pool {pool} has a spot price of {value}", pool=pool)
        self.data.spot_price = f"{price.numerator}/{price.denominator}"
        self.facts += [
            price_fact("price0", wording, pool, price, first, second),
            price_fact("price1", wording, pool, 1 / price, second, first),
        ]

    async def _asset(self, token: Address) -> tuple[str, int | None]:
        if token == ZERO_ADDRESS and self.data.kind == "uniswap_v4":
            return NATIVE, NATIVE_DECIMALS
        return token, await read_decimals(self.reader, token)

    def add_state(self, state: Concentrated) -> None:
        task, pool, data = self.task, self.pool, self.data
        data.liquidity, data.fee = str(state.liquidity), shift_point(state.fee, 6)
        data.sqrt_price_x96 = str(state.sqrt_price_x96)
        # Each pool's liquidity has a scale of its own, so the unit keeps it out of token sums.
        unit = task.say("liquidity units of pool {pool}", pool=pool)
        wording = task.say("The in-range liquidity, which is no token amount, is {value}")
        self.facts.append(Fact(wording, data.liquidity, unit, subject=pool, name="liquidity"))
        wording = task.say("Pool {pool} has a swap fee of {value}", pool=pool)
        percent = f"{shift_point(state.fee, 4)}%"
        self.facts.append(Fact(wording, data.fee, subject=pool, name="fee", display=percent))

    def add_hooks(self, key: uniswap_v4.PoolKey) -> None:
        task, pool = self.task, self.pool
        self.data.hooks = key.hooks
        if key.hooks != ZERO_ADDRESS:
            wording = task.say("Pool {pool} calls the hook contract {value}", pool=pool)
            self.facts.append(address_fact("hooks", wording, pool, key.hooks))
            self.unknown.append(
                task.say("What the hooks of pool {pool} do to a swap was not read.", pool=pool)
            )
        if key.has_dynamic_fee:
            self.unknown.append(
                task.say("Pool {pool} has a dynamic fee, which can differ by swap.", pool=pool)
            )

    def add_maker(self, found: Pool) -> None:
        task, pool = self.task, self.pool
        self.data.genuine = found.genuine
        if found.genuine is None:
            self.unread = f"no {found.kind} factory is known on this chain"
            self.unknown.append(
                task.say("No factory is known here, so {pool} may be an imitation.", pool=pool)
            )
            return
        wording = task.say("Pool {pool} was {value}", pool=pool)
        fact = Fact(wording, str(found.genuine).lower(), None, "boolean", pool, "genuine")
        if found.genuine:
            shown = task.say("made by the known factory {factory}", factory=found.factory)
        else:
            shown = task.say("not made by the known factory {factory}", factory=found.factory)
            self.unknown.append(
                task.say(
                    "{pool} is a fork or an imitation, so its figures are only its own claims.",
                    pool=pool,
                )
            )
        self.facts.append(replace(fact, display=shown))

    def output(self) -> Output[PoolReserves]:
        provenance = self.reader.provenance() | ({"unread": self.unread} if self.unread else {})
        return Output(self.data, self.facts, provenance, self.unknown, brief=["kind"])

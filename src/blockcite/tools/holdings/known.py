"""The holdings that can be found with no logs: the chain's trusted and well-known tokens."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction

from blockcite.evm import well_known
from blockcite.evm.flags import Flag
from blockcite.evm.protocols.chainlink import read_price
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.runtime import ToolError
from blockcite.runtime.gaps import Gap, GapKind
from blockcite.tools.holdings.assets import Holding, read_token
from blockcite.tools.scans import MAX_TOKENS

_ROUGH_PRICES = {"BTC": 100_000, "ETH": 3000, "XAU": 3000}
"""For the order of trusted tokens with no price, such as WBTC. Any other counts as a dollar."""


@dataclass
class Known:
    tokens: list[Address]
    """Those that are worth listing: the main ones, and any that is held or could not be read."""
    checked: int = 0
    """How many well-known tokens were asked for a balance."""
    gaps: list[Gap] = field(default_factory=list)
    dollars: dict[Address, Fraction] = field(default_factory=dict)
    """About what the trusted ones are worth. It decides their order, and is no fact."""

    def rank(self, holding: Holding) -> tuple[object, ...]:
        """Most valuable first, as far as that can be told."""
        labels = filter(None, (holding.symbol, holding.name))
        dollars = self.dollars.get(holding.token)
        return (
            holding.balance.raw_amount == "0",
            any(Flag.IMITATES_KNOWN_SYMBOL in label.flags for label in labels),
            holding.token not in self.tokens,
            dollars is not None and dollars < 1,  # an amount of unknown worth may be far more
            holding.listed_as is None,
            -(dollars or 0),
        )


async def keep_held(reader: Reader, holder: Address, known: Known) -> list[Holding]:
    """Narrows `known` to the tokens that are worth listing, and gives those that are held."""
    reads = (read_token(reader, token, holder) for token in known.tokens)
    outcomes = await asyncio.gather(*reads, return_exceptions=True)
    main, tokens = reader.chain.main_tokens.values(), known.tokens
    known.tokens = [
        token
        for token, found in zip(tokens, outcomes, strict=True)
        if token in main or isinstance(found, BaseException) or _is_held(found)
    ]
    held = [found for found in outcomes if isinstance(found, Holding) and _is_held(found)]
    with reader.as_hints():
        await asyncio.gather(*(_appraise(reader, each, known) for each in held if held[1:]))
    return held


async def sweep_known(task: ChainTask, reader: Reader, holder: Address) -> Known:
    chain = reader.chain
    listed = well_known.tokens_of(chain.id) if task.sweeps else ()
    if not listed:
        return Known(list(chain.symbols))
    try:
        found = await reader.sweep(listed, holder)
    except ReadError as error:
        if error.code == ChainCode.REORG:
            raise
        why = task.quote(error.message)
        text = task.say("Well-known tokens could not be checked: {why}.", why=why)
        return Known(list(chain.symbols), gaps=[Gap(GapKind.FAILED, holder, text)])
    ruled_out = set(listed).difference(found, chain.main_tokens.values())
    others = [token for token in found if token not in chain.symbols]
    trusted = [token for token in chain.symbols if token not in ruled_out]
    known = Known(trusted + others[:MAX_TOKENS], checked=len(listed))
    if others[MAX_TOKENS:]:
        text = task.say(
            "{address} may hold {count} well-known tokens; only {most} were read.",
            address=holder,
            count=len(others),
            most=MAX_TOKENS,
        )
        known.gaps.append(Gap(GapKind.CUT_SHORT, holder, text))
    return known


def _is_held(found: object) -> bool:
    return isinstance(found, Holding) and found.balance.raw_amount != "0"


async def _appraise(reader: Reader, holding: Holding, known: Known) -> None:
    feed, amount = reader.chain.feeds.get(holding.token), holding.balance.amount
    if not (amount and holding.listed_as and reader.chain.feeds):
        return
    symbol = holding.listed_as.upper()
    price = Fraction(next((usd for peg, usd in _ROUGH_PRICES.items() if peg in symbol), 1))
    with suppress(ToolError):
        if feed:
            latest, decimals = await read_price(reader, feed)
            price = Fraction(latest.answer, 10**decimals)
    known.dollars[holding.token] = Fraction(amount) * price

"""A token's holders, pools and sell test as rows, facts and gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.chains import Chain
from blockcite.evm.round_trip import End, Trip
from blockcite.evm.values import Address, Amount, shift_point
from blockcite.measures import markets
from blockcite.measures.base import percent
from blockcite.runtime import Fact, Task, Untrusted
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.provenance import Basis
from blockcite.tools.control.holders import Holders
from blockcite.tools.control.market import Listed, Market
from blockcite.tools.survey import dollars, share_text, usd_text

_PAIR_DECIMALS = 18


@dataclass(frozen=True)
class HolderRow:
    address: Address
    amount: Amount
    share: str | None
    """Of the supply, as a part of one."""
    kind: str


@dataclass(frozen=True)
class PoolRow:
    address: Address
    kind: str
    fee: str
    amount: Amount
    other_token: Address
    other_amount: Amount
    other_usd: str | None
    share_holders: list[HolderRow] | None
    """Null where they were not looked for."""


@dataclass(frozen=True)
class SellTestRow:
    outcome: str
    lost: str | None = None
    """As a part of what was paid, with the pool's fees."""
    end: str | None = None
    """Where it was blocked, or why it is unknown."""
    pool: Address | None = None
    paid: Amount | None = None
    """In the pool's other token."""
    reason: Untrusted | None = None
    simulated: bool = True


def holder_rows(holders: Holders, supply: int, decimals: int | None) -> list[HolderRow]:
    return [
        HolderRow(address, Amount.of(amount, decimals), share_of(amount, supply), mark)
        for address, amount, mark in holders.largest
    ]


def share_of(amount: int, supply: int) -> str | None:
    return share_text(Fraction(amount, supply)) if supply else None


def pool_row(pool: Listed, asset: Asset) -> PoolRow:
    holders = pool.share_holders
    return PoolRow(
        address=pool.address,
        kind="uniswap_v3" if pool.is_v3 else "uniswap_v2",
        fee=shift_point(pool.fee, 6),
        amount=Amount.of(pool.held[0], asset.decimals),
        other_token=pool.other,
        other_amount=Amount.of(pool.held[1], pool.quote.asset.decimals),
        other_usd=usd_text(pool.worth),
        share_holders=holder_rows(holders, pool.shares, _PAIR_DECIMALS) if holders else None,
    )


def sell_test_row(market: Market | None) -> SellTestRow:
    if not (market and isinstance(trip := market.trip, Trip)):
        return SellTestRow("unknown", end="not_simulated")
    pool = market.tested
    return SellTestRow(
        outcome=trip.end.outcome,
        lost=None if trip.lost is None else share_text(trip.lost),
        end=trip.end,
        pool=pool.address if pool else None,
        paid=Amount.of(trip.paid, pool.quote.asset.decimals) if pool and trip.paid else None,
        reason=trip.reason,
    )


def holder_facts(token: Address, asset: Asset, holders: Holders, supply: int) -> Iterator[Fact]:
    for address, amount, mark in holders.largest:
        yield Fact.of(markets.LargeHolding(address, asset, mark), amount, Basis.STATE)
    if not supply:
        return
    yield from _shares(token, holders, supply)
    if holders.covered.from_block <= holders.covered.to_block:
        scanned = percent(Fraction(holders.scanned, supply))
        yield Fact.of(
            markets.ScannedShare(token), scanned, Basis.SCANNED, partial=bool(holders.gaps)
        )


def _shares(token: Address, holders: Holders, supply: int) -> Iterator[Fact]:
    for address, amount, mark in holders.largest:
        share = markets.SupplyShare(address, token, mark)
        yield Fact.of(share, percent(Fraction(amount, supply)), Basis.STATE)
    listed = Fraction(sum(each.amount for each in holders.largest), supply)
    yield Fact.of(markets.ListedShare(token), percent(listed), Basis.STATE)


def pool_facts(pool: Listed, asset: Asset) -> Iterator[Fact]:
    version: Literal["V2", "V3"] = "V3" if pool.is_v3 else "V2"
    for side, amount in zip((asset, pool.quote.asset), pool.held, strict=True):
        yield Fact.of(markets.Depth(pool.address, version, side), amount, Basis.STATE)
    if pool.worth is not None:
        value = markets.DepthValue(pool.address, version, pool.quote.asset)
        yield Fact.of(value, dollars(pool.worth), Basis.STATE)
    if pool.share_holders and pool.shares:
        yield from _shares(pool.address, pool.share_holders, pool.shares)


def sell_test_facts(token: Address, market: Market) -> Iterator[Fact]:
    if not isinstance(trip := market.trip, Trip):
        return
    pool = market.tested
    was_tried = trip.end not in (End.NO_POOL, End.TOO_SHALLOW)
    test = markets.SellTest(token, pool.address if pool else None)
    yield Fact.of(test, trip.end.value, Basis.SIMULATED if was_tried else Basis.STATE)
    if pool and trip.lost is not None:
        loss = markets.RoundTripLoss(token, pool.address, pool.fee)
        yield Fact.of(loss, percent(trip.lost), Basis.SIMULATED)
    if trip.reason:
        yield Fact.of(markets.SellRefusal(token), trip.reason, Basis.SIMULATED)


def market_gaps(task: Task, chain: Chain, token: Address, market: Market) -> Iterator[Gap]:
    say = task.say
    text = say(
        "Pools were sought only at Uniswap's V2 and V3 factories, with the chain's main tokens and "
        "among the largest holders."
    )
    if not (chain.uniswap_v2_factory or chain.uniswap_v3_factory):
        text = say("No pools were sought, as the settings have no factory for this chain.")
    yield note(token, text)
    for pool in market.pools:
        # Only the token's own scan is made again as far as it went, so these count as failures.
        scans = pool.share_holders.gaps if pool.share_holders else ()
        yield from (Gap(GapKind.FAILED, gap.about, gap.text) for gap in scans)
        if (error := pool.quote.error) and error.gap is GapKind.FAILED:
            why = task.quote(error.message)
            text = say("{asset} is in no total: {why}.", asset=pool.other, why=why)
            yield Gap(GapKind.FAILED, pool.other, text)
    if not isinstance(market.trip, Trip) or market.trip.end is End.UNFINISHED:
        trip = market.trip
        why = say("it did not finish") if isinstance(trip, Trip) else task.quote(trip.message)
        text = say("The sell test of {token} gave no answer: {why}.", token=token, why=why)
        yield Gap(GapKind.FAILED, token, text)
    elif market.trip.end.outcome != "unknown":
        text = say(
            "The sell test is a simulation of one small purchase and sale, in one call at one "
            "block. A token can treat other buyers, sizes and times otherwise, and one that only "
            "makes buyers wait shows as blocked."
        )
        yield note(token, text)

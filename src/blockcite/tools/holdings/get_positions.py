import asyncio
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from blockcite.evm.assets import Asset
from blockcite.evm.chains import Chain
from blockcite.evm.positions import PROTOCOLS
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Amount, Coverage
from blockcite.measures import positions as measures
from blockcite.measures.base import percent
from blockcite.runtime import Fact, Output
from blockcite.runtime.gaps import Gap, GapKind, Limit, note
from blockcite.runtime.provenance import Basis
from blockcite.runtime.result import Earlier
from blockcite.tools.contract import SCAN_RATE, chain_tool
from blockcite.tools.holdings import WORTH
from blockcite.tools.holdings.approvals import Approval, Operator, Permit, approval_facts
from blockcite.tools.holdings.exposure import Spender, spenders_of
from blockcite.tools.holdings.portfolio import Entry, Portfolio, PortfolioReading
from blockcite.tools.parameters import Account, BlockRef, ChainId, FirstBlock
from blockcite.tools.scans import first_block
from blockcite.tools.survey import dollars, share_text, surveyed, usd_text

_SHARES_STATED = 10


@dataclass(frozen=True)
class PositionRow:
    protocol: str
    kind: str
    asset: str
    amount: Amount
    usd: str | None
    share: str | None
    """Of all priced assets, before debt."""
    via: Address | None
    """The token or collection that stands for it in the wallet."""
    id: str | None
    spam: bool


@dataclass(frozen=True)
class AssetRow:
    """One priced asset, wherever it is kept, before debt."""

    asset: str
    usd: str | None
    share: str


@dataclass(frozen=True)
class SpenderRow:
    spender: Address
    usd: str | None
    """What it could take now, as far as that has a price."""
    at_least: bool
    approvals: list[Approval]
    permits: list[Permit]
    operators: list[Operator]


@dataclass(frozen=True)
class Positions:
    positions: list[PositionRow]
    total_usd: str | None
    """Null where a debt has no price, or could not be read."""
    at_least: bool
    unpriced: list[str]
    assets: list[AssetRow]
    health_factor: str | None
    """The lowest, or null with no debt."""
    approvals: list[SpenderRow]
    covered: Coverage
    complete: bool


@chain_tool(WORTH, rate=SCAN_RATE)
async def get_positions(
    task: ChainTask, chain_id: ChainId, address: Account, from_block: FirstBlock, block: BlockRef
) -> Output[Positions]:
    """Values an address in USD after debt, at one block on one chain: coin, tokens, Aave V3,
    Uniswap and vault positions, health factor, and what approvals could take. Debt is negative.
    Not other protocols. Unpriced or failed reads make the total "at least". Slow: scans logs.
    Use for "What is 0x… worth, and what does it owe?".
    """
    return await _valued(task, None, chain_id, address, from_block, block)


async def _valued(
    task: ChainTask,
    earlier: Earlier | None,
    chain_id: int,
    address: Address,
    from_block: str,
    block: str,
) -> Output[Positions]:
    reader = await task.reader(chain_id, block)
    wanted = Coverage(first_block(reader, from_block), reader.block.number)
    found, _ = await asyncio.gather(
        PortfolioReading(task, reader, address).read(from_block),
        reader.fetch_headers(wanted.opening_blocks if task.dates_early else ()),
    )
    gaps = list(dict.fromkeys([*found.gaps, *_on_prices(task, reader.chain, address, found)]))
    gaps += _on_protocols(task, reader.chain, address)
    complete = not any(gap.kind.is_incomplete for gap in gaps)
    covered, spenders = found.holdings.covered, spenders_of(reader.chain, found)
    at_least = bool(found.unpriced) or not complete or covered.from_block > 1
    assets = _by_asset(found)
    gross = sum(assets.values(), Fraction())
    data = Positions(
        positions=[_row(entry, gross) for entry in found.entries],
        total_usd=usd_text(found.total),
        at_least=at_least,
        unpriced=found.unpriced,
        assets=[AssetRow(str(a), usd_text(w), share_text(w / gross)) for a, w in assets.items()],
        health_factor=usd_text(min(found.health.values(), default=None)),
        approvals=list(map(_spender_row, spenders)),
        covered=covered,
        complete=complete,
    )
    facts = [*_summary(address, found, data, assets), *_of_entries(address, found)]
    for spender in spenders:
        facts += _of_spender(reader.chain, address, spender, _basis_of_sums(found))
    obstacle = found.untried.message if found.untried else None
    provenance = surveyed(reader, covered, gaps, earlier, obstacle)
    return Output(data, facts, provenance, unknown=gaps, brief=["complete"])


get_positions = replace(get_positions, replay=_valued)


def _by_asset(found: Portfolio) -> dict[Asset, Fraction]:
    sums = defaultdict[Asset, Fraction](Fraction)
    for entry in found.entries:
        if entry.worth and not entry.is_debt:
            sums[entry.stake.quote.asset] += entry.worth
    return dict(sorted(sums.items(), key=lambda item: (-item[1], str(item[0]))))


def _row(entry: Entry, gross: Fraction) -> PositionRow:
    stake, worth = entry.stake, entry.worth
    return PositionRow(
        protocol=entry.protocol,
        kind=stake.kind,
        asset=str(stake.quote.asset),
        amount=Amount.of(stake.amount, stake.quote.asset.decimals),
        usd=usd_text(worth),
        share=share_text(worth / gross) if worth is not None and gross else None,
        via=stake.via,
        id=None if stake.item is None else str(stake.item),
        spam=entry.is_spam,
    )


def _spender_row(spender: Spender) -> SpenderRow:
    given = spender.approvals
    return SpenderRow(
        spender=spender.address,
        usd=usd_text(spender.worth),
        at_least=spender.has_unpriced,
        approvals=[each for each in given if type(each) is Approval],
        permits=[each for each in given if isinstance(each, Permit)],
        operators=[each for each in given if isinstance(each, Operator)],
    )


def _basis_of_sums(found: Portfolio) -> Basis:
    is_simulated = any(entry.stake.is_simulated for entry in found.entries)
    return Basis.SIMULATED if is_simulated else Basis.STATE


def _summary(
    holder: Address, found: Portfolio, data: Positions, assets: dict[Asset, Fraction]
) -> Iterator[Fact]:
    basis, gross = _basis_of_sums(found), sum(assets.values(), Fraction())
    if found.total is not None:
        worth = measures.Worth(holder, data.at_least, found.sought_debts)
        yield Fact.of(worth, dollars(found.total), basis, partial=not data.complete)
    for protocol, health in sorted(found.health.items()):
        yield Fact.of(measures.HealthFactor(holder, protocol), dollars(health), Basis.STATE)
    for asset, part in list(assets.items())[:_SHARES_STATED]:
        share = measures.AssetShare(holder, asset, asset.symbol or str(asset))
        yield Fact.of(share, percent(part / gross), basis)


def _of_entries(holder: Address, found: Portfolio) -> Iterator[Fact]:
    """Debts go first, so that no long list hides one."""
    for entry in sorted(found.entries, key=lambda entry: not entry.is_debt):
        stake = entry.stake
        position = measures.Position(
            holder=holder,
            protocol=entry.protocol,
            kind=stake.kind,
            asset=stake.quote.asset,
            via=stake.via,
            item=None if stake.item is None else str(stake.item),
            is_confirmed=stake.is_confirmed,
            is_spam=entry.is_spam,
            is_simulated=stake.is_simulated,
        )
        basis = Basis.SIMULATED if stake.is_simulated else Basis.STATE
        yield Fact.of(position, stake.amount, basis)
        if entry.worth is not None:
            yield Fact.of(measures.PositionValue(**vars(position)), dollars(entry.worth), basis)


def _of_spender(chain: Chain, owner: Address, spender: Spender, basis: Basis) -> Iterator[Fact]:
    if spender.worth:
        exposure = measures.Exposure(owner, spender.address, spender.has_unpriced)
        yield Fact.of(exposure, dollars(spender.worth), basis)
    for asset, amount in spender.takes.items():
        yield Fact.of(measures.Takeable(owner, spender.address, asset), amount, Basis.STATE)
    yield from approval_facts(chain, owner, spender.approvals)


def _on_prices(task: ChainTask, chain: Chain, holder: Address, found: Portfolio) -> Iterator[Gap]:
    for quote in (entry.stake.quote for entry in found.entries):
        if error := quote.error:
            asset = quote.asset.token or chain.coin
            why = task.quote(error.message) if error.gap is GapKind.FAILED else error.message
            text = task.say("{asset} is in no total: {why}.", asset=asset, why=why)
            yield Gap(error.gap, quote.asset.token or holder, text)
    if found.total is None:
        text = task.say(
            "{address} has no dollar total, as a debt has no price or could not be read.",
            address=holder,
        )
        yield Gap(GapKind.UNPRICED, holder, text)
    elif found.unpriced:
        yield Gap(GapKind.UNPRICED, holder, task.say("What no feed prices is in no dollar total."))
    if chain.testnet and any(entry.worth for entry in found.entries):
        text = task.say("This is a testnet: its tokens cannot be sold at a feed's price.")
        yield note(None, text)


def _on_protocols(task: ChainTask, chain: Chain, holder: Address) -> Iterator[Gap]:
    every = ", ".join(each.title for each in PROTOCOLS)
    text = task.say("Positions and debts were sought only in: {protocols}.", protocols=every)
    yield note(holder, text, Limit.OTHER_ASSETS)
    for protocol in (each for each in PROTOCOLS if each.setting and not each.contract(chain)):
        text = task.say(
            "{title} was not asked, as the settings have no {key} for this chain.",
            title=protocol.title,
            key=protocol.setting,
        )
        yield note(holder, text, Limit.OTHER_ASSETS)

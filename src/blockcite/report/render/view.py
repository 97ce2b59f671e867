"""A report's evidence, arranged for a reader: holdings, transfers and flows.

Nothing is calculated here but the length of a bar. Each figure is one line of evidence, and is
placed by its measure.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from blockcite.evm.assets import Asset
from blockcite.evm.chains import Chain
from blockcite.evm.positions.base import PositionKind
from blockcite.evm.values import Coverage, iso_time
from blockcite.measures.balances import Allowance, Balance, ItemCount, NftCount, NftOperator
from blockcite.measures.contracts import EventTime, EventValue
from blockcite.measures.ledgers import Flow
from blockcite.measures.positions import (
    AssetShare,
    Exposure,
    HealthFactor,
    Position,
    PositionValue,
    Takeable,
    Worth,
)
from blockcite.measures.tokens import Label
from blockcite.measures.transactions import OfTransaction
from blockcite.measures.transfers import ScanTotal, Transfer, TransferCount, TransferTotal
from blockcite.report.render.words import Words
from blockcite.report.schema import Evidence, Report
from blockcite.runtime.facts import Measure

ADDRESS, _HASH = r"0x[0-9a-fA-F]{40}", r"0x[0-9a-f]{64}"
_LONGEST_HEADING = 200


@dataclass(frozen=True)
class Holding:
    line: Evidence
    token: str | None
    """Set for an asset that goes by its address, as one off the trusted list does."""
    labels: list[Evidence]
    """What it calls itself."""
    is_nft: bool
    usd: Evidence | None = None
    is_spam: bool = False

    @property
    def item(self) -> str | None:
        """Its id in an ERC-1155 collection."""
        return held.item if isinstance(held := self.line.meaning(), ItemCount) else None


@dataclass(frozen=True)
class Placement:
    """A position inside a protocol."""

    line: Evidence
    position: Position
    usd: Evidence | None


@dataclass(frozen=True)
class Move:
    """One transfer, or one token's total in one direction."""

    line: Evidence
    party: str
    incoming: bool
    flags: tuple[str, ...] = ()
    block: int = 0


@dataclass
class Scan:
    """What a report cites of one scan for transfers."""

    covered: Coverage
    count: Evidence | None = None
    totals: list[tuple[Move, None]] = field(default_factory=list)
    """Over all counterparties, and so with no bar."""
    transfers: list[Move] = field(default_factory=list)

    def parties(self) -> dict[str, list[tuple[Move, float]]]:
        """Each move with its bar: a percentage of the largest in the same unit."""
        largest: defaultdict[str | None, Decimal] = defaultdict(Decimal)
        for move in self.transfers:
            largest[move.line.unit] = max(largest[move.line.unit], _size(move.line))
        parties = defaultdict(list)
        for move in sorted(self.transfers, key=lambda move: bool(move.flags)):
            share = _size(move.line) / (largest[move.line.unit] or 1)
            parties[move.party].append((move, round(float(share) * 100, 1)))
        return parties

    def place(self, move: Move) -> float:
        """How far along the scanned blocks a transfer lies, as a percentage."""
        first, last = self.covered.from_block, self.covered.to_block
        along = min(max(move.block, first), last) - first
        return round(100 * along / (last - first), 2) if last > first else 50


@dataclass
class Account:
    address: str
    chain_id: int | None
    holdings: list[Holding] = field(default_factory=list)
    stakes: list[Placement] = field(default_factory=list)
    worth: Evidence | None = None
    shares: list[Evidence] = field(default_factory=list)
    health: list[Evidence] = field(default_factory=list)
    approvals: list[tuple[str, Evidence]] = field(default_factory=list)
    """Each with its spender."""
    takeable: dict[tuple[str, Asset], Evidence] = field(default_factory=dict)
    exposure: dict[str, Evidence] = field(default_factory=dict)
    """By spender."""
    scans: list[Scan] = field(default_factory=list)

    @property
    def total(self) -> Evidence | None:
        """Its worth, unless that is a zero which means only that nothing had a price."""
        if not self.worth or self.worth.value != "0":
            return self.worth
        measure = self.worth.meaning()
        return None if isinstance(measure, Worth) and measure.at_least else self.worth

    def could_take(self, approval: Evidence) -> Evidence | None:
        given = approval.meaning()
        return (
            self.takeable.get((given.spender, given.asset))
            if isinstance(given, Allowance)
            else None
        )


def accounts(report: Report) -> list[Account]:
    """`report` is one that `as_shown` gave."""
    measured = [(line, line.meaning()) for line in report.evidence]
    listed = {(pin.chain_id, token) for pin in report.pins for token in pin.listed}
    labels: defaultdict[object, dict[str, Evidence]] = defaultdict(dict)
    for line, measure in measured:
        if isinstance(measure, Label):
            labels[line.chain_id, measure.token].setdefault(measure.getter, line)
    valued = _Valued(measured)
    found: dict[tuple[object, ...], Account] = {}
    seen: set[tuple[object, ...]] = set()
    scans: dict[tuple[object, ...], Scan] = {}
    for line, measure in measured:
        whose = (line.chain_id, line.subject)
        account = found.get(whose) or Account(line.subject or "", line.chain_id)
        if isinstance(measure, Balance | NftCount | ItemCount):
            is_nft = not isinstance(measure, Balance)
            token = measure.asset.token if isinstance(measure, Balance) else measure.collection
            place, mark = _place(line, token), (measure, line.chain_id, line.block)
            if mark not in seen and place not in valued.receipts:
                seen.add(mark)
                token = None if (line.chain_id, token) in listed and not is_nft else token
                names = list(labels[line.chain_id, token].values())
                usd, is_spam = valued.in_wallet.get(place), place in valued.spam
                account.holdings.append(Holding(line, token, names, is_nft, usd, is_spam))
        elif isinstance(measure, Position) and measure.kind is not PositionKind.WALLET:
            usd = valued.inside.get(_place(line, measure.key))
            account.stakes.append(Placement(line, measure, usd))
        elif isinstance(measure, Worth):
            account.worth = line
        elif isinstance(measure, AssetShare):
            account.shares.append(line)
        elif isinstance(measure, HealthFactor):
            account.health.append(line)
        elif isinstance(measure, Exposure):
            account.exposure[measure.spender] = line
        elif isinstance(measure, Takeable):
            account.takeable[measure.spender, measure.asset] = line
        elif isinstance(measure, Allowance | NftOperator):
            account.approvals.append((measure.spender, line))
        elif isinstance(measure, ScanTotal | Transfer) and line.covered:
            if (key := (*whose, repr(line.arguments.get("token")), line.covered)) not in scans:
                scans[key] = Scan(line.covered)
                account.scans.append(scans[key])
            _add(scans[key], line, measure)
        else:
            continue
        found[whose] = account
    for scan in scans.values():
        once = {move.line.name: move for move in scan.transfers}
        scan.transfers = sorted(once.values(), key=lambda move: -move.block)
    for account in found.values():
        account.scans = [scan for scan in account.scans if scan.transfers]
        _rank_approvals(account)
    return [a for a in found.values() if a.holdings or a.stakes or a.approvals or a.scans]


def _rank_approvals(account: Account) -> None:
    """As a profile's conclusion has them: from the spender who could take the most."""
    spenders = [*account.exposure, *(who for who, _ in [*account.takeable, *account.approvals])]
    ranks = {spender: rank for rank, spender in enumerate(dict.fromkeys(spenders))}
    account.approvals.sort(key=lambda approval: ranks[approval[0]])


def _place(line: Evidence, what: str | None) -> tuple[object, ...]:
    return line.chain_id, line.block, line.subject, what


class _Valued:
    """What a report's positions say of its balances."""

    def __init__(self, measured: list[tuple[Evidence, Measure | None]]) -> None:
        held = [(line, m) for line, m in measured if isinstance(m, Position)]
        values = [(line, m) for line, m in measured if isinstance(m, PositionValue)]
        self.receipts = {_place(line, m.via) for line, m in held if m.via}
        self.spam = {_place(line, m.asset.token) for line, m in held if m.is_spam}
        self.inside = {_place(line, m.key): line for line, m in values}
        self.in_wallet = {_place(line, m.asset.token): line for line, m in values if not m.via}


def _add(scan: Scan, line: Evidence, measure: Measure) -> None:
    match measure:
        case TransferCount():
            scan.count = line
        case Transfer():
            incoming = measure.recipient == line.subject
            party = measure.sender if incoming else measure.recipient
            scan.transfers.append(Move(line, party, incoming, measure.flags, measure.at.block))
        case TransferTotal() if measure.asset.token and line.value != "0":
            scan.totals.append((Move(line, "", measure.direction == "in"), None))


def strangers_text(line: Evidence, printed: str) -> tuple[str, str, tuple[str, ...], str]:
    """What is `printed` before a line's text, that text in quotes, its flags, and what follows."""
    fact = line.fact()
    if fact.text and fact.plain in printed:
        before, _, after = printed.partition(fact.plain)
        return before, fact.text.quoted(), fact.warnings, after
    return "", f'"{printed}"', (), ""


def bare_amount(line: Evidence) -> str:
    """For a column whose row names the unit already."""
    return line.value if line.shown == f"{line.value} {line.unit}" else line.shown


def short_heading(report: Report, t: Words) -> str | None:
    """What stands in for a question that is too long to be a heading."""
    if len(report.question) <= _LONGEST_HEADING:
        return None
    count, name = (len(report.recipe.targets), report.recipe.name) if report.recipe else (0, "")
    headings = {
        "profile": t("What are these {count} addresses?", count=count),
        "statement": t("What came in and went out of {count} addresses?", count=count),
    }
    return (count > 1 and headings.get(name)) or f"{report.question[:_LONGEST_HEADING]}…"


def minute_of(time: str) -> str:
    return re.sub(r"T(\d\d:\d\d):\d\dZ$", r" \1 UTC", time)


def minute_at(timestamp: float) -> str:
    return minute_of(iso_time(int(timestamp)))


def author_of(report: Report, t: Words) -> str:
    if report.planner == "playbook":
        return t("No model was used.")
    if report.recipe:
        return t("{model} chose what to read.", model=report.planner)
    return t("Worded by {model}; its reasoning is not checked.", model=report.planner)


def _size(line: Evidence) -> Decimal:
    is_amount = re.fullmatch(r"[0-9]{1,80}(\.[0-9]{1,255})?", line.value)
    return Decimal(line.value if is_amount else 0)


def places(line: Evidence) -> dict[str, str]:
    """Only those that are well formed, as they go into links."""
    tx, block, measure = None, line.block, line.meaning()
    if isinstance(measure, Transfer | EventTime | EventValue):
        tx, block = measure.at.tx_hash, measure.at.block
    elif isinstance(measure, Flow):
        tx, block = measure.tx_hash, measure.block
    elif isinstance(measure, OfTransaction):
        tx = measure.tx_hash
    named = {"tx": (_HASH, tx), "address": (ADDRESS, line.subject), "block": ("[0-9]+", block)}
    return {kind: str(at) for kind, (form, at) in named.items() if re.fullmatch(form, str(at))}


def explorer_links(line: Evidence, chains: Mapping[int, Chain]) -> dict[str, str]:
    """By what they lead to. The site comes from our own chain table, never from the report."""
    chain = chains.get(line.chain_id or 0)
    if not (chain and chain.explorer and chain.explorer.startswith(("https://", "http://"))):
        return {}
    return {kind: f"{chain.explorer.rstrip('/')}/{kind}/{at}" for kind, at in places(line).items()}

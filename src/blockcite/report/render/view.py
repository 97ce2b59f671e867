"""A report's evidence, arranged for a reader: holdings, transfers and flows.

Nothing is calculated here but the length of a bar. Each figure is one line of evidence, and is
placed by fields that `verify` compares.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache

from blockcite.evm.chains import Chain
from blockcite.evm.values import Coverage
from blockcite.language import Language, say
from blockcite.report.schema import Evidence, Report

ADDRESS, HASH = r"0x[0-9a-fA-F]{40}", r"0x[0-9a-f]{64}"
_FLAGS = r"(?: \[(?P<flags>[a-z_, ]{1,200})\])?"
_HOLDING = re.compile(
    r"get_native_balance .*|get_erc20_balance .*|get_holdings (balance|nfts):.*", re.S
)


@dataclass(frozen=True)
class Holding:
    line: Evidence
    token: str | None
    """Set for an asset that goes by its address, as one off the trusted list does."""
    labels: list[Evidence]
    """What it calls itself."""


@dataclass(frozen=True)
class Move:
    """One transfer, or one token's total in one direction."""

    line: Evidence
    party: str
    incoming: bool
    flags: tuple[str, ...] = ()
    block: int = 0
    tx: str = ""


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
    scans: list[Scan] = field(default_factory=list)


def accounts(report: Report) -> list[Account]:
    labels: defaultdict[object, dict[str, Evidence]] = defaultdict(dict)
    for line in report.evidence:
        if line.kind == "text" and line.name.startswith(("symbol:", "name:")):
            labels[line.chain_id, line.subject].setdefault(line.name[:4], line)
    found: dict[tuple[object, ...], Account] = {}
    seen: set[tuple[object, ...]] = set()
    scans: dict[tuple[object, ...], Scan] = {}
    for line in report.evidence:
        whose = (line.chain_id, line.subject)
        account = found.get(whose) or Account(line.subject or "", line.chain_id)
        if _HOLDING.fullmatch(f"{line.tool} {line.name}"):
            if (asset := (*whose, line.unit, line.block)) not in seen:
                seen.add(asset)
                token = unlisted_token(line)
                names = list(labels[line.chain_id, token].values())
                account.holdings.append(Holding(line, token, names))
        elif line.tool == "list_recent_transfers" and line.covered:
            if (key := (*whose, repr(line.arguments.get("token")), line.covered)) not in scans:
                scans[key] = Scan(line.covered)
                account.scans.append(scans[key])
            _add(scans[key], line, report.language)
        else:
            continue
        found[whose] = account
    for scan in scans.values():
        once = {move.line.name: move for move in scan.transfers}
        scan.transfers = sorted(once.values(), key=lambda move: -move.block)
    for account in found.values():
        account.scans = [scan for scan in account.scans if scan.transfers]
    return [account for account in found.values() if account.holdings or account.scans]


def _add(scan: Scan, line: Evidence, language: Language) -> None:
    if line.name == "count":
        scan.count = line
    elif transfer := transfer_of(line, language):
        scan.transfers.append(transfer)
    elif (named := re.fullmatch(rf"(in|out):{ADDRESS}", line.name)) and line.value != "0":
        scan.totals.append((Move(line, "", named[1] == "in"), None))


def transfer_of(line: Evidence, language: Language) -> Move | None:
    is_transfer = line.tool == "list_recent_transfers" and line.name.startswith("transfer:")
    said = is_transfer and _transfer_claim(language).fullmatch(line.claim)
    if not said:
        return None
    incoming = said["recipient"] == line.subject
    party = said["sender" if incoming else "recipient"]
    return Move(line, party, incoming, _flags(said), int(said["block"]), said["tx"])


@cache
def _transfer_claim(language: Language) -> re.Pattern[str]:
    """A claim's wording is part of the format, so it can be read back."""
    claim = say(
        language,
        "{sender} sent {value} to {recipient} in block {block}, transaction {tx}",
        sender=f"(?P<sender>{ADDRESS})",
        recipient=f"(?P<recipient>{ADDRESS})",
        value=".{1,500}",
        block="(?P<block>[0-9]{1,18})",
        tx=f"(?P<tx>{HASH})",
    )
    return re.compile(claim + _FLAGS)


def quoted_and_flags(shown: str) -> tuple[str, tuple[str, ...]]:
    """A stranger's text as `Fact.shown` prints it, taken apart. It is in quotes either way."""
    said = re.fullmatch(rf'(".*"){_FLAGS}', shown, re.S)
    return (said[1], _flags(said)) if said else (f'"{shown}"', ())


def _flags(said: re.Match[str]) -> tuple[str, ...]:
    return tuple(said["flags"].split(", ")) if said["flags"] else ()


def unlisted_token(line: Evidence) -> str | None:
    found = re.search(ADDRESS, line.unit or "")
    return found and found[0]


def bare_amount(line: Evidence) -> str:
    """For a column whose row names the unit already."""
    return line.value if line.shown == f"{line.value} {line.unit}" else line.shown


def _size(line: Evidence) -> Decimal:
    is_amount = re.fullmatch(r"[0-9]{1,80}(\.[0-9]{1,255})?", line.value)
    return Decimal(line.value if is_amount else 0)


def explorer_links(
    line: Evidence, language: Language, chains: Mapping[int, Chain]
) -> dict[str, str]:
    """By what they lead to. The site comes from our own chain table, never from the report."""
    chain = chains.get(line.chain_id or 0)
    if not (chain and chain.explorer and chain.explorer.startswith(("https://", "http://"))):
        return {}
    transfer = transfer_of(line, language)
    places = {
        "tx": (HASH, transfer.tx if transfer else line.arguments.get("tx_hash")),
        "address": (ADDRESS, line.subject),
        "block": ("[0-9]+", transfer.block if transfer else line.block),
    }
    return {
        kind: f"{chain.explorer.rstrip('/')}/{kind}/{value}"
        for kind, (form, value) in places.items()
        if re.fullmatch(form, str(value))
    }

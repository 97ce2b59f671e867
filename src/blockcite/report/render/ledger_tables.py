"""A statement's or a trace's tables, for a terminal, a ticket and a page."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property

from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.ledger.movement import Kind
from blockcite.measures.ledgers import Flow, StatementRow
from blockcite.report.conclusion import Runs
from blockcite.report.render import ledger
from blockcite.report.render.amounts import readable
from blockcite.report.render.blocks import Section, Table, plain, without_empty_columns
from blockcite.report.render.prose import Prose
from blockcite.report.render.words import Words, flags_in_words
from blockcite.report.schema import Evidence, Report

_PARTS = ("opening", "inflow", "outflow", "fees", "unexplained", "closing")


def ledger_sections(
    report: Report, prose: Prose, t: Words, refuted: Container[str]
) -> Iterator[Section]:
    """A model cites only some rows, of which no running balance can be made."""
    tables = LedgerTables(report, prose, t)
    for book in ledger.books(report, refuted) if ledger.is_made_by(report, "statement") else ():
        name = prose.names.brief(book.holder)
        yield Section("statement", f"{t('Statement')}: {name}", [tables.totals(book)])
        if book.entries:
            yield Section("movements", f"{t('Movements')}: {name}", [tables.movements(book)])
    if ledger.is_made_by(report, "trace") and any(ledger.edges(report)):
        yield Section("transfers", t("Transfers"), [tables.transfers()])


@dataclass
class LedgerTables:
    report: Report
    prose: Prose
    t: Words

    def totals(self, book: ledger.Book) -> Table:
        t = self.t
        headings = [t("Opening"), t("In"), t("Out"), t("Fees"), t("Unexplained"), t("Closing")]
        table = Table(list(map(plain, [t("Asset"), *headings, t("Grade")])), numbers=range(1, 7))
        for asset, parts in book.parts.items():
            amounts = [amount_of(parts[part]) if part in parts else plain("") for part in _PARTS]
            grade = parts.get("grade")
            graded: Runs = [(grade_name(t, grade), grade)] if grade else []
            table.rows.append([self.asset(asset, next(iter(parts.values()))), *amounts, graded])
        return without_empty_columns(table)

    def movements(self, book: ledger.Book) -> Table:
        headings = list(map(plain, self.movement_headings().values()))
        rows: list[Sequence[Runs]] = [list(self.movement(x).values()) for x in book.entries]
        return without_empty_columns(Table(headings, rows, numbers=(2, 4, 5)))

    def movement_headings(self) -> dict[str, str]:
        t = self.t
        return {
            "date": self._date_heading(),
            "party": t("Counterparty"),
            "amount": t("Amount"),
            "asset": t("Asset"),
            "balance": t("Balance"),
            "usd": t("Dollars"),
            "notes": "",
        }

    def movement(self, entry: ledger.Entry) -> dict[str, Runs]:
        t, line, row = self.t, entry.line, entry.measure
        if isinstance(row, StatementRow):
            when, party = self.when(row), self._party(row.counterparty, row)
        else:
            when = plain(t("blocks {first} to {last}", first=row.from_block, last=row.to_block))
            party = plain(t("unexplained"))
        sign = {1: "+", -1: "-"}.get(row.sign, "") if isinstance(row, StatementRow) else ""
        return {
            "date": when,
            "party": party,
            "amount": amount_of(line, sign or "+" * (entry.change > 0)),
            "asset": self.asset(row.asset, line),
            "balance": plain(
                "" if entry.balance is None else readable(ledger.spelled(entry.balance))
            ),
            "usd": amount_of(entry.usd) if entry.usd else plain(""),
            "notes": self._notes(entry.flags),
        }

    def transfers(self) -> Table:
        t = self.t
        headings = [t("Hop"), self._date_heading(), t("From"), t("To"), t("Amount"), t("Asset"), ""]
        rows: list[Sequence[Runs]] = [
            [
                *(plain(str(edge.hop)), self.when(edge)),
                *(self._name(edge.sender), self._name(edge.recipient)),
                *(amount_of(line), self.asset(edge.asset, line), self._notes(edge.flags)),
            ]
            for line, edge in ledger.edges(self.report)
        ]
        return without_empty_columns(Table(list(map(plain, headings)), rows, numbers=(0, 4)))

    @cached_property
    def zone(self) -> tzinfo:
        """Finding one by its name lists the whole database of zones."""
        return ledger.zone_of(self.report)

    def _date_heading(self) -> str:
        return f"{self.t('Date')} ({self.zone})"

    def when(self, flow: Flow) -> Runs:
        moment = ledger.local_time(flow.time, self.zone)
        return plain(f"{moment:%Y-%m-%d %H:%M}" if moment else "")

    def asset(self, asset: Asset, line: Evidence) -> Runs:
        if not asset.token or asset.token not in (line.unit or asset.token):
            return plain(line.unit or "")
        name = self.prose.names.brief(asset.token)
        return plain(
            name if line.kind != "raw_amount" else self.t("base units of {token}", token=name)
        )

    def _name(self, address: str | None) -> Runs:
        return plain(self.prose.names.brief(address) if address else self.t("unknown"))

    def _party(self, address: str | None, row: Flow) -> Runs:
        t = self.t
        kinds = {
            Kind.FEE: t("fee"),
            Kind.WRAP: t("wrap"),
            Kind.UNWRAP: t("unwrap"),
            Kind.WITHDRAWAL: t("validator's withdrawal"),
            Kind.REWARD: t("block reward"),
            Kind.DEPOSIT: t("deposit from the parent chain"),
        }
        return plain(kinds[row.kind]) if row.kind in kinds else self._name(address)

    def _notes(self, flags: Iterable[Flag]) -> Runs:
        return plain(flags_in_words(self.t, flags))


def grade_name(t: Words, grade: Evidence) -> str:
    names = {
        "complete": t("complete"),
        "reconciled": t("reconciled"),
        "unexplained": t("unexplained"),
    }
    return names.get(grade.value, grade.value)


def amount_of(line: Evidence, sign: str = "") -> Runs:
    text = readable(line.value)
    return [(f"≈{sign}{text[1:]}" if text.startswith("≈") else sign + text, line)]

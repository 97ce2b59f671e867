"""The rules by which a line of evidence is held against its call, made again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from blockcite.evm.provenance import ChainProvenance, on_chain
from blockcite.evm.source import ChainCode
from blockcite.language import Phrase
from blockcite.measures.base import Surveyed
from blockcite.measures.ledgers import Found
from blockcite.measures.transfers import ScanTotal
from blockcite.report.check.figures import figures_in
from blockcite.report.check.layout import hex_in
from blockcite.report.schema import Evidence
from blockcite.report.schema.verdict import Finding, Outcome
from blockcite.runtime import Fact, Result, Status
from blockcite.runtime.gaps import GapKind
from blockcite.runtime.provenance import Basis
from blockcite.runtime.result import Code
from blockcite.runtime.untrusted import to_safe_json
from blockcite.tools.rules import is_of_stored_data

_FLAGS = re.compile(r"\[[a-z_, ]{1,200}\]")
_REFUTING = (
    *(ChainCode.BLOCK_AFTER_PIN, ChainCode.NO_CONTRACT, ChainCode.WRONG_KIND, Code.NOT_FOUND),
    *(ChainCode.NO_DATA, ChainCode.REVERTED, ChainCode.UNFIT_DATA),
)


class Fault(NamedTuple):
    outcome: Outcome
    why: str
    reported: str | None = None
    found: str | None = None

    def finding(self, line_id: str, claim: str) -> Finding:
        return Finding(line_id, self.outcome, claim, self.why, self.reported, self.found)


NO_FAULT = Fault(Outcome.HOLDS, "")


@dataclass(frozen=True)
class Case:
    line: Evidence
    result: Result
    is_pin_replaced: bool
    unlisted_here: Sequence[str]
    """The tokens on the report's trusted list that are not on ours."""
    inputs: Sequence[Result]
    """For a program, the results that it was given."""

    @property
    def read(self) -> ChainProvenance:
        return on_chain(self.result.origin)

    @property
    def mismatch(self) -> Outcome:
        """A canonical pin fixes every block beneath it, so only a replaced one excuses a change."""
        return Outcome.REORG if self.is_pin_replaced else Outcome.DIFFERS


def call_fault(case: Case) -> Fault | None:
    fault = _call_failed(case) or _block_differs(case) or _scan_fell_short(case)
    return fault and _unless_logs_are_missing(case, fault)


def fact_fault(case: Case, fact: Fact) -> Fault | None:
    line, fresh = case.line, Evidence.of(fact)
    fault = (
        _scan_cannot_be_repeated(case, fact)
        or _differs(line, fresh, "value")
        or _unit_is_from_a_longer_list(case, fact)
        or _measure_differs(line, fresh)
        or _differs(line, fresh, "unit", "kind", "subject", "inputs", "partial")
        or (None if case.read.unread else _differs(line, fresh, "covered"))
        or _words_differ(line, fresh, fact)
    )
    if fault and case.read.unread and isinstance(fact.measure, Found | Surveyed):
        return Fault(Outcome.UNCHECKED, case.read.unread, fault.reported, fault.found)
    return fault and _unless_logs_are_missing(case, fault)


def missing_fact(case: Case, claimed: Fact) -> Fault:
    read = case.read
    if not (read.has_every_log or read.search) and (read.covered or _has_scanned(case.result)):
        # A tool that carries on past one token's failed read gives the reason in a gap.
        failed = (gap for gap in case.result.gaps if gap.kind is GapKind.FAILED and gap.about)
        why = next((g.text for g in failed if str(g.about).lower() in claimed.mentions), None)
        why = why or "the report lacks the logs or proofs that lead to it"
        return Fault(Outcome.UNCHECKED, why.removesuffix("."))
    if read.unread:
        return Fault(Outcome.UNCHECKED, read.unread)
    fault = Fault(Outcome.DIFFERS, "the call gives no such fact", case.line.value, "nothing")
    return _unless_logs_are_missing(case, fault)


def _call_failed(case: Case) -> Fault | None:
    if (error := case.result.error) is None:
        return None
    if error.code == ChainCode.REORG:
        return Fault(Outcome.REORG, error.message)
    is_refuted = error.status is Status.INVALID_ARGUMENT or error.code in _REFUTING
    return Fault(case.mismatch if is_refuted else Outcome.UNCHECKED, error.message)


def _block_differs(case: Case) -> Fault | None:
    line, found = case.line, case.result.provenance or {}
    number, block_hash = found.get("block_number"), found.get("block_hash")
    if (line.chain_id, line.block) != (found.get("chain_id"), number):
        return Fault(Outcome.DIFFERS, "its block differs", str(line.block), str(number))
    if line.block_hash != block_hash:
        why = Phrase("block {block} has another hash", block=line.block)
        return Fault(case.mismatch, why, str(line.block_hash), str(block_hash))
    return None


def _scan_fell_short(case: Case) -> Fault | None:
    then, now = case.line.covered, case.read.covered
    if not (then and now and any(fact.partial for fact in case.result.facts)):
        return None
    if now.from_block > then.from_block:
        why = Phrase("the scan reached only block {block}", block=now.from_block)
        return Fault(Outcome.UNCHECKED, why)
    if now.only_tokens and not then.only_tokens:
        return Fault(Outcome.UNCHECKED, "the endpoint scans named tokens only")
    return None


def _scan_cannot_be_repeated(case: Case, fact: Fact) -> Fault | None:
    """Some of the logs refute a total that is too low. Of any other value they say nothing."""
    is_from_some_logs = fact.basis is Basis.SCANNED and not case.read.has_every_log
    if (
        is_from_some_logs
        and fact.value != case.line.value
        and not isinstance(fact.measure, ScanTotal | Found)
    ):
        why = "the logs in the report give another value, and it may hold only some"
        return Fault(Outcome.UNCHECKED, why, case.line.value, fact.value)
    return None


def _unit_is_from_a_longer_list(case: Case, fact: Fact) -> Fault | None:
    if case.line.unit == fact.unit:
        return None
    for token in (token for token in case.unlisted_here if token.lower() in fact.mentions):
        why = Phrase(
            "its unit comes from listing {token} as trusted, and these settings do not", token=token
        )
        return Fault(Outcome.UNCHECKED, why, str(case.line.unit), str(fact.unit))
    return None


def _measure_differs(line: Evidence, fresh: Evidence) -> Fault | None:
    if line.measure in (None, fresh.measure):  # format 1 has none
        return None
    # Loaded and saved again, it gains the defaults of fields that are newer than the report.
    saved, found = line.meaning(), fresh.measure
    if saved is None or saved.to_json() != found:
        return Fault(
            Outcome.DIFFERS, "its measure differs", to_safe_json(line.measure), to_safe_json(found)
        )
    return None


def _words_differ(line: Evidence, fresh: Evidence, fact: Fact) -> Fault | None:
    """Format 1 and free text mean only what they say. Another claim's words may vary."""
    if line.measure is None:
        return _differs(line, fresh, "claim", "shown")
    if fact.measure is None:
        return _differs(line, fresh, "claim", "shown", "text")
    if line.claim != fresh.claim and not _states_nothing_else(line, fresh):
        return _differs(line, fresh, "shown", "claim")
    return _differs(line, fresh, "shown", "text")


def _states_nothing_else(line: Evidence, fresh: Evidence) -> bool:
    """Whether a claim prints its value and flags, adds no figure, and swaps no two addresses."""
    known = figures_in(f"{fresh.claim} {to_safe_json(fresh.measure)}")
    then, now = hex_in(line.claim), hex_in(fresh.claim)
    return (
        line.shown in line.claim
        and _FLAGS.findall(line.claim) == _FLAGS.findall(fresh.claim)
        and figures_in(line.claim) <= known
        and _order(then, now) == _order(now, then)
    )


def _order(items: list[str], among: list[str]) -> list[str]:
    shared = set(among)
    return [item for item in dict.fromkeys(items) if item in shared]


def _differs(line: Evidence, fresh: Evidence, *fields: str) -> Fault | None:
    for field in fields:
        if (reported := getattr(line, field)) != (found := getattr(fresh, field)):
            why = Phrase("its {field} differs", field=field)
            return Fault(Outcome.DIFFERS, why, str(reported), str(found))
    return None


def _unless_logs_are_missing(case: Case, fault: Fault) -> Fault:
    """A program sees all of a result, and not only its facts."""
    read = [on_chain(result.origin) for result in case.inputs]
    if any(not r.has_every_log and (r.covered or is_of_stored_data(r.extent)) for r in read):
        why = "its code read a scan, of whose logs the report may hold only some"
        return Fault(Outcome.UNCHECKED, why)
    return fault


def _has_scanned(result: Result) -> bool:
    return any(fact.basis is Basis.SCANNED for fact in result.facts)

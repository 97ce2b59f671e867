"""Checking that a report leaves out no call, fact or gap that its calls give when made again."""

from collections.abc import Iterable, Iterator

from blockcite.evm.provenance import on_chain
from blockcite.measures.tokens import Label
from blockcite.measures.transfers import Transfer
from blockcite.report.schema import CallMade, Report
from blockcite.report.schema.verdict import Outcome
from blockcite.runtime import Fact
from blockcite.runtime.gaps import Gap, GapKind
from blockcite.verify.online.recorded import Due, Recorded, call_key
from blockcite.verify.online.rules import Fault

_BY_THE_SETTINGS = ("get_price", "resolve_name", "find_token")
"""What these are asked and what they note depends on feeds and lists, which a verifier has too."""


class Omissions:
    def __init__(self, report: Report, recorded: Recorded) -> None:
        self._report, self._recorded = report, recorded
        self._cited = {(call_key(x.tool, x.arguments), x.name) for x in report.evidence}
        self._held = {(line.measure or {}).get("asset") for line in report.evidence}
        self._unknown = set(report.unknown)
        self._about = {(gap.kind, gap.about) for gap in report.gaps}

    def faults(self, due: Iterable[Due]) -> Iterator[Fault]:
        for each in (each for each in due if each.result.tool not in _BY_THE_SETTINGS):
            if call := self._recorded.record_of(each.result):
                yield from self._of_a_call(call, each)
            elif self._report.complete:
                why = "it is marked complete, and leaves out a call of its playbook"
                found = call_key(each.result.tool, each.result.arguments)
                yield Fault(Outcome.DIFFERS, why, "nothing", found)

    def _of_a_call(self, call: CallMade, due: Due) -> Iterator[Fault]:
        key, read = call_key(call.tool, call.arguments), on_chain(due.result.origin)
        for fact in due.facts:
            if (key, fact.name) not in self._cited and self._is_due(call, fact):
                yield Fault(Outcome.DIFFERS, "it leaves out a fact", "nothing", fact.claim)
        is_same_scan = read.covered == call.covered
        for gap in due.gaps if call.complete and is_same_scan else ():
            if not self._has(gap, is_exact=read.has_every_log or not read.covered):
                yield Fault(Outcome.DIFFERS, "its Unknown leaves out a line", "nothing", gap.text)

    def _is_due(self, call: CallMade, fact: Fact) -> bool:
        """A call that read less then may give more now. Proofs hold rows that no page listed."""
        if isinstance(fact.measure, Transfer) and not on_chain(fact.origin).has_every_log:
            return False
        is_a_warning = isinstance(fact.measure, Label) and fact.measure.token in self._held
        return bool(call.complete or (is_a_warning and fact.warnings))

    def _has(self, gap: Gap, *, is_exact: bool) -> bool:
        """A read that fails only now is no gap of the report's."""
        if gap.kind is GapKind.FAILED or (gap.kind is not GapKind.NOTE and not is_exact):
            return True
        return gap.text in self._unknown if is_exact else (gap.kind, gap.about) in self._about

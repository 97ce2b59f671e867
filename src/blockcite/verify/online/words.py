"""The verdict on a report's words, once its evidence has been read again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from blockcite.evm.chains import Chain
from blockcite.evm.provenance import on_chain
from blockcite.language import Phrase
from blockcite.report.build import NO_ANSWER
from blockcite.report.check.context import BUILT_IN
from blockcite.report.cited import CITE
from blockcite.report.schema import EDITION, CallMade, Report, Unknown
from blockcite.report.schema.verdict import Finding, Outcome
from blockcite.report.unknown import gaps_of
from blockcite.runtime import Result, Status
from blockcite.runtime.gaps import GapKind
from blockcite.verify.online import conclusion
from blockcite.verify.online.omissions import Omissions, additions, fell_short
from blockcite.verify.online.recorded import Due, Playbook, Rebuilt, Recorded
from blockcite.verify.online.rules import NO_FAULT, Fault

MOST_FAULTS = 5


@dataclass
class Words:
    findings: list[Finding]
    is_rebuilt: bool = False
    notes: list[str] = field(default_factory=list)
    """What could not be checked."""


async def check_words(
    report: Report,
    recorded: Recorded,
    results: Sequence[Result],
    chains: Iterable[Chain],
    playbook: Playbook | None,
) -> Words:
    """`results` are those that bore out the evidence. With none, only the figures are checked."""
    if not report.evidence:
        fault = Fault(Outcome.UNCHECKED, "the report cites no evidence")
        return Words([fault.finding("conclusion", "it rests on its evidence")])
    is_exact = report.edition == EDITION and bool(results)
    rebuilt = None
    if is_exact and report.recipe:
        rebuilt = conclusion.own_words(report) or (playbook and await playbook(report, recorded))
    return _Check(report, recorded, results, list(chains), rebuilt, is_exact).words()


@dataclass
class _Check:
    report: Report
    recorded: Recorded
    results: Sequence[Result]
    chains: Sequence[Chain]
    rebuilt: Rebuilt | None
    is_exact: bool
    """Whether its words are today's, and its evidence holds."""

    def words(self) -> Words:
        faults = list(islice(self._faults(), MOST_FAULTS))
        claim = "its numbers all come from the evidence"
        claim = "code words it the same" if self.rebuilt else claim
        findings = [fault.finding("conclusion", claim) for fault in faults or [NO_FAULT]]
        notes = list(self._unchecked()) if self.results and not faults else []
        return Words(findings, self._is_all_rebuilt, notes)

    def _faults(self) -> Iterator[Fault]:
        yield from islice(self._faults_of_wording(), 1)  # the others would follow from the first
        yield from conclusion.unknown_faults(self.report, self.is_exact)
        if self.is_exact:
            yield from Omissions(self.report, self.recorded).faults(self._due)
        if self.rebuilt and self._is_a_playbooks:
            yield from additions(self.report, self._due)

    def _faults_of_wording(self) -> Iterator[Fault]:
        report = self.report
        if self.rebuilt:
            yield from conclusion.wording_faults(report, self.rebuilt)
        yield from conclusion.template_faults(report)
        for misstatement in self._misstatements() if self.is_exact else ():
            why = Phrase("it fails the answer check: {problem}", problem=misstatement)
            yield Fault(Outcome.DIFFERS, why)
        if self.results or report.edition is None:
            yield from conclusion.findings_faults(report, self.is_exact)

    def _misstatements(self) -> list[str]:
        is_a_models = not self.report.recipe and self.report.planner != "playbook"
        return conclusion.misstatements(self.report, self.chains) if is_a_models else []

    @property
    def _is_a_playbooks(self) -> bool:
        return self.report.recipe not in (None, CITE, NO_ANSWER)

    @cached_property
    def _due(self) -> Sequence[Due]:
        """A playbook chooses among facts and notes. Anyone else chooses among facts alone."""
        if self._is_a_playbooks:
            return self.rebuilt.due if self.rebuilt else ()
        known = (r for r in self.results if r.tool in BUILT_IN and self.recorded.record_of(r))
        return [Due(result, (), result.gaps) for result in known]

    @cached_property
    def _unread(self) -> list[Result]:
        again = (each.result for each in self._due)
        return [result for result in again if fell_short(result, self.recorded.record_of(result))]

    @cached_property
    def _other_unknowns(self) -> list[Unknown]:
        """Those that no call gave again, such as the reason why a read failed then."""
        failures = gaps_of(self.recorded.task, [each.result for each in self._due])
        given = {gap.text for gap in chain(failures, *(each.gaps for each in self._due))}
        return [gap for gap in self.report.gaps if gap.text not in given]

    @cached_property
    def _is_all_rebuilt(self) -> bool:
        # That there is no answer is no conclusion, and its question is anyone's.
        if not self.rebuilt or self.report.recipe == NO_ANSWER:
            return False
        if any(_is_said_to_be_absent(self.recorded.record_of(each)) for each in self._unread):
            return False
        has_every_log = all(on_chain(each.result.origin).has_every_log for each in self._due)
        has_every_note = self._is_a_playbooks and has_every_log and not self._unread
        return not (has_every_note and any(g.kind is GapKind.NOTE for g in self._other_unknowns))

    def _unchecked(self) -> Iterator[str]:
        if not self.is_exact:
            yield "Not checked: its conclusion's words and its Unknown, from another release."
            for misstatement in self._misstatements()[:1]:
                yield Phrase(
                    "Today's answer check would refuse its conclusion: {problem}.",
                    problem=misstatement,
                )
            return
        if not self.rebuilt or self.report.recipe == NO_ANSWER:
            yield "Not checked: the question, and the conclusion's words and reasoning."
        for gap in self._other_unknowns[:MOST_FAULTS]:
            yield Phrase("Not checked, in Unknown: {text}", text=gap.text)
        if tools := dict.fromkeys(result.tool for result in self._unread):
            yield Phrase(
                "Not checked: that it leaves out nothing of {tools}.", tools=", ".join(tools)
            )


def _is_said_to_be_absent(call: CallMade | None) -> bool:
    """Such a call has no line, yet a sentence may rest on it. None rests on a missing price."""
    return call is not None and call.status is Status.NOT_FOUND and call.tool != "get_price"

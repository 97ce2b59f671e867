"""The verdict on a report's words, once its evidence has been read again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from blockcite.evm.chains import Chain
from blockcite.report.build import NO_ANSWER
from blockcite.report.check.context import BUILT_IN
from blockcite.report.cited import CITE
from blockcite.report.schema import EDITION, Report
from blockcite.report.schema.verdict import Finding, Outcome
from blockcite.runtime import Result
from blockcite.verify.online import conclusion
from blockcite.verify.online.omissions import Omissions
from blockcite.verify.online.recorded import Due, Playbook, Rebuilt, Recorded
from blockcite.verify.online.rules import NO_FAULT, Fault

_MOST_FAULTS = 5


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
    is_a_playbooks = report.recipe not in (None, CITE, NO_ANSWER)  # which chooses among the notes
    due = (rebuilt.due if rebuilt else ()) if is_a_playbooks else _notes_of(results, recorded)
    is_a_models = bool(results) and not report.recipe and report.planner != "playbook"
    misstated = conclusion.misstatements(report, chains) if is_a_models else []

    faults = list(conclusion.wording_faults(report, rebuilt)) if rebuilt else []
    faults = faults[:1] or list(conclusion.template_faults(report))
    if is_exact and not faults:
        faults += [Fault(Outcome.DIFFERS, f"it fails the answer check: {x}") for x in misstated]
    if not faults and (results or report.edition is None):
        faults += conclusion.findings_faults(report, is_exact)
    omitted = Omissions(report, recorded).faults(due) if is_exact else ()
    faults += chain(conclusion.unknown_faults(report, is_exact), omitted)

    claim = "code words it the same" if rebuilt else "its numbers all come from the evidence"
    findings = [fault.finding("conclusion", claim) for fault in faults[:_MOST_FAULTS] or [NO_FAULT]]
    notes = list(_unchecked(report, rebuilt, due)) if results and not faults else []
    if misstated and not is_exact:
        notes.append(f"Today's answer check would refuse its conclusion: {misstated[0]}.")
    return Words(findings, bool(rebuilt), notes)


def _notes_of(results: Sequence[Result], recorded: Recorded) -> list[Due]:
    """A model chooses which facts to cite. It has no say in the notes that come with them."""
    known = (r for r in results if r.tool in BUILT_IN and recorded.record_of(r))
    return [Due(result, (), result.gaps) for result in known]


def _unchecked(report: Report, rebuilt: Rebuilt | None, due: Sequence[Due]) -> Iterator[str]:
    if report.edition != EDITION:
        yield "Not checked: its conclusion's words and its Unknown, which another release wrote."
        return
    if not rebuilt:
        yield "Not checked: the question, and the conclusion's words and reasoning."
    given_again = {gap.text for each in due for gap in each.gaps}
    for line in [line for line in report.unknown if line not in given_again][:_MOST_FAULTS]:
        yield f"Not checked, in Unknown: {line}"
    if rebuilt and any(each.result.error for each in due):
        tools = dict.fromkeys(each.result.tool for each in due if each.result.error)
        yield f"Not checked: that it leaves out nothing of {', '.join(tools)}."

"""The verdict on a report's words, once its evidence has been read again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from blockcite.evm.chains import Chain
from blockcite.report.build import NO_ANSWER
from blockcite.report.check.context import BUILT_IN
from blockcite.report.cited import CITE
from blockcite.report.schema import EDITION, CallMade, Report
from blockcite.report.schema.verdict import Finding, Outcome
from blockcite.runtime import Result, Status
from blockcite.verify.online import conclusion
from blockcite.verify.online.omissions import Omissions, additions, fell_short
from blockcite.verify.online.recorded import Due, Playbook, Recorded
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
    faults += conclusion.unknown_faults(report, is_exact)
    faults += Omissions(report, recorded).faults(due) if is_exact else ()
    faults += islice(additions(report, due), _MOST_FAULTS) if rebuilt and is_a_playbooks else ()

    # That there is no answer is no conclusion, and its question is anyone's.
    unread = [
        each.result for each in due if fell_short(each.result, recorded.record_of(each.result))
    ]
    is_rebuilt = bool(rebuilt) and report.recipe != NO_ANSWER
    is_rebuilt &= not any(_is_said_to_be_absent(recorded.record_of(each)) for each in unread)
    claim = "code words it the same" if rebuilt else "its numbers all come from the evidence"
    findings = [fault.finding("conclusion", claim) for fault in faults[:_MOST_FAULTS] or [NO_FAULT]]
    notes = list(_unchecked(report, is_rebuilt, due, unread)) if results and not faults else []
    if misstated and not is_exact:
        notes.append(f"Today's answer check would refuse its conclusion: {misstated[0]}.")
    return Words(findings, is_rebuilt, notes)


def _notes_of(results: Sequence[Result], recorded: Recorded) -> list[Due]:
    """A model chooses which facts to cite. It has no say in the notes that come with them."""
    known = (r for r in results if r.tool in BUILT_IN and recorded.record_of(r))
    return [Due(result, (), result.gaps) for result in known]


def _is_said_to_be_absent(call: CallMade | None) -> bool:
    """Such a call has no line, yet a sentence may rest on it. None rests on a missing price."""
    return call is not None and call.status is Status.NOT_FOUND and call.tool != "get_price"


def _unchecked(
    report: Report, is_rebuilt: bool, due: Sequence[Due], unread: Sequence[Result]
) -> Iterator[str]:
    if report.edition != EDITION:
        yield "Not checked: its conclusion's words and its Unknown, which another release wrote."
        return
    if not is_rebuilt:
        yield "Not checked: the question, and the conclusion's words and reasoning."
    given_again = {gap.text for each in due for gap in each.gaps}
    for line in [line for line in report.unknown if line not in given_again][:_MOST_FAULTS]:
        yield f"Not checked, in Unknown: {line}"
    if tools := dict.fromkeys(result.tool for result in unread):
        yield f"Not checked: that it leaves out nothing of {', '.join(tools)}."

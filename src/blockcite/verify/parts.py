"""One verdict on a long profile, from those on its parts and from what only the whole can show."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace

from blockcite.evm.task import ChainTask
from blockcite.language import Phrase
from blockcite.report.parts import InParts, has_parts, question_for
from blockcite.report.schema import EDITION, Report
from blockcite.report.schema.verdict import Finding, Outcome, Verdict
from blockcite.verify.online.rules import Fault
from blockcite.verify.online.words import MOST_FAULTS

Check = Callable[[ChainTask, Report], Awaitable[Verdict]]


async def verify_parts(report: InParts, task: ChainTask, check: Check) -> Verdict:
    head = report.head
    if not has_parts(head):
        return await check(task, head)
    verdicts: list[Verdict] = []
    unknown: dict[str, None] = {}
    for part in report.parts():
        place = {"number": len(verdicts) + 1, "count": len(head.parts)}
        task.on_progress(standing := Phrase("checking part {number} of {count}", **place))
        verdicts.append(await check(task.afresh(standing), part))
        unknown |= dict.fromkeys(part.unknown)
        if any(found.id == "pin" and found.exit_code for found in verdicts[-1].findings):
            note = Phrase("Not checked: all after part {number} of {count}, for its pin.", **place)
            return _together(head, verdicts, (), [note])
    claim = "it is the sum of its parts"
    faults = [fault.finding("conclusion", claim) for fault in _faults(head, list(unknown))]
    return _together(head, verdicts, faults)


def _faults(head: Report, unknown: list[str]) -> Iterator[Fault]:
    assert head.recipe
    targets = head.recipe.targets
    if len(set(targets)) < len(targets):
        yield Fault(Outcome.DIFFERS, "it has a target twice")
    if head.edition != EDITION:
        return
    if head.question != question_for(head.say, targets):
        yield Fault(Outcome.DIFFERS, "it answers another question")
    if head.unknown != unknown:
        extra, missing = set(head.unknown) - set(unknown), set(unknown) - set(head.unknown)
        reported, found = (min(each, default="nothing") for each in (extra, missing))
        yield Fault(Outcome.DIFFERS, "its Unknown is not what its gaps say", reported, found)


def _together(
    head: Report, verdicts: Sequence[Verdict], faults: Sequence[Finding], notes: Sequence[str] = ()
) -> Verdict:
    """What several parts say alike, such as of their pin, is said once."""
    findings = dict.fromkeys([*(found for each in verdicts for found in each.findings), *faults])
    on_words = [found for found in findings if found.id == "conclusion"]
    on_words.sort(key=lambda found: (found.exit_code != 1, not found.exit_code))
    on_words = [found for found in on_words if found.exit_code][:MOST_FAULTS] or on_words[-1:]
    return replace(
        verdicts[0],
        findings=[*(found for found in findings if found.id != "conclusion"), *on_words],
        notes=[*dict.fromkeys(note for each in verdicts for note in each.notes), *notes],
        is_rebuilt=all(each.is_rebuilt for each in verdicts),
        complete=head.complete,
        has_evidence=any(each.has_evidence for each in verdicts),
    )

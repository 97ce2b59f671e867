"""From a task and its planner's answer to a report. Code, not the planner, words the evidence."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from blockcite.evm.reader import Pin
from blockcite.evm.task import ChainTask
from blockcite.evm.values import iso_time
from blockcite.report.check import (
    PLACEHOLDER,
    Context,
    fill,
    problems,
    sound_sentences,
    tidy,
)
from blockcite.report.conclusion import placeholders
from blockcite.report.schema import CallMade, Evidence, PinnedBlock, Report, Statement, Unknown
from blockcite.runtime import Fact, Result, Status, Task
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.result import Code, ToolError

_FULL_STOP = {"en": ".", "zh": "。"}


@dataclass(frozen=True)
class Answer:
    conclusion: str
    evidence: Sequence[str] = ()
    unknown: Sequence[str] = ()


def context_of(task: Task, answer: Answer) -> Context:
    """The facts that an answer lists or points at, with all that they were calculated from."""
    texts = " ".join(map(tidy, [answer.conclusion, *answer.unknown]))
    waiting = [i for i in (*answer.evidence, *PLACEHOLDER.findall(texts)) if i in task.facts]
    cited: dict[str, Evidence] = {}
    while waiting:
        fact = task.facts[waiting.pop()]
        if fact.id not in cited:
            cited[fact.id] = Evidence.of(fact)
            waiting += fact.inputs
    return Context(task.question, dict(sorted(cited.items(), key=lambda item: int(item[0][1:]))))


def sentence_for(task: Task, fact: Fact) -> str:
    """A sentence of a conclusion that states the fact, or none if its wording has no value."""
    if fact.inputs:
        return task.say("The result is {value}.", value=f"{{{fact.id}}}")
    wording = fact.meaning.short_wording(task.say)
    sentence = wording.replace("{value}", f"{{{fact.id}}}") + _FULL_STOP[task.language]
    return sentence if "{value}" in wording else ""


def answer_problems(task: Task, answer: Answer) -> list[str]:
    context = context_of(task, answer)
    found = [] if tidy(answer.conclusion) else ["conclusion: it is empty"]
    found += [
        f"evidence: no tool has issued {i[:12]}" for i in answer.evidence if i not in task.facts
    ]
    found += [f"conclusion: {problem}" for problem in problems(tidy(answer.conclusion), context)]
    found += [f"unknown: {p}" for note in answer.unknown for p in problems(tidy(note), context)]
    return found


def build_report(
    task: ChainTask, planner: str, answer: Answer, results: Sequence[Result], gaps: Sequence[Gap]
) -> tuple[Report, bool]:
    """Only sentences that pass the check reach the report. Also returns whether any did."""
    context = context_of(task, answer)
    checked = [
        sound_sentences(tidy(text), context) for text in (answer.conclusion, *answer.unknown)
    ]
    template, *own_notes = (text for text, _ in checked)
    gaps = list(gaps)
    if any(dropped for _, dropped in checked):
        gaps.append(note(None, task.say("Sentences that failed the answer check were dropped.")))
    answered = bool(template)
    if not answered:
        template = task.say("There is no checked answer. The evidence lists what was read.")
        context = context_of(task, Answer("", list(task.facts)))

    pins = [_pinned(pin) for pin in task.pins.values()]
    shown = placeholders(context.cited, pins, task.say)
    gaps[:0] = [note(None, fill(text, context, shown, task.say)) for text in own_notes if text]
    gaps = list(dict.fromkeys([*gaps, *_gaps_of(task, results)]))
    evidence = list(context.cited.values())
    report = Report(
        question=task.question,
        language=task.language,
        planner=planner,
        conclusion=fill(template, context, shown, task.say),
        template=template,
        evidence=evidence,
        unknown=list(dict.fromkeys(gap.text for gap in gaps)),
        calls=[CallMade(tool=r.tool, arguments=r.arguments, status=r.status) for r in results],
        pins=pins,
        audit_head=task.audit_head,
        findings=findings_of(template, context.cited),
        complete=not any(gap.kind.is_incomplete for gap in gaps)
        and not any(x.partial for x in evidence),
        gaps=[Unknown(kind=gap.kind, about=gap.about, text=gap.text) for gap in gaps],
    )
    return report, answered


def findings_of(template: str, cited: Mapping[str, Evidence]) -> list[Statement]:
    """What code says of each fact that a conclusion points at, or else of each that is cited."""
    ids = [i for i in dict.fromkeys(PLACEHOLDER.findall(template)) if i in cited] or list(cited)
    return [Statement(text=cited[i].claim, facts=[i]) for i in ids]


def _pinned(pin: Pin) -> PinnedBlock:
    return PinnedBlock(
        chain_id=pin.chain.id,
        chain=pin.chain.name,
        block=pin.block.number,
        block_hash=pin.block.hash,
        time=iso_time(pin.block.timestamp),
        listed=sorted(pin.chain.symbols),
    )


def _gaps_of(task: Task, results: Sequence[Result]) -> Iterator[Gap]:
    made_good = {repr((r.tool, r.arguments)) for r in results if not r.error}
    for result in results:
        if error := result.error:
            kind = GapKind.NOTE if repr((result.tool, result.arguments)) in made_good else error.gap
            yield _failure(task, result, error, kind)
        else:
            yield from result.gaps


def _failure(task: Task, result: Result, error: ToolError, kind: GapKind) -> Gap:
    """A refused call's name and arguments are the model's own words, so they are not repeated."""
    if error.code == Code.UNKNOWN_TOOL:
        return note(None, task.say("A call to a tool that does not exist was refused."))
    if error.code == Code.AUDIT:  # which also replaces the results of refused calls
        return Gap(
            kind, None, task.say("A result was withheld, as the audit log could not be written.")
        )
    if result.status is Status.INVALID_ARGUMENT or not isinstance(result.arguments, dict):
        return note(None, task.say("A call to {tool} was refused as malformed.", tool=result.tool))
    about = [v for v in result.arguments.values() if re.fullmatch(r"0x[0-9a-fA-F]{40,64}", str(v))]
    text = task.say(
        "{tool}({about}) gave {status}: {why}.",
        tool=result.tool,
        about=", ".join(about) or "…",
        status=result.status.value,
        why=error.message,
    )
    return Gap(kind, next(iter(about), None), text)

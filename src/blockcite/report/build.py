"""From a task and its planner's answer to a report. Code, not the planner, words the evidence."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from blockcite.evm.reader import Pin
from blockcite.evm.task import ChainTask
from blockcite.evm.values import iso_time
from blockcite.language import Language, say
from blockcite.report.check import (
    PLACEHOLDER,
    Context,
    fill,
    problems,
    sound_sentences,
    split_sentences,
    tidy,
)
from blockcite.report.schema import Call, Evidence, PinnedBlock, Report
from blockcite.runtime import Result, Status, Task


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
    task: ChainTask, planner: str, answer: Answer, results: Sequence[Result], notes: Sequence[str]
) -> tuple[Report, bool]:
    """Only sentences that pass the check reach the report. Also returns whether any did."""
    context = context_of(task, answer)
    checked = [
        sound_sentences(tidy(text), context) for text in (answer.conclusion, *answer.unknown)
    ]
    template, *own_notes = (text for text, _ in checked)
    notes = list(notes)
    if any(dropped for _, dropped in checked):
        notes.append(task.say("Sentences that failed the answer check were dropped."))
    answered = bool(template)
    if not answered:
        template = task.say("There is no checked answer. The evidence lists what was read.")
        context = context_of(task, Answer("", list(task.facts)))

    pins = [_pinned(pin) for pin in task.pins.values()]
    shown = placeholders(context.cited, pins, task.language)
    unknown = [fill(note, context, shown, task.language) for note in own_notes if note]
    unknown += notes + [note for result in results for note in _unknowns(task, result)]
    report = Report(
        question=task.question,
        language=task.language,
        planner=planner,
        conclusion=fill(template, context, shown, task.language),
        template=template,
        evidence=list(context.cited.values()),
        unknown=list(dict.fromkeys(unknown)),
        calls=[Call(tool=r.tool, arguments=r.arguments, status=r.status) for r in results],
        pins=pins,
        audit_head=task.audit_head,
    )
    return report, answered


def placeholders(
    cited: Mapping[str, Evidence], pins: Iterable[PinnedBlock], language: Language
) -> dict[str, str]:
    """What each placeholder prints. A value from anywhere but the one pin says where."""
    by_chain = {pin.chain_id: pin for pin in pins}
    shown = {}
    for line in cited.values():
        text, pin = line.shown, by_chain.get(line.chain_id or 0)
        if pin and line.block != pin.block:
            text = say(language, "{shown} (at block {block})", shown=text, block=line.block)
        if pin and len(by_chain) > 1:
            text = say(language, "{shown} (on {chain})", shown=text, chain=pin.chain)
        shown[line.id] = text
    return shown


def conclusion_parts(report: Report) -> list[list[tuple[str, Evidence | None]]] | None:
    """Each sentence as runs of text, where a printed value comes with its line of evidence.

    Sentences are split in the template, where no stranger's text can end one. None if the
    conclusion is not what its template prints, as a saved file's need not be.
    """
    cited = {line.id: line for line in report.evidence}
    pointed_at = PLACEHOLDER.findall(report.template)
    if "\0" in report.template or not cited.keys() >= set(pointed_at):
        return None
    shown = placeholders(cited, report.pins, report.language)
    # Measured first: a small file can point at one long value a million times.
    if sum(len(shown[i]) for i in pointed_at) > len(report.conclusion):
        return None
    context, marks = Context(report.question, cited), {i: f"\0{i}\0" for i in cited}
    sentences: list[list[tuple[str, Evidence | None]]] = [
        [
            (shown[run], cited[run]) if index % 2 else (run, None)
            for index, run in enumerate(fill(s, context, marks, report.language).split("\0"))
        ]
        for s in split_sentences(report.template)
    ]
    printed = "".join(text for sentence in sentences for text, _ in sentence)
    return sentences if printed == report.conclusion else None


def conclusion_lines(report: Report) -> list[str]:
    sentences = conclusion_parts(report) or [[(report.conclusion, None)]]
    return ["".join(text for text, _ in sentence) for sentence in sentences]


def _pinned(pin: Pin) -> PinnedBlock:
    return PinnedBlock(
        chain_id=pin.chain.id,
        chain=pin.chain.name,
        block=pin.block.number,
        block_hash=pin.block.hash,
        time=iso_time(pin.block.timestamp),
        listed=sorted(pin.chain.symbols),
    )


def _unknowns(task: Task, result: Result) -> Sequence[str]:
    """A refused call's name and arguments are the model's own words, so they are not repeated."""
    if not result.error:
        return result.unknown
    if result.error.code == "unknown_tool":
        return [task.say("A call to a tool that does not exist was refused.")]
    if result.error.code == "role" and not isinstance(result.arguments, dict):
        return [task.say("A call to {tool} was refused as malformed.", tool=result.tool)]
    if result.error.code == "audit":  # which also replaces the results of refused calls
        return [task.say("A result was withheld, as the audit log could not be written.")]
    if result.status is Status.INVALID_ARGUMENT:
        return [task.say("A call to {tool} was refused as malformed.", tool=result.tool)]
    about = [v for v in result.arguments.values() if re.fullmatch(r"0x[0-9a-fA-F]{40,64}", str(v))]
    about = about or ["…"]
    note = task.say(
        "{tool}({about}) gave {status}: {why}.",
        tool=result.tool,
        about=", ".join(about),
        status=result.status.value,
        why=result.error.message,
    )
    return [note]

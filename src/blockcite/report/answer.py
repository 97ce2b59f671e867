"""A planner's answer, held against its task: what it means, what is wrong with it, what is left."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from blockcite.evm.task import ChainTask
from blockcite.measures.blocks import BlockAtTime
from blockcite.report import check
from blockcite.report.check import support
from blockcite.report.check.binding import bind, grounds_of, with_ranges
from blockcite.report.check.context import BUILT_IN, Context, vouched_by
from blockcite.report.check.layout import PLACEHOLDER, hex_in, tidy
from blockcite.report.check.times import dates_in
from blockcite.report.pins import pins_of
from blockcite.report.schema import CallMade, Evidence
from blockcite.runtime import Result, Task
from blockcite.runtime.facts import Kind

_OF_THE_PLANNER = ("show_tools", "submit_answer", "check_answer")


@dataclass(frozen=True)
class Answer:
    conclusion: str
    evidence: Sequence[str] = ()
    unknown: Sequence[str] = ()


class Standing(IntEnum):
    """What a checked answer comes to, from the least."""

    NONE = 0
    UNSUPPORTED = 1
    """It breaks no rule, and rests on nothing."""
    DECLINED = 2
    """It asks back, or says that the question cannot be answered."""
    SUPPORTED = 3


@dataclass(frozen=True)
class Review:
    sound: Answer
    """Without its faulty sentences."""
    has_lost_sentences: bool
    standing: Standing


def reads_of(task: Task) -> list[Result]:
    """Its results, without those of the tools that only steer or end it."""
    return [result for result in task.results if result.tool not in _OF_THE_PLANNER]


def context_of(task: Task, answer: Answer, results: Sequence[Result] | None = None) -> Context:
    """The facts that an answer lists or points at, with all that they were calculated from."""
    texts = " ".join(map(tidy, [answer.conclusion, *answer.unknown]))
    waiting = [i for i in (*answer.evidence, *PLACEHOLDER.findall(texts)) if i in task.facts]
    cited: dict[str, Evidence] = {}
    while waiting:
        fact = task.facts[waiting.pop()]
        if fact.id not in cited:
            cited[fact.id] = Evidence.of(fact)
            waiting += fact.inputs
    cited = dict(sorted(cited.items(), key=lambda item: int(item[0][1:])))
    calls = list(map(CallMade.of, reads_of(task) if results is None else results))
    context = Context(task.question, cited, calls=calls)
    if not isinstance(task, ChainTask):
        return context
    # Whoever speaks for the person has written the question too.
    return replace(
        context,
        pins=pins_of(task, cited),
        chains=task.chains.values(),
        trusts_question=not task.speaks_for_person,
    )


def as_meant(task: Task, answer: Answer) -> Answer:
    """With typed values bound to facts, and citing what it rests on."""
    everything = context_of(task, Answer("", list(task.facts)))
    text, *notes = (_bound(task, x, everything) for x in (answer.conclusion, *answer.unknown))
    text = check.without_repeats(text)
    listed = [each for entry in answer.evidence for each in _ids_in(entry)]
    cited = [*listed, *grounds_of(text, everything), *_vouching_for(text, everything, listed)]
    return Answer(with_ranges(text, everything, task.say), list(dict.fromkeys(cited)), notes)


def _bound(task: Task, text: str, everything: Context) -> str:
    """A report is read without the person's labels, so it names their addresses."""
    text = tidy(text)
    for address, label in task.labels_asked.items() if isinstance(task, ChainTask) else ():
        if address.lower() in everything.known_hex:
            named = rf"(?<!\w){re.escape(label)}(?!\w)(?: \({address}\))?"
            text = re.sub(named, address, text, flags=re.I | re.A)
    return bind(text, everything)


def _ids_in(entry: str) -> list[str]:
    """Models also list `{f1}`, or `f1: …`."""
    return re.findall(r"\bf[0-9]{1,9}\b", entry) or [entry]


def _vouching_for(text: str, everything: Context, listed: Sequence[str]) -> list[str]:
    """The facts that name its addresses, and those that tie a date to a block."""
    if not everything.pins:
        return []
    cited = [everything.cited.get(each) for each in (*listed, *PLACEHOLDER.findall(text))]
    known = hex_in(" ".join([everything.asked_by_person, *map(vouched_by, filter(None, cited))]))
    missing, found = set(hex_in(text)).difference(known), []
    blocks = {line.block for line in cited if line}
    blocks |= {line.covered.from_block - 1 for line in cited if line and line.covered}
    dates = [str(date.parts[0]) for date in dates_in(text)]
    for reading in everything.readings.values():
        named = missing.intersection(hex_in(vouched_by(reading.line))) if missing else set()
        is_looked_up = isinstance(reading.measure, BlockAtTime) and reading.number in blocks
        is_its_time = dates and reading.line.kind == Kind.TIME
        if named or is_looked_up or is_its_time:
            missing -= named
            found.append(reading.id)
    return found


def answer_problems(task: Task, answer: Answer) -> list[str]:
    context = context_of(task, answer)
    found = [] if tidy(answer.conclusion) else ["conclusion: it is empty"]
    found += [
        f"evidence: no tool has issued {i[:12]}" for i in answer.evidence if i not in task.facts
    ]
    found += [f"conclusion: {p}" for p in check.problems(tidy(answer.conclusion), context)]
    found += [f"unknown: {p}" for n in answer.unknown for p in check.problems(tidy(n), context)]
    return found


def review(task: Task, answer: Answer, needs_facts: bool = True) -> Review:
    """Without `needs_facts`, as for tools that issue none, any sound text is an answer."""
    context = context_of(task, answer)
    checked = [
        check.sound_sentences(tidy(x), context) for x in (answer.conclusion, *answer.unknown)
    ]
    (text, lost), *notes = checked
    sound = Answer(text, answer.evidence, [note for note, _ in notes if note])
    has_factless_result = any(
        not (r.error or r.facts or r.tool in BUILT_IN) for r in reads_of(task)
    )
    if not text:
        standing = Standing.NONE
    elif support.states_a_fact(text, context):
        standing = Standing.SUPPORTED
    elif support.declines(text, context):
        standing = Standing.DECLINED
    elif (
        has_factless_result
        or not (needs_facts or task.facts)
        or (not lost and support.speaks_of_its_evidence(text, context))
    ):
        standing = Standing.SUPPORTED
    else:
        standing = Standing.UNSUPPORTED
    return Review(sound, any(count for _, count in checked), standing)

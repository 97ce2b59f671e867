"""What a small model may conclude. It picks sentences, which code has worded from the facts.

Left to its own words it gives one holder's balance to another, and spends its tries on that.
"""

import re

from blockcite.agent.constrained.nicknames import Nicknames
from blockcite.measures.blocks import BlockAtTime
from blockcite.report.answer import Answer, answer_problems, reads_of
from blockcite.report.findings import ranking, sentence_for
from blockcite.report.schema import Evidence
from blockcite.runtime import Fact, Result, Status, Task
from blockcite.runtime.facts import Kind

_MOST_OFFERED, _MOST_SAID = 12, 4
"""Sentences for each result."""
_MOST_RECALLED = 30
_HOW_MUCH = r"^(?!.*(how many|count|number of|[笔次])).*(how much|total|多少)"
# Grammar engines apply a pattern to the JSON text itself, where a quote would end the string.
_WORDS = {"en": r'[^0-9{}"\\\n]', "zh": "[一-龥，。：、 ]"}


def conclusion_pattern(task: Task, names: Nicknames) -> str:
    """Each result gives at least one sentence, in the order read. Earlier facts may too."""
    space, results = " " if task.language == "en" else "", _standing(task)
    read_now = {fact.id for result in results for fact in result.facts}
    earlier = [_sentence(task, fact) for fact in task.facts.values() if fact.id not in read_now]
    groups = [[] if _is_a_block(result) else _sentences(task, result) for result in results]
    # A block that was looked up is a means, and needs no sentence.
    if any(not group and not _is_a_block(r) for group, r in zip(groups, results, strict=True)):
        return _own_words(task, list(names.long))
    parts = [_some_of(group, space, names) for group in groups if group]
    if recalled := _sound(task, earlier[:_MOST_RECALLED]):
        part = _some_of(recalled, space, names)
        parts = [f"({part}{space})?{parts[0]}", *parts[1:]] if parts else [part]
    return f"^{space.join(parts)}$" if parts else _own_words(task, list(names.long))


def _some_of(sentences: list[str], space: str, names: Nicknames) -> str:
    choice = f"({'|'.join(_literal(names.shorten(sentence)) for sentence in sentences)})"
    more = min(len(sentences), _MOST_SAID) - 1
    return choice + (f"({space}{choice}){{0,{more}}}" if more else "")


def _is_a_block(result: Result) -> bool:
    return bool(result.facts) and isinstance(result.facts[0].measure, BlockAtTime)


def _standing(task: Task) -> list[Result]:
    """The last result of each call, other than malformed ones."""
    latest = {repr((r.tool, r.arguments)): r for r in reads_of(task)}
    return [result for result in latest.values() if result.status is not Status.INVALID_ARGUMENT]


def _sentences(task: Task, result: Result) -> list[str]:
    if result.error:
        because = task.say("That is unknown: {why}.", why=result.error.message)
        return _sound(task, [because, task.say("That is unknown.")])[:1]
    facts = list(result.facts)
    if re.search(_HOW_MUCH, task.question, re.I):  # a count comes first, and would be taken
        facts = [fact for fact in facts if fact.kind != Kind.COUNT] or facts
    return _sound(task, [_sentence(task, fact) for fact in facts])[:_MOST_OFFERED]


def _sentence(task: Task, fact: Fact) -> str:
    inputs = [Evidence.of(task.facts[each]) for each in fact.inputs]
    if fact.kind == Kind.BOOLEAN and (ranked := ranking(inputs)):
        return task.say("{a} has more than {b}.", a=ranked[0].subject, b=ranked[1].subject)
    return sentence_for(Evidence.of(fact), task.language)


def _sound(task: Task, sentences: list[str]) -> list[str]:
    """Those that the check would pass, and that a pattern can spell."""
    cited = [result.facts[0].id for result in task.results if result.facts]
    return [
        sentence
        for sentence in dict.fromkeys(sentences)
        if not re.search(r'["\\\[\]^]', sentence)
        and not answer_problems(task, Answer(sentence, cited))
    ]


def _literal(text: str) -> str:
    """In classes, because llama.cpp's grammars do not take every escape."""
    return re.sub(r"[.(){}|*+?$]", r"[\g<0>]", text)


def _own_words(task: Task, names: list[str]) -> str:
    """Words with no digit, and once anything was read, at least one pointer to it."""
    word = _WORDS[task.language]
    named = f"{word}*(({'|'.join(names)}){word}+)*" if names else f"{word}*"
    if not task.facts:
        return f"^{word}{named}$"
    return rf"^{named}(\{{({'|'.join(task.facts)})\}}{word}{named})+$"

"""Whether an answer rests on anything, and whether it is an answer."""

from blockcite.report.check.context import Context
from blockcite.report.check.readings import Topic
from blockcite.report.check.sense import vocabulary as words
from blockcite.report.check.sense.assertions import assertions_in, readings_behind
from blockcite.report.check.sense.mentions import Sentence, sentences_in
from blockcite.runtime import Status


def _sentences(text: str, context: Context) -> list[Sentence]:
    return [sentence for _, sentence in sentences_in(text, context)]


def states_a_fact(text: str, context: Context) -> bool:
    """Whether it prints a value, or asserts something that the facts bear out."""
    return any(
        sentence.values or any(assertion.is_true for assertion in assertions_in(sentence))
        for sentence in _sentences(text, context)
    )


def speaks_of_its_evidence(text: str, context: Context) -> bool:
    """Whether it is about the facts that it cites, or about a result that was empty."""
    if not all(reading.is_typed for reading in context.readings.values()):
        return True
    sentences = _sentences(text, context)
    if any(map(_is_of_an_amount, sentences)):
        return False
    about = list(filter(_is_about_something, sentences))
    is_empty = any(call.status is Status.EMPTY for call in context.calls)
    return bool(about and context.cited) or (is_empty and any(s.has(words.NEGATION) for s in about))


def _is_of_an_amount(sentence: Sentence) -> bool:
    """Such as "B wins". It speaks of how much someone has, in words that no rule could judge."""
    is_asked = any(map(sentence.question.has, words.COMPARISONS.values()))
    is_a_reply = words.YES.match(sentence.masked) or words.NO.match(sentence.masked)
    return bool(sentence.parties and (sentence.assets or is_asked) and not is_a_reply)


def _is_about_something(sentence: Sentence) -> bool:
    """Unlike "I am ready to answer"."""
    opens = any(word.match(sentence.masked) for word in (words.YES, words.NO, words.PRONOUN))
    return bool(opens or sentence.has(words.THING) or sentence.topics or sentence.assets)


def declines(text: str, context: Context) -> bool:
    """Whether it asks back or says that it cannot answer, and states nothing of anyone besides."""
    sentences = _sentences(text, context)
    others = [sentence for sentence in sentences if not _is_open(sentence)]
    states = any(s.has(words.SUBJECT) or s.has(words.VERDICT) or s.assets for s in others)
    return len(others) < len(sentences) and not states


def _is_open(sentence: Sentence) -> bool:
    asks_back = sentence.text.endswith(("?", "？")) and not sentence.has(words.COURTESY)
    return bool(asks_back or sentence.has(words.CANNOT) or sentence.has(words.REQUESTS))


def passed_over(text: str, context: Context) -> Topic | None:
    """What the question asks for, if that was read and the text states something else."""
    asked = {Topic(each.key) for each in Sentence(context.question, context).topics}
    behind = (reading for s in _sentences(text, context) for reading in readings_behind(s))
    stated = {topic for reading in behind for topic in reading.roles}
    read = {topic for reading in context.readings.values() for topic in reading.roles}
    return min(asked & read) if asked & read and not asked & stated else None

"""Whether an answer rests on anything."""

from blockcite.report.check import vocabulary as words
from blockcite.report.check.assertions import assertions_in
from blockcite.report.check.context import Context
from blockcite.report.check.mentions import Sentence, question_of, sentences_in
from blockcite.report.check.vocabulary import Topic
from blockcite.runtime import Status


def states_a_fact(text: str, context: Context) -> bool:
    """Whether it prints a value, or asserts something that the facts bear out."""
    return any(
        sentence.values or any(assertion.is_true for assertion in assertions_in(sentence))
        for _, sentence in sentences_in(text, context)
    )


def speaks_of_its_evidence(text: str, context: Context) -> bool:
    """Whether a text that cites facts is about them. "I am ready to answer" is not."""
    if not all(reading.is_typed for reading in context.readings.values()):
        return True
    sentences = [sentence for _, sentence in sentences_in(text, context)]
    is_empty = any(call.status is Status.EMPTY for call in context.calls)
    if is_empty and any(
        sentence.has(words.NEGATION) and _is_about(sentence) for sentence in sentences
    ):
        return True
    return bool(context.cited) and any(map(_is_about, sentences))


def _is_about(sentence: Sentence) -> bool:
    opens = any(word.match(sentence.masked) for word in (words.YES, words.NO, words.PRONOUN))
    return bool(opens or sentence.has(words.THING) or sentence.topics or sentence.assets)


def declines(text: str, context: Context) -> bool:
    """Whether it asks back or says that it cannot answer, and states nothing of anyone besides."""
    sentences = [sentence for _, sentence in sentences_in(text, context)]
    others = [sentence for sentence in sentences if not _is_open(sentence)]
    states = any(s.has(words.SUBJECT) or s.has(words.VERDICT) or s.assets for s in others)
    return len(others) < len(sentences) and not states


def _is_open(sentence: Sentence) -> bool:
    is_question = sentence.text.rstrip().endswith(("?", "？")) and sentence.has(words.ASKS_BACK)
    return bool(is_question or sentence.has(words.CANNOT) or sentence.has(words.REQUESTS))


def passed_over(text: str, context: Context) -> Topic | None:
    """What the question asks for, if that was read and the text states something else."""
    asked = set(question_of(context).topics_in(0, len(context.question)))
    stated: set[Topic] = set()
    for _, sentence in sentences_in(text, context):
        readings = [*map(sentence.reading, sentence.values)]
        readings += [each for assertion in assertions_in(sentence) for each in assertion.grounds]
        stated.update(*(reading.roles for reading in readings))
    read = set[Topic]().union(*(reading.roles for reading in context.readings.values()))
    return min(asked & read) if asked & read and not asked & stated else None

"""An edited conclusion, with each wrong sentence marked, and the true text after it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from blockcite.report.check.context import Context
from blockcite.report.check.figures import figure_problems
from blockcite.report.check.layout import split_sentences, tidy
from blockcite.report.conclusion import Runs, template_parts, text_in
from blockcite.report.render.blocks import Line, one_a_line, plain
from blockcite.report.render.checks import Mark
from blockcite.report.schema import Report

_FARTHEST = 20_000
"""Characters ahead in which a sentence is looked for, so that a hostile file takes no long time."""


def corrections(report: Report, said: list[Runs] | None, mark: Mark | None) -> list[Line] | None:
    """`said` are its sentences, if its template prints them. `mark` is a verifier's finding."""
    printed = said or template_parts(report) or []
    true = _by_the_verdict(report, mark)
    if true is not None and true != "".join(map(text_in, printed)):  # the template is false too
        sentences = said or list(map(plain, split_sentences(report.conclusion)))
        return list(_lines(sentences, true, are_true=False))
    is_template_false = mark and mark.reported == report.template
    if said or is_template_false or not any(line for runs in printed for _, line in runs):
        return None
    lines = list(_lines(printed, report.conclusion, are_true=True))
    if figure_problems(tidy(report.template), Context.of(report)):  # it has no truth to offer
        return [line for line in lines if not line.truth]
    return lines


def _by_the_verdict(report: Report, mark: Mark | None) -> str | None:
    """The true conclusion, where the verdict quotes some of its sentences."""
    if not (mark and mark.is_refuted and mark.reported):
        return None
    before, quoted, after = report.conclusion.partition(mark.reported)
    if not quoted or mark.reported == "nothing":
        return None
    return before + ("" if mark.found in (None, "nothing") else str(mark.found)) + after


def _lines(sentences: Sequence[Runs], other: str, *, are_true: bool) -> Iterator[Line]:
    """`other` is the same conclusion in plain text: the edited one, or else the true one."""
    lines = one_a_line(sentences)
    for own, instead, shared in _aligned([text_in(runs).strip() for runs in sentences], other):
        ours = [replace(lines[n], truth=are_true) for n in own]
        theirs = [Line(plain(instead), truth=not are_true)] if instead else []
        yield from theirs + ours if are_true else ours + theirs
        yield from (lines[n] for n in shared)


def _aligned(sentences: list[str], text: str) -> Iterator[tuple[range, str, range]]:
    """In turn: sentences that `text` lacks, what it has in their place, and those that it has."""
    last, end = len(sentences), len(text.rstrip())
    while last and text.endswith(sentences[last - 1], 0, end):
        last, end = last - 1, end - len(sentences[last - 1])
        while end and text[end - 1].isspace():
            end -= 1
    first = start = 0
    for n, sentence in enumerate(sentences[:last]):
        if (at := text.find(sentence, start, min(start + _FARTHEST, end))) >= 0:
            yield range(first, n), text[start:at].strip(), range(n, n + 1)
            first, start = n + 1, at + len(sentence)
    yield range(first, last), text[start:end].strip(), range(last, len(sentences))

"""An edited conclusion, with each wrong sentence marked, and the true text after it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from blockcite.report.conclusion import Runs, template_parts, text_in
from blockcite.report.render.blocks import Block, Line, one_a_line, plain
from blockcite.report.render.checks import Mark
from blockcite.report.schema import Report

_FARTHEST = 20_000
"""Characters ahead in which a sentence is looked for, so that a hostile file takes no long time."""


def against_its_template(report: Report, mark: Mark | None) -> list[Block] | None:
    """None if the template cites nothing, or if a verifier found the template to be at fault."""
    true = template_parts(report) or []
    if not any(line for runs in true for _, line in runs):
        return None
    if mark and mark.reported == report.template:
        return None
    return list(_lines(true, report.conclusion, are_true=True))


def against_the_verdict(report: Report, said: list[Runs], mark: Mark | None) -> list[Block] | None:
    """For a conclusion whose template was edited with it. None if the verdict shows no place."""
    if not (mark and mark.is_refuted and mark.reported):
        return None
    if not any(mark.reported.startswith(text_in(runs).strip() or "\0") for runs in said):
        return None
    found = "" if mark.found in (None, "nothing") else str(mark.found)
    return list(_lines(said, report.conclusion.replace(mark.reported, found, 1), are_true=False))


def _lines(sentences: Sequence[Runs], other: str, *, are_true: bool) -> Iterator[Block]:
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

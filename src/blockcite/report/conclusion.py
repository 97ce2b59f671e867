"""Printing a conclusion's template, with the values of its evidence for the placeholders."""

import re
from collections.abc import Iterable, Mapping
from itertools import accumulate

from blockcite.language import Say
from blockcite.report.check import fill
from blockcite.report.check.context import Context
from blockcite.report.check.layout import PLACEHOLDER, split_sentences
from blockcite.report.schema import Evidence, PinnedBlock, Report

Runs = list[tuple[str, Evidence | None]]
"""A sentence in pieces, where a printed value comes with its line of evidence."""
_LONGEST_CUT = 10_000
"""Characters by which an edited conclusion may fall short of what its template prints."""


def placeholders(
    cited: Mapping[str, Evidence], pins: Iterable[PinnedBlock], say: Say
) -> dict[str, str]:
    """What each placeholder prints. A value from anywhere but the one pin says where."""
    by_chain = {pin.chain_id: pin for pin in pins}
    shown = {}
    for line in cited.values():
        text, pin = line.shown, by_chain.get(line.chain_id or 0)
        if pin and line.block != pin.block:
            text = say("{shown} (at block {block})", shown=text, block=line.block)
        if pin and len(by_chain) > 1:
            text = say("{shown} (on {chain})", shown=text, chain=pin.chain)
        shown[line.id] = text
    return shown


def conclusion_parts(report: Report, context: Context | None = None) -> list[Runs] | None:
    """Its sentences. None if it is not what its template prints, as a saved file's need not be."""
    sentences = template_parts(report, context)
    printed = "".join(map(text_in, sentences or ()))
    return sentences if printed == report.conclusion else None


def text_in(runs: Runs) -> str:
    return "".join(text for text, _ in runs)


def template_parts(report: Report, context: Context | None = None) -> list[Runs] | None:
    """What its template prints. It is split there, where no stranger's text can end a sentence."""
    context = context or Context.of(report)
    cited, pointed_at = context.cited, PLACEHOLDER.findall(report.template)
    if re.search("[\0\1]", report.template) or not cited.keys() >= set(pointed_at):
        return None
    shown = placeholders({i: cited[i] for i in pointed_at}, report.pins, report.say)
    # Measured first: a small file can point at one long value a million times.
    if sum(len(shown[i]) for i in pointed_at) > len(report.conclusion) + _LONGEST_CUT:
        return None
    # Filled as a whole, since a list's numbers are no values only in their order.
    ends = accumulate(map(len, split_sentences(report.template)))
    marks = {i: f"\0{i}\0" for i in shown}
    marked = fill(report.template, context, marks, report.say, [(at, at, "\1") for at in ends])
    return [
        [
            (shown[run], cited[run]) if index % 2 else (run, None)
            for index, run in enumerate(sentence.split("\0"))
        ]
        for sentence in marked.split("\1")
        if sentence
    ]


def conclusion_lines(report: Report) -> list[str]:
    sentences = conclusion_parts(report) or [[(report.conclusion, None)]]
    return list(map(text_in, sentences))

"""Checking what a report says around its evidence: its conclusion, findings and unknowns."""

from collections.abc import Iterable, Iterator
from functools import cache

from blockcite.evm.chains import Chain
from blockcite.language import Phrase
from blockcite.report.build import NO_ANSWER, no_answer
from blockcite.report.check import fill, sense_problems
from blockcite.report.check.context import Context
from blockcite.report.check.figures import figure_problems, figures_in
from blockcite.report.check.layout import PLACEHOLDER, tidy
from blockcite.report.cited import CITE, statements
from blockcite.report.conclusion import conclusion_lines, conclusion_parts, placeholders, text_in
from blockcite.report.schema import Report
from blockcite.report.schema.verdict import Outcome
from blockcite.report.shown import as_shown
from blockcite.runtime import Status
from blockcite.verify.online.recorded import Rebuilt, call_key
from blockcite.verify.online.rules import Fault

_LONGEST_ANSWER = 50_000


def _differs(why: str, reported: str | None = None, found: str | None = None) -> Fault:
    return Fault(Outcome.DIFFERS, why, reported, found)


def own_words(report: Report) -> Rebuilt | None:
    """The conclusion of a recipe that needs no playbook."""
    if report.recipe == NO_ANSWER:
        return Rebuilt(report.question, no_answer(report.say, is_unsupported=False), ())
    if report.recipe == CITE:
        stated = dict.fromkeys(PLACEHOLDER.findall(report.template))
        template = statements(Context.of(report), stated, report.language)
        return Rebuilt(report.say("What was read?"), template, ())
    return None


def wording_faults(report: Report, rebuilt: Rebuilt) -> Iterator[Fault]:
    context = Context.of(report)
    shown = placeholders(context.cited, report.pins, report.say)
    conclusion = fill(rebuilt.template, context, shown, report.say)
    true = report.model_copy(update={"template": rebuilt.template, "conclusion": conclusion})
    if report.conclusion != conclusion:
        yield _differs("code words it otherwise", *_parting(report.conclusion, true))
    if report.template != rebuilt.template:
        yield _differs("code words its template otherwise", report.template, rebuilt.template)
    if report.question != rebuilt.question:
        yield _differs("it answers another question", report.question, rebuilt.question)


def _parting(said: str, true: Report) -> tuple[str, str]:
    """The two texts, without the sentences that they share at either end."""
    lines, start, end = conclusion_lines(true), 0, len(said)
    while lines and said.startswith(lines[0], start):
        start += len(lines.pop(0))
    while lines and said.endswith(lines[-1], start, end):
        end -= len(lines.pop())
    return said[start:end].strip() or "nothing", "".join(lines).strip() or "nothing"


def template_faults(report: Report) -> Iterator[Fault]:
    """The conclusion must be its template, filled from the evidence, and nothing more."""
    context, template = Context.of(report), tidy(report.template)
    shown = placeholders(context.cited, report.pins, report.say)
    why = "it is not what its template prints"
    if problems := figure_problems(template, context):
        why = Phrase("it fails the answer check: {problem}", problem=problems[0])
        yield _differs(why, _sentence_with_a_figure(report, context))
    # Measured first: a small file can point at one long value a million times.
    elif sum(len(shown[i]) for i in PLACEHOLDER.findall(template)) > len(report.conclusion) + 10**6:
        yield _differs(why)
    elif report.conclusion != (filled := fill(template, context, shown, report.say)):
        yield _differs(why, report.conclusion, filled)


def _sentence_with_a_figure(report: Report, context: Context) -> str | None:
    """As printed: the first whose template has a figure of its own."""
    if len(report.template) > _LONGEST_ANSWER:
        return None
    for runs in conclusion_parts(report) or ():
        template = "".join(f"{{{line.id}}}" if line else text for text, line in runs)
        if figure_problems(tidy(template), context):
            return text_in(runs).strip()
    return None


def misstatements(report: Report, chains: Iterable[Chain]) -> list[str]:
    """Where a planner's own words go against the facts that it cites."""
    if len(report.template) > _LONGEST_ANSWER:
        return ["it is longer than any answer that passes the check"]
    return sense_problems(tidy(report.template), Context.of(report, chains))


def findings_faults(report: Report, is_exact: bool) -> Iterator[Fault]:
    """Words of another edition, or of someone's own measure, are held only to their figures."""
    claims = {line.id: line.claim for line in report.evidence}
    true = as_shown(report).findings if report.format > 1 else []
    if is_exact and all((m := line.meaning()) and m.is_built_in() for line in report.evidence):
        said, due = ([f"{x.text} {x.facts}" for x in each] for each in (report.findings, true))
        wrong, missing = set(said).difference(due), set(due).difference(said)
        if said != due:
            reported, found = (min(each, default="nothing") for each in (wrong, missing))
            yield _differs("code words its findings otherwise", reported, found)
        return
    context = Context.of(report)
    figures = cache(lambda fact_id: figures_in(claims[fact_id]))
    known = figures_in(" ".join([report.question, *map(str, context.blocks)]))
    for finding in (finding for finding in report.findings if finding not in true[:1]):
        if not finding.facts or not claims.keys() >= set(finding.facts):
            yield _differs("a finding rests on no line of the report", finding.text)
        elif finding.text != claims[finding.facts[0]]:
            figured = figures_in(finding.text) - (known if report.edition else set())
            if not all(any(x in figures(i) for i in finding.facts) for x in figured):
                yield _differs("a finding has a figure that its facts lack", finding.text)


def unknown_faults(report: Report, is_exact: bool) -> Iterator[Fault]:
    has_gaps = any(gap.kind.is_incomplete for gap in report.gaps)
    if report.complete and (has_gaps or any(line.partial for line in report.evidence)):
        yield _differs("the report is marked complete, though it has gaps")
    if report.unsupported:
        yield _differs("it has evidence, and so can have no unsupported answer", report.unsupported)
    if not is_exact:
        return
    texts = list(dict.fromkeys(gap.text for gap in report.gaps))
    if report.unknown != texts:
        extra, missing = (
            set(report.unknown).difference(texts),
            set(texts).difference(report.unknown),
        )
        reported, found = (" ".join(sorted(each)) or "nothing" for each in (extra, missing))
        yield _differs("its Unknown is not what its gaps say", reported, found)
    if report.planner == "playbook" and not has_gaps:
        made_good = {call_key(call.tool, call.arguments) for call in report.calls if call.complete}
        harmless = (Status.NOT_FOUND, Status.INVALID_ARGUMENT)
        for call in (call for call in report.calls if call.status not in harmless):
            if (key := call_key(call.tool, call.arguments)) not in made_good:
                yield _differs("its Unknown leaves out a call that fell short", "nothing", key)

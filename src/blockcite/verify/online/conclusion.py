"""Checking what a report says around its evidence."""

from functools import cache

from blockcite.report.check import PLACEHOLDER, Context, figures_in, fill, problems, tidy
from blockcite.report.conclusion import placeholders
from blockcite.report.schema import Report
from blockcite.report.schema.verdict import Finding, Outcome
from blockcite.verify.online.rules import NO_FAULT, Fault


def check_conclusion(report: Report) -> Finding:
    fault = _template_fault(report) or _findings_fault(report) or _completeness_fault(report)
    return (fault or NO_FAULT).finding("conclusion", "its numbers all come from the evidence")


def _template_fault(report: Report) -> Fault | None:
    """The conclusion must be its template, filled from the evidence, and nothing more."""
    context = Context(report.question, {line.id: line for line in report.evidence})
    template = tidy(report.template)
    if faults := problems(template, context):
        return Fault(Outcome.DIFFERS, f"it fails the answer check: {faults[0]}")
    shown = placeholders(context.cited, report.pins, report.say)
    why = "it is not what its template prints"
    # Measured first: a small file can point at one long value a million times.
    if sum(len(shown[i]) for i in PLACEHOLDER.findall(template)) > len(report.conclusion) + 10**6:
        return Fault(Outcome.DIFFERS, why)
    if report.conclusion != (filled := fill(template, context, shown, report.say)):
        return Fault(Outcome.DIFFERS, why, report.conclusion, filled)
    return None


def _findings_fault(report: Report) -> Fault | None:
    claims = {line.id: line.claim for line in report.evidence}
    figures = cache(lambda fact_id: figures_in(claims[fact_id]))
    for finding in report.findings:
        if not finding.facts or not claims.keys() >= set(finding.facts):
            return Fault(Outcome.DIFFERS, "a finding rests on no line of the report", finding.text)
        if finding.text == claims[finding.facts[0]]:
            continue
        if not all(any(x in figures(i) for i in finding.facts) for x in figures_in(finding.text)):
            return Fault(
                Outcome.DIFFERS, "a finding has a figure that its facts lack", finding.text
            )
    return None


def _completeness_fault(report: Report) -> Fault | None:
    is_partial = any(line.partial for line in report.evidence)
    if report.complete and (is_partial or any(gap.kind.is_incomplete for gap in report.gaps)):
        return Fault(Outcome.DIFFERS, "the report is marked complete, though it has gaps")
    return None

"""A saved report as it is shown. Every view starts here."""

from collections.abc import Mapping

from blockcite.evm.chains import Chain
from blockcite.language import Say
from blockcite.report.build import findings_of
from blockcite.report.check import PLACEHOLDER, Context, fill
from blockcite.report.conclusion import conclusion_parts, placeholders
from blockcite.report.schema import Evidence, Report
from blockcite.report.schema.format1 import with_measures

_MOST_GROWTH = 10**6


def as_shown(report: Report, chains: Mapping[int, Chain] | None = None) -> Report:
    """Format 2 is worded anew from its measures and values, which are what `verify` checks.

    Format 1 keeps its words, and gains measures. `chains` say which token a symbol stood for.
    """
    if report.format == 1:
        return with_measures(report, chains or {})
    cited = {line.id: _worded(line, report.say) for line in report.evidence}
    words = {"evidence": list(cited.values()), "findings": findings_of(report.template, cited)}
    if any(line.shown != cited[line.id].shown for line in report.evidence):
        return report.model_copy(update=words | {"conclusion": _conclusion(report, cited)})
    return report.model_copy(update=words)


def _worded(line: Evidence, say: Say) -> Evidence:
    fact = line.fact().worded(say)
    if fact.measure is None:
        return line
    return line.model_copy(update={"claim": fact.claim, "shown": fact.shown})


def _conclusion(report: Report, cited: Mapping[str, Evidence]) -> str:
    """One that its template never printed stays as it is, so that a view can say so."""
    shown = placeholders(cited, report.pins, report.say)
    size = sum(len(shown.get(i, "")) for i in PLACEHOLDER.findall(report.template))
    if conclusion_parts(report) is None or size > len(report.conclusion) + _MOST_GROWTH:
        return report.conclusion
    return fill(report.template, Context(report.question, cited), shown, report.say)

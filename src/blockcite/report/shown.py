"""A saved report as it is shown. Every view starts here."""

from collections.abc import Mapping

from blockcite.evm.chains import Chain
from blockcite.language import Say
from blockcite.report.findings import findings_of
from blockcite.report.schema import Evidence, Report
from blockcite.report.schema.format1 import with_measures


def as_shown(report: Report, chains: Mapping[int, Chain] | None = None) -> Report:
    """Format 2 is worded anew from its measures and values, which are what `verify` checks.

    Format 1 keeps its words, and gains measures. `chains` say which token a symbol stood for.
    """
    if report.format == 1:
        return with_measures(report, chains or {})
    evidence = [_worded(line, report.say) for line in report.evidence]
    report = report.model_copy(update={"evidence": evidence})
    return report.model_copy(update={"findings": findings_of(report)})


def _worded(line: Evidence, say: Say) -> Evidence:
    fact = line.fact().worded(say)
    return line.model_copy(update={"claim": fact.claim}) if fact.measure else line

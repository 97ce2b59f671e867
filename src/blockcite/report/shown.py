"""A saved report as it is shown. Every view starts here."""

from collections.abc import Iterator, Mapping

from blockcite.evm.chains import Chain
from blockcite.report.findings import findings_of
from blockcite.report.schema import Report
from blockcite.report.schema.format1 import with_measures


def as_shown(report: Report, chains: Mapping[int, Chain] | None = None) -> Report:
    """Format 2 is worded anew from its measures and values, which are what `verify` checks.

    Format 1 keeps its words, and gains measures. `chains` say which token a symbol stood for.
    """
    if report.format == 1:
        return with_measures(report, chains or {})
    evidence = [
        line if claim == line.claim else line.model_copy(update={"claim": claim})
        for line, claim in zip(report.evidence, claims_shown(report), strict=True)
    ]
    report = report.model_copy(update={"evidence": evidence})
    return report.model_copy(update={"findings": findings_of(report)})


def claims_shown(report: Report) -> Iterator[str]:
    """The claim that `as_shown` gives each line of evidence."""
    say = report.say
    for line in report.evidence:
        fact = line.fact()
        yield fact.worded(say).claim if fact.measure and report.format > 1 else line.claim

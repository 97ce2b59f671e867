"""What code says of a report's facts, whoever worded its conclusion."""

import re
from collections.abc import Mapping
from fractions import Fraction

from blockcite.language import Language, Say, speaker
from blockcite.measures.balances import Balance
from blockcite.measures.derived import Calculation
from blockcite.measures.pools import Reserve
from blockcite.report.check.context import Context
from blockcite.report.check.layout import PLACEHOLDER
from blockcite.report.conclusion import Runs, conclusion_parts, placeholders
from blockcite.report.schema import Evidence, Report, Statement

FULL_STOP = {"en": ".", "zh": "。"}
_FACT_ID = re.compile(r"\b(f[0-9]+)\b")


def findings_of(report: Report, context: Context | None = None) -> list[Statement]:
    return [
        Statement(text="".join(text for text, _ in runs).strip(), facts=facts)
        for runs in finding_parts(report, context)
        if (facts := list(dict.fromkeys(line.id for _, line in runs if line)))
    ]


def is_worded_by_code(report: Report) -> bool:
    """Whether its conclusion is itself code's account of the facts, as far as the report says."""
    return report.planner == "playbook"


def finding_parts(report: Report, context: Context | None = None) -> list[Runs]:
    """A playbook's own sentences, or else one for each cited fact, with those pointed at first."""
    is_by_recipe = is_worded_by_code(report) and report.recipe
    if is_by_recipe and (sentences := conclusion_parts(report, context)):
        return sentences
    cited = {line.id: line for line in report.evidence}
    shown = placeholders(cited, report.pins, report.say)
    order = dict.fromkeys([*PLACEHOLDER.findall(report.template), *cited])
    return [_finding(cited[i], cited, shown, report.say) for i in order if i in cited]


def _finding(
    line: Evidence, cited: Mapping[str, Evidence], shown: Mapping[str, str], say: Say
) -> Runs:
    def runs(text: str, pointer: re.Pattern[str]) -> Runs:
        parts = enumerate(pointer.split(text))
        return [(shown[p], cited[p]) if i % 2 and p in cited else (p, None) for i, p in parts]

    measure, inputs = line.meaning(), [cited[each] for each in line.inputs if each in cited]
    if isinstance(measure, Calculation) and inputs:
        if measure.compared and (ranked := ranking(inputs)):
            more, less = ranked
            names = {"a": more.subject, "b": less.subject, "x": more.id, "y": less.id}
            text = say("{a} holds more than {b}: {x} against {y}", **names)
            return [*runs(text, _FACT_ID), ("", line)]
        spelled = "" if measure.compared else measure.expression
        text = say("Calculated, {expression} is {value}", expression=spelled, value=line.id)
        return runs(text if spelled else say("The comparison is {value}", value=line.id), _FACT_ID)
    if measure is None or "{value}" not in (wording := measure.wording(say)):
        before, found, after = line.claim.rpartition(line.shown or line.claim or " ")
        return [(before, None), (shown[line.id] if found else "", line), (after, None)]
    before, _, after = wording.partition("{value}")
    return [(before, None), (shown[line.id], line), (after.replace("{value}", line.shown), None)]


def ranking(lines: list[Evidence]) -> tuple[Evidence, Evidence] | None:
    """The larger and the smaller, if these are two holders' different amounts of one asset."""
    if len(lines) != 2 or not all(isinstance(x.meaning(), Balance | Reserve) for x in lines):
        return None
    first, second = lines
    is_alike = (first.unit, first.block, first.chain_id) == (
        second.unit,
        second.block,
        second.chain_id,
    )
    try:
        lead = Fraction(first.value) - Fraction(second.value)
    except ValueError:  # as in a damaged report
        return None
    if not (lead and is_alike and first.subject != second.subject):
        return None
    return (first, second) if lead > 0 else (second, first)


def sentence_for(line: Evidence, language: Language) -> str:
    """A sentence of a conclusion that states the fact, or none if its wording has no value."""
    say, measure = speaker(language), line.meaning()
    if line.inputs or measure is None:
        return say("The result is {value}.", value=f"{{{line.id}}}")
    wording = measure.short_wording(say)
    sentence = wording.replace("{value}", f"{{{line.id}}}") + FULL_STOP[language]
    return sentence if "{value}" in wording else ""

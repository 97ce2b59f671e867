"""Reports and verdicts for a terminal. Every string is escaped here, wherever it came from."""

from collections import Counter

from blockcite.language import say
from blockcite.report.check.layout import PLACEHOLDER
from blockcite.report.conclusion import conclusion_lines
from blockcite.report.findings import is_worded_by_code
from blockcite.report.schema import Evidence, Report
from blockcite.report.schema.verdict import Outcome, Verdict
from blockcite.report.shown import as_shown
from blockcite.runtime.facts import Kind
from blockcite.runtime.untrusted import escape

_OUTCOMES = {
    Outcome.HOLDS: "holds",
    Outcome.PROVEN: "proven",
    Outcome.UNPROVEN: "unproven",
    Outcome.DIFFERS: "DIFFERS",
    Outcome.REORG: "REORG",
    Outcome.UNCHECKED: "could not be checked",
}


def report_text(report: Report, bold: bool = False, brief: bool = False) -> str:
    """`brief` lists only the evidence that the conclusion points at, and strangers' text."""

    def heading(text: str) -> str:
        return f"\x1b[1m{text}\x1b[0m" if bold else text

    report, language = as_shown(report), report.language
    lines = []
    if report.findings and not is_worded_by_code(report):
        lines.append(heading(say(language, "Findings")))
        lines += [*(f"  {escape(finding.text)}" for finding in report.findings), ""]
    lines.append(heading(say(language, "Conclusion")))
    sentences = conclusion_lines(report)
    if not is_worded_by_code(report) and "\n" in report.template:  # it has lines of its own
        sentences = "".join(sentences).split("\n")
    lines += [f"  {escape(line.rstrip())}".rstrip() for line in sentences]
    if report.unsupported:
        lines += ["", heading(say(language, "Unsupported words of the model"))]
        lines += [f"  {escape(line)}" for line in report.unsupported.splitlines()]
    if report.evidence:
        lines += ["", heading(say(language, "Evidence"))]
    width = max((len(line.id) for line in report.evidence), default=0)
    pointed_at = set(PLACEHOLDER.findall(report.template))
    listed = [x for x in report.evidence if not brief or x.id in pointed_at or x.kind == Kind.TEXT]
    for line in listed:
        lines.append(f"  {line.id:{width}}  {escape(line.claim)}")
        lines.append(f"  {'':{width}}    {escape(_source(report, line) + _proof(report, line))}")
    if more := len(report.evidence) - len(listed):
        lines.append(f"  {say(language, '--json shows {more} more lines.', more=more)}")
    lines += ["", heading(say(language, "Unknown"))]
    if report.complete is False:
        lines.append(f"  {say(language, 'This report is incomplete.')}")
    lines += [f"  - {escape(note)}" for note in report.unknown] or [
        f"  {say(language, 'Nothing.')}"
    ]
    lines.append("")
    for pin in report.pins:
        lines.append(
            escape(
                say(
                    language,
                    "Pinned: {chain} ({chain_id}), block {block} of {time}, {block_hash}",
                    **dict(pin),
                )
            )
        )
    if report.planner == "playbook":
        lines.append(say(language, "No model was used."))
    elif not report.recipe:
        note = say(
            language,
            "Worded by {model}. Numbers, addresses and sources are checked; its reasoning is not.",
            model=report.planner,
        )
        lines.append(escape(note))
    return "\n".join(lines)


def _source(report: Report, line: Evidence) -> str:
    if line.chain_id is None:
        return line.tool
    chain = next((pin.chain for pin in report.pins if pin.chain_id == line.chain_id), "?")
    return say(
        report.language,
        "{tool}, chain {chain} ({chain_id}), block {block}",
        tool=line.tool,
        chain=chain,
        chain_id=line.chain_id,
        block=line.block,
    )


def _proof(report: Report, line: Evidence) -> str:
    if line.proof == "unproven":
        return say(report.language, "; unproven: {why}", why=line.unproven_because)
    return say(report.language, "; proven") if line.proof else ""


def verdict_text(verdict: Verdict, every_line: bool = True) -> str:
    lines = []
    width = max(len(finding.id) for finding in verdict.findings)
    for finding in verdict.findings:
        if every_line or finding.exit_code:
            lines.append(f"{finding.id:{width}}  {_OUTCOMES[finding.outcome]}: {finding.claim}")
            details = {"why": finding.why, "report": finding.reported, "found": finding.found}
            lines += [f"{'':{width}}    {key}: {text}" for key, text in details.items() if text]
    counts = Counter(finding.outcome for finding in verdict.findings)
    tally = ", ".join(f"{_OUTCOMES[outcome].lower()}: {count}" for outcome, count in counts.items())
    return "\n".join(map(escape, [*lines, f"{verdict.headline} ({tally}).", *verdict.notes]))

"""The demo on one screen: an answer, and what checking it comes to."""

from itertools import takewhile

from rich.text import Text

from blockcite.local.demo_addresses import ALICE, BOB, DEMO_CHAIN, POOL
from blockcite.report.render.blocks import Line, Section
from blockcite.report.render.digest import answer_sections
from blockcite.report.render.prose import Prose
from blockcite.report.render.terminal import as_printed, drawn
from blockcite.report.render.words import words
from blockcite.report.schema import Report
from blockcite.report.schema.verdict import Outcome, Verdict

_HEADING = "bold cyan"
_CAST = {ALICE: "Alice", BOB: "Bob", POOL: "the gold pool"}


def story(report: Report, online: Verdict, offline: Verdict, caught: Verdict) -> str:
    """It shows the first of the report's subjects."""
    (answer,) = answer_sections(report, Prose(report, {DEMO_CHAIN.id: DEMO_CHAIN}, _CAST))
    first = takewhile(lambda block: not (isinstance(block, Line) and block.opens), answer.blocks)
    title = f"What is this address? (demo chain, block {report.pins[0].block}, no model)"
    proven = sum(finding.outcome is Outcome.PROVEN for finding in offline.findings)
    forged = next(finding for finding in caught.findings if finding.exit_code)
    return as_printed(
        *drawn([Section("conclusion", title, list(first))], words("en")),
        Text(f"Its report has {len(report.evidence)} lines of evidence. Are they true?", _HEADING),
        _check("Read again from the chain", online, "every line, and every word"),
        _check("Offline, by its own proofs", offline, f"{proven} lines follow from the block hash"),
        _check(
            "A forged copy", caught, f"it says {forged.reported}, the proof says {forged.found}"
        ),
        Text(),
        Text("Try it yourself", _HEADING),
        Text(f"  blockcite profile {ALICE} --chain demo"),
        Text("  blockcite demo --evidence    # every line, with Bob, a proxy and a swap"),
    )


def _check(label: str, verdict: Verdict, detail: str) -> Text:
    outcome = (verdict.headline, "bold green" if verdict.ok else "bold red")
    return Text.assemble(f"  {label:28}", outcome, f": {detail}")

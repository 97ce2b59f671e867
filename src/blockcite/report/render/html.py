"""A report as one HTML file that needs no script, and the environment that the web page shares."""

import base64
import hashlib
import re
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from blockcite.evm.chains import Chain
from blockcite.language import Language
from blockcite.local.demo_addresses import DEMO_CHAIN
from blockcite.report.render import view
from blockcite.report.render.blocks import Table
from blockcite.report.render.cast import recheck
from blockcite.report.render.digest import answer_sections
from blockcite.report.render.ledger_tables import ledger_sections
from blockcite.report.render.names import NO_LABELS, SHORT_HEX, Labels
from blockcite.report.render.prose import Prose
from blockcite.report.render.words import (
    cast_hints,
    flag_words,
    headline_words,
    outcome_words,
    words,
)
from blockcite.report.schema import Report
from blockcite.report.schema.verdict import Verdict
from blockcite.report.shown import as_shown
from blockcite.runtime.untrusted import escape, to_safe_json

TEMPLATES = Path(__file__).with_name("templates")
STYLE = (TEMPLATES / "report.css").read_text(encoding="utf-8")
_HEX = re.compile(rf"(0x[0-9a-fA-F]{{40,64}}|{SHORT_HEX})")


def style_only_policy(style: str) -> str:
    """A content security policy under which a page has its one inline style, and nothing else."""
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"


@cache
def environment(language: Language, *folders: Path) -> Environment:
    """Whatever a template prints has its markup escaped and its hidden characters spelled out."""
    pages = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else escape(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    t = words(language)
    pages.filters.update(hex=_with_hex, json=to_safe_json)
    pages.tests.update(table=lambda block: isinstance(block, Table))
    pages.globals.update(
        t=t,
        language=language,
        demo_id=DEMO_CHAIN.id,
        flag_words=flag_words(t),
        outcome_words=outcome_words(t),
        cast_hints=cast_hints(t),
        strangers_text=view.strangers_text,
        recheck=recheck,
        bare_amount=view.bare_amount,
        minute_of=view.minute_of,
        author_of=partial(view.author_of, t=t),
        headline_words=headline_words(t),
    )
    return pages


def _with_hex(text: str) -> Markup:
    """With its addresses and hashes set apart."""
    runs = enumerate(_HEX.split(escape(text)))
    return Markup().join(Markup("<code>{}</code>").format(r) if i % 2 else r for i, r in runs)


def report_context(
    report: Report,
    chains: Mapping[int, Chain],
    verdict: Verdict | None = None,
    labels: Labels = NO_LABELS,
) -> dict[str, Any]:
    """What `report_body.html` needs."""
    report = as_shown(report, chains)
    prose = Prose(report, chains, labels)
    return {
        "report": report,
        "question": prose.text(report.question),
        "answer": list(answer_sections(report, prose)),
        "ledgers": list(ledger_sections(report, prose, words(report.language))),
        "prose": prose,
        "accounts": view.accounts(report),
        "chain_names": {pin.chain_id: pin.chain for pin in report.pins},
        "explorer_links": partial(view.explorer_links, chains=chains),
        "verdict": verdict,
        "findings": {finding.id: finding for finding in verdict.findings} if verdict else {},
    }


def report_html(report: Report, chains: Mapping[int, Chain], labels: Labels = NO_LABELS) -> str:
    page = environment(report.language).get_template("report_file.html")
    policy = style_only_policy(STYLE)
    return (
        page.render(
            report_context(report, chains, labels=labels), style=Markup(STYLE), policy=policy
        )
        + "\n"
    )


def report_fragment(report: Report) -> str:
    """For a notebook's cell: plain HTML that takes the notebook's own style."""
    fragment = environment(report.language).get_template("report_fragment.html")
    return fragment.render(report_context(report, {}))

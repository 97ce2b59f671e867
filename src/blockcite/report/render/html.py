"""A report as one HTML file that needs no script, and the environment that the web page shares."""

import base64
import hashlib
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from blockcite.evm.chains import Chain
from blockcite.language import Language, for_page
from blockcite.local.demo_addresses import DEMO_CHAIN
from blockcite.report.render import view, worth
from blockcite.report.render.blocks import Table
from blockcite.report.render.cast import recheck
from blockcite.report.render.checks import LONGEST_QUOTE, MOST_FAULTS_SHOWN, NO_CHECKS, Checks
from blockcite.report.render.digest import answer_sections
from blockcite.report.render.ledger import is_made_by
from blockcite.report.render.ledger_csv import is_a_ledger, ledger_csv
from blockcite.report.render.ledger_query import LedgerQuery
from blockcite.report.render.ledger_tables import LedgerTables
from blockcite.report.render.names import NO_LABELS, SHORT_HEX, Labels, Names
from blockcite.report.render.prose import Prose
from blockcite.report.render.statements import statements
from blockcite.report.render.tokens import tokens
from blockcite.report.render.trace_graph import trace_graph
from blockcite.report.render.words import (
    cast_hints,
    flag_words,
    outcome_words,
    status_words,
    truth_words,
    words,
)
from blockcite.report.schema import Report
from blockcite.report.shown import as_shown
from blockcite.runtime.untrusted import escape, to_safe_json

TEMPLATES = Path(__file__).with_name("templates")
STYLE = "".join(
    (TEMPLATES / f"{name}.css").read_text(encoding="utf-8")
    for name in ("report", "pictures", "print")
)
_CODE = Markup("<code>{}</code>")
_LINK = Markup('<a class="address" href="{at}/open/{address}">{shown}</a>')
_HEX = re.compile(rf"(0x[0-9a-fA-F]{{40,64}}|{SHORT_HEX})")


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
        extensions=["jinja2.ext.do"],
    )
    t = words(language)
    pages.filters.update(hex=_with_hex, json=to_safe_json, message=partial(for_page, language))
    pages.tests.update(
        table=lambda block: isinstance(block, Table),
        address=lambda text: bool(re.fullmatch(view.ADDRESS, text)),
    )
    pages.globals.update(
        t=t,
        language=language,
        demo_id=DEMO_CHAIN.id,
        flag_words=flag_words(t),
        outcome_words=outcome_words(t),
        status_words=status_words(t),
        truth_words=truth_words(t),
        cast_hints=cast_hints(t),
        strangers_text=view.strangers_text,
        recheck=recheck,
        places=view.places,
        bare_amount=view.bare_amount,
        minute_of=view.minute_of,
        minute_at=view.minute_at,
        heading_of=partial(view.short_heading, t=t),
        author_of=partial(view.author_of, t=t),
        bars_of=worth.bars,
        LedgerQuery=LedgerQuery,
        most_faults=MOST_FAULTS_SHOWN,
        longest_quote=LONGEST_QUOTE,
    )
    return pages


def _with_hex(text: str, dress: Callable[[str], Markup] = _CODE.format) -> Markup:
    """With its addresses and hashes set apart."""
    runs = enumerate(_HEX.split(escape(text)))
    return Markup().join(dress(run) if index % 2 else run for index, run in runs)


def _linked(names: Names, at: str, text: str) -> Markup:
    """With each address, and each name that stands alone, as a link to its profile."""

    def link(name: str, shown: str) -> Markup:
        address = names.meant.get(name, name)
        is_one = re.fullmatch(view.ADDRESS, address)
        return _LINK.format(at=at, address=address, shown=shown) if is_one else Markup(shown)

    if text in names.meant:
        return link(text, _with_hex(text))
    return _with_hex(text, lambda run: link(run, _CODE.format(run)))


def report_context(
    report: Report,
    chains: Mapping[int, Chain],
    labels: Labels = NO_LABELS,
    checks: Checks = NO_CHECKS,
    *,
    language: Language | None = None,
    at: str | None = None,
) -> dict[str, Any]:
    """What `report_body.html` needs. `at` is the report's own path, where a server shows it."""
    report, t = as_shown(report, chains), words(language or report.language)
    prose = Prose(report, chains, labels)
    heading, tables = view.short_heading(report, t), LedgerTables(report, prose, t)
    return {  # in the order in which it is read
        "report": report,
        "short_heading": heading,
        "question": heading or prose.text(report.question),
        "answer": list(answer_sections(report, prose, t, checks)),
        "trace": (trace := trace_graph(report, tables)),
        "transfers": tables.transfers() if trace and is_made_by(report, "trace") else None,
        "statements": list(statements(report, tables, checks.refuted)),
        "tokens": list(tokens(report)),
        "accounts": view.accounts(report),
        "prose": prose,
        "chain_names": {pin.chain_id: pin.chain for pin in report.pins},
        "explorer_links": partial(view.explorer_links, chains=chains),
        "checks": checks,
        "has_unproven": any(map(checks.is_unproven, report.evidence)),
        "at": at,
        "linked": partial(_linked, prose.names, at) if at else _with_hex,
        "cited": set(),
    }


def report_html(
    report: Report,
    chains: Mapping[int, Chain],
    labels: Labels = NO_LABELS,
    checks: Checks = NO_CHECKS,
) -> str:
    context = report_context(report, chains, labels, checks)
    csv = None
    if is_a_ledger(report):
        table = ledger_csv(report, labels, checks).encode("utf-8-sig")
        csv = f"data:text/csv;base64,{base64.b64encode(table).decode()}"
    return file_page(report.language, "report_file.html", **context, csv=csv)


def file_page(language: Language, template: str, *folders: Path, **values: Any) -> str:
    """A page that loads nothing and runs nothing."""
    digest = base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    page = environment(language, *folders).get_template(template)
    return page.render(values, style=Markup(STYLE), policy=policy) + "\n"


def report_fragment(report: Report) -> str:
    """For a notebook's cell: plain HTML that takes the notebook's own style."""
    fragment = environment(report.language).get_template("report_fragment.html")
    return fragment.render(report_context(report, {}))

"""Amounts, names and layout, as the terminal, the page and Markdown give them to a person."""

import re
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import blockcite
from blockcite.evm.values import Address
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DEMO_CHAIN, DEUR
from blockcite.report.render.amounts import readable
from blockcite.report.render.html import report_html
from blockcite.report.render.markdown import report_markdown
from blockcite.report.render.terminal import report_screen
from blockcite.report.render.text import report_text
from tests.support.models import Scripted, balance, run_agent

CHAINS = {CHAIN_ID: DEMO_CHAIN}


def views(report, labels=None):
    """Each as plain text, up to its exact evidence."""
    page = re.sub(
        "<.*?>",
        "",
        report_html(report, CHAINS, labels or {})
        .partition("<main>")[2]
        .partition('id="evidence"')[0],
    )
    markdown = report_markdown(report, CHAINS, labels or {}).partition("### Evidence")[0]
    markdown = re.sub(r"`| \\\[f\d+\\\]", "", markdown)
    return [
        " ".join(text.split())
        for text in (report_screen(report, CHAINS, labels or {}), page, markdown)
    ]


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ("1250", "1,250"),
        ("980.5", "980.5"),
        ("-1234567.891", "-1,234,567.891"),
        ("1234567.891234", "≈1,234,567.89"),
        ("4.249921153944111822", "≈4.2499"),
        ("0.000029192282799393", "≈0.000029192"),
        ("0.000001", "0.000001"),
        ("0.999999999", "≈1.00000"),
        ("0.000000000000000001", "1×10^-18"),
        (str(2**256 - 1), "≈1.1579×10^77"),
        ("0", "0"),
    ],
)
def test_an_amount_is_grouped_and_shortened(value, printed):
    assert readable(value) == printed


@given(st.integers(-(2**256), 2**256), st.integers(0, 77))
def test_an_amount_is_exact_or_marked_and_close(raw, decimals):
    value = f"{Decimal(f'{raw}e-{decimals}'):f}"
    printed, exact = readable(value), Fraction(value)
    number = Fraction(printed.lstrip("≈").replace(",", "").replace("×10^", "e"))
    assert printed.startswith("≈") == (number != exact)
    assert abs(number - exact) <= abs(exact) / 10_000


def test_every_view_has_labels_dates_and_each_address_whole_once():
    with blockcite.connect(chain="demo") as chain:
        report = chain.profile(ALICE, DEUR, since=12)
    for text in views(report, {ALICE: "Treasury"}):
        assert f"Treasury ({ALICE})" in text and f"DEUR ({DEUR})" in text
        assert [text.count(each) for each in (ALICE, BOB, DEUR)] == [1, 1, 1]
        assert "1,400 DUSD (at block 12, 2026-02-10)" in text and "4.24992" not in text


def test_two_addresses_with_one_label_are_told_apart():
    report = run_agent(
        Scripted([balance(ALICE), balance(BOB)], f"{ALICE} holds more than {BOB}.")
    ).report
    for text in views(report, {ALICE: "Ops", BOB: "ops"}):
        assert "Ops (0x80fA5b…9004) holds more than ops (0x9001d5…FFe7)" in text


def test_look_alikes_are_never_shortened():
    twin = Address.parse(f"{ALICE[:12]}{'0' * 20}{ALICE[-10:]}".lower())
    model = Scripted([balance(ALICE), balance(twin)], f"{ALICE} holds more than {twin}.")
    for text in views(run_agent(model, f"{ALICE} or {twin}?").report):
        assert f"{ALICE} holds more than {twin}" in text and "…" not in text


def test_findings_lead_and_a_models_lists_and_tables_stay_what_they_are():
    words = (
        "**These steps** show it:\n1. Read them.\n2. Compare.\n\n"
        f"| Holder | DUSD |\n|---|---|\n| {ALICE} | 1250 |\n| {BOB} | 980.5 |"
    )
    report = run_agent(Scripted([balance(ALICE), balance(BOB)], words)).report
    for text in views(report):
        assert text.index("Findings") < text.index("holds 1,250 DUSD") < text.index("These steps")
    rendered = MarkdownIt("gfm-like").render(report_markdown(report, CHAINS))
    assert rendered.count("<ol>") == 1 and rendered.count("<td>") == 4
    assert report_html(report, CHAINS).partition('id="unknown"')[0].count("<td>") == 4
    assert re.search(r"\n +0x9001d5…FFe7 +980.5 DUSD\n", report_screen(report, CHAINS, {}))
    assert "\n  2. Compare.\n" in report_text(report)

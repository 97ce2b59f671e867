"""Saved reports as HTML and Markdown, read back by real parsers."""

import json
import re
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from string import Formatter

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import blockcite
from blockcite.cli.main import main
from blockcite.evm.chains import known_chains
from blockcite.language import language_of
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DEMO_CHAIN, FAKE_DUSD, POOL
from blockcite.report.conclusion import conclusion_lines
from blockcite.report.render import view
from blockcite.report.render.html import report_html
from blockcite.report.render.markdown import report_markdown
from blockcite.report.render.words import page_translations
from blockcite.report.schema import Report, load_report
from tests.support.product import blockcite as command

CHAINS = {chain.id: chain for chain in (*known_chains(), DEMO_CHAIN)}
HOSTILE = [
    "<script>alert(1)</script><img src=x onerror=alert(1)>",
    '" onmouseover="alert(1)',
    "</style></title></pre><a href=//evil.example>",
    "[x](javascript:alert(1)) ![x](//evil.example/x)",
    "https://evil.example www.evil.example a@evil.example @all #12 :smile:",
    "`a`` | b \\| **c** ~~d~~ &lt;",
    "x\n\n# Heading\n\n[f1]: //evil.example\n```",
    "\u202egnp.exe\x1b[2J\x00\u2028",
    "{{ 7 * 7 }} {0} {f999}",
    "1. ",
    "",
]


@pytest.fixture(scope="module")
def saved(state):
    path = state / "report.json"
    flags = ["--chain", "demo", "--out", path]
    assert command("profile", ALICE, BOB, *flags, BLOCKCITE_HOME=str(state)).returncode == 0
    return path


@pytest.fixture(scope="module")
def report(saved):
    return load_report(saved)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [found[attribute] for _, found in self.tags if attribute in found]

    @property
    def vocabulary(self):
        return {(tag, name) for tag, found in self.tags for name in (None, *found)}


def markdown_page(report):
    return Page(MarkdownIt("gfm-like").render(report_markdown(report, CHAINS)))


def poisoned(report, text, as_printed):
    """One line of each sort, with `text` wherever a file may put its own."""
    fields = json.loads(report.to_json())
    lines = {(x["tool"], x["name"].partition(":")[0]): x for x in fields["evidence"]}.values()
    free = ("claim", "value", "unit", "subject", "shown", "unproven_because")
    fields["evidence"] = [
        line | dict.fromkeys(free, text) | {"proof": "unproven"} for line in lines
    ]
    fields["evidence"][0] |= dict.fromkeys(("tool", "name", "kind", "extent"), text)
    fields["evidence"][0]["arguments"] = {text: text}
    moved = next(line for line in report.evidence if line.name.startswith("transfer:"))
    fields["evidence"].append(moved.model_dump() | {"id": "f900", "shown": text, "value": text})
    fields["pins"][0] |= {"chain": text, "time": text}
    fields["calls"] = [{"tool": text, "arguments": a, "status": "ok"} for a in (text, {text: text})]
    name = next(line["id"] for line in fields["evidence"] if line["kind"] == "text")
    fields |= {"question": text, "planner": text, "conclusion": f"{text} and {text}"}
    fields["template"] = f"{{f900}} and {{{name}}}" if as_printed else text
    return Report.model_validate(fields | {"unknown": [text]})


def test_the_command_writes_both_formats(saved, capsys):
    assert main(["report", str(saved), "--format", "markdown"]) == 0
    assert re.search(r"\| DUSD \| 1,250 \\\[f\d+\\\] \|", capsys.readouterr().out)
    assert main(["report", str(saved), "--format", "html", "--out", "page.html"]) == 0
    assert Path("page.html").read_text("utf-8").startswith("<!doctype html>")
    assert main(["report", str(saved), "--format", "html", "--out", str(saved)]) == 2
    assert main(["report", "page.html", "--format", "html"]) == 2
    assert "is not JSON" in capsys.readouterr().err


def test_the_page_stands_alone_and_each_value_leads_to_its_evidence(report):
    page = Page(report_html(report, CHAINS))
    assert not {"script", "link", "img", "form"} & {tag for tag, _ in page.tags}
    assert page.values("src") == page.values("style") == []
    targets = {href.removeprefix("#") for href in page.values("href")} - {"closed"}
    assert targets == {line.id for line in report.evidence} < set(page.values("id"))
    assert page.text.index("Conclusion") < page.text.index("Unknown") < page.text.index("Holdings")


def test_a_files_proof_marks_are_not_shown_as_results(report):
    marked = [line.model_copy(update={"proof": "proven"}) for line in report.evidence]
    page = Page(report_html(report.model_copy(update={"evidence": marked}), CHAINS))
    assert "marked proven" in page.text and "Not verified" in page.text
    assert not [names for names in page.values("class") if "proven" in names]


def test_the_pictures_are_made_of_lines_of_evidence(report):
    alice, _ = view.accounts(report)
    assert [(h.token or h.line.unit) for h in alice.holdings] == [
        *("ETH", "DUSD", "DGOLD", "DEUR", FAKE_DUSD)
    ]
    (scan,) = alice.scans
    flows = {
        party: [(move.incoming, move.line.shown, bar) for move, bar in moves]
        for party, moves in scan.parties().items()
    }
    assert flows[BOB] == [(True, "25.5 DUSD", 10.2), (False, "175.5 DUSD", 70.2)]
    assert (False, "250 DUSD", 100) in flows[POOL]
    assert [(m.block, m.flags, scan.place(m)) for m in scan.transfers[:2]] == [
        (16, (), 100),
        (14, ("imitates_known_symbol",), 66.67),
    ]


def test_explorer_links_come_from_our_own_table(report):
    chains = {CHAIN_ID: DEMO_CHAIN.replace(explorer="https://scan.example")}
    line = next(line for line in report.evidence if line.name == "transfer:13-0")
    links = view.explorer_links(line, chains)
    assert links["block"] == "https://scan.example/block/13"
    assert links["tx"] == f"https://scan.example/tx/{line.claim[-66:]}"
    measure = line.measure | {"at": line.measure["at"] | {"tx_hash": "?"}}
    forged = line.model_copy(update={"subject": "../x", "measure": measure})
    assert list(view.explorer_links(forged, chains)) == ["block"]
    assert links["address"] in Page(report_html(report, chains)).values("href")


@pytest.mark.parametrize(
    "template", ["It holds {f999}.", "{f1} " * 100_000, "\0f1\0", "Other."], ids=len
)
def test_a_conclusion_that_its_template_does_not_print_is_plain_text(report, template):
    forged = report.model_copy(update={"template": template})
    assert conclusion_lines(forged) == [report.conclusion]
    for page in (Page(report_html(forged, CHAINS)), markdown_page(forged)):
        assert "This conclusion is not what its evidence prints." in page.text


def test_evidence_with_no_chain_renders(report):
    nowhere = dict.fromkeys(("chain_id", "block", "block_hash", "subject", "covered", "unit"))
    line = report.evidence[0].model_copy(update=nowhere | {"tool": "query_database"})
    bare = report.model_copy(update={"evidence": [line], "pins": []})
    for page in (Page(report_html(bare, CHAINS)), markdown_page(bare)):
        assert "query_database" in page.text
        assert not re.search(r"[Bb]lock None|cast ", page.text)


@pytest.fixture(scope="module")
def stays_text(report):
    """Asserts that `text` makes no element or attribute that a harmless word would not."""

    def skeleton(each):
        return [tag for tag, _ in markdown_page(each).tags if tag != "code"]

    @cache
    def harmless(length, as_printed):
        """An empty value drops its column, and a long one is shortened and given in a legend."""
        return skeleton(poisoned(report, "x" * length, as_printed))

    plain = poisoned(report, "x", False)
    allowed = Page(report_html(report, CHAINS) + report_html(plain, CHAINS)).vocabulary

    def check(text, as_printed):
        hostile = poisoned(report, text, as_printed)
        html, markdown = report_html(hostile, CHAINS), report_markdown(hostile, CHAINS)
        page = Page(html)
        assert page.vocabulary <= allowed
        assert all(href.startswith("#") for href in page.values("href"))
        assert not re.search("[\x00\x1b\u202e\u2028]", html + markdown)
        assert skeleton(hostile) == harmless(min(len(text), 9), as_printed)
        outside_code = re.sub(r"(?m)`[^`\n]+`|^#+ |\*\*[\w .]+\*\*", "", markdown)
        assert not re.search(r"[@#<*&]", outside_code)

    return check


@pytest.mark.parametrize("as_printed", [True, False])
@pytest.mark.parametrize("text", HOSTILE)
def test_a_strangers_file_stays_text(stays_text, text, as_printed):
    stays_text(text, as_printed)


@settings(max_examples=25, phases=[Phase.generate])
@given(
    st.lists(st.sampled_from([*"`|\\[]()<>*_-#.:1a \n地", "www.", "0x1", "http://"])), st.booleans()
)
def test_so_does_any_mix_of_markup(stays_text, pieces, as_printed):
    stays_text("".join(pieces), as_printed)


def test_every_word_of_the_pages_is_translated():
    source = Path(blockcite.__file__).parent
    files = [
        p
        for f in ("report", "serve/web", "lab/templates")
        for p in (source / f).rglob("*.[ph][yt]*")
    ]
    texts = (path.read_text("utf-8") for path in files if path.suffix in (".py", ".html"))
    used = {m[2] for text in texts for m in re.finditer(r"""\bt\(\s*(["'])(.+?)\1""", text)}
    chinese = page_translations("zh")
    assert used == chinese.keys()
    for english, translated in chinese.items():
        assert language_of(translated) == "zh"
        names = [{part[1] for part in Formatter().parse(x)} - {None} for x in (english, translated)]
        assert names[0] == names[1]

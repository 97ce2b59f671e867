"""The graphs' layout, the marking of an edited conclusion, and hostile statements and traces."""

import json
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blockcite
from blockcite.local.demo_addresses import ALICE, DEUR, THEFT_TX
from blockcite.report.conclusion import text_in
from blockcite.report.render.corrections import corrections
from blockcite.report.render.graph import Edge, Graph
from blockcite.report.render.html import report_context, report_html
from blockcite.report.schema import Report
from tests.web.test_render import CHAINS, HOSTILE, Page


@pytest.fixture(scope="module")
def reports(state):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BLOCKCITE_HOME", str(state))
        with blockcite.connect(chain="demo-full") as chain:
            return {
                "statement": chain.statement(ALICE, since="0"),
                "trace": chain.trace(THEFT_TX),
                "token": chain.profile(DEUR),
            }


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 4)), min_size=1, max_size=40))
def test_no_two_boxes_of_a_graph_overlap(steps):
    graph = Graph(label_width=100)
    graph.node("start", 0, "")
    for source, target in steps:
        source = list(graph.nodes.values())[source % len(graph.nodes)]
        graph.join(Edge(source, graph.node(target, source.column + 1, ""), []))
    graph.lay_out()
    boxes = [(graph.x_of(n), n.y, graph.node_height) for n in graph.nodes.values()]
    boxes += [
        (graph.label_x(e), e.y - graph.label_height // 2, graph.label_height) for e in graph.edges
    ]
    for upper, lower in combinations(sorted(boxes), 2):
        assert upper[0] != lower[0] or upper[1] + upper[2] <= lower[1]
    assert max(top + height for _, top, height in boxes) <= graph.height


def test_a_traces_graph_has_each_transfer_once_between_its_own_parties(reports):
    report = reports["trace"]
    edges = report_context(report, CHAINS)["trace"].edges
    lines = [line for line in report.evidence if line.measure["id"] == "trace_edge"]
    assert sorted((e.label[0][1].id, e.source.address, e.target.address) for e in edges) == sorted(
        (line.id, line.measure["sender"], line.measure["recipient"]) for line in lines
    )
    assert all(edge.target.column == edge.source.column + 1 for edge in edges)


@settings(max_examples=60)
@given(st.data())
def test_the_marked_lines_give_both_the_edited_conclusion_and_the_true_one(reports, data):
    report = reports["statement"]
    text = report.conclusion
    for _ in range(data.draw(st.integers(1, 3))):
        start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 200))
        text = text[:start] + data.draw(st.text("9. \nIt", max_size=9)) + text[start + length :]
    lines = corrections(report.model_copy(update={"conclusion": text}), None, None)
    for left_out, whole in ((True, text), (False, report.conclusion)):
        shown = "".join(text_in(line.runs) for line in lines if line.truth is not left_out)
        assert "".join(shown.split()) == "".join(whole.split())


@pytest.mark.parametrize("name", ["statement", "trace", "token"])
@pytest.mark.parametrize("text", [*HOSTILE[:3], HOSTILE[7], "", "-" + "9" * 600], ids=len)
def test_a_strangers_file_draws_no_markup(reports, name, text):
    honest = Page(report_html(reports[name], CHAINS))
    assert not {"script", "form"} & {tag for tag, _ in honest.tags}
    fields = json.loads(reports[name].to_json())
    for line in fields["evidence"]:
        line |= dict.fromkeys(("claim", "value", "unit", "shown"), text)
        line["measure"] |= dict.fromkeys({"time", "tx_hash"} & line["measure"].keys(), text)
    fields["pins"][0] |= {"times": dict.fromkeys(fields["pins"][0]["times"], text)}
    page = Page(report_html(Report.model_validate(fields), CHAINS))
    assert not {"script", "img"} & {tag for tag, _ in page.tags}
    assert not [name for _, name in page.vocabulary if name and name.startswith("on")]
    assert all(href.startswith(("#", "data:text/csv;base64,")) for href in page.values("href"))


def test_a_number_typed_into_the_template_is_never_offered_as_the_truth(reports):
    report = reports["statement"]
    closing = next(x for x in report.evidence if x.shown == "1250 DUSD" and "closing" in x.name)
    edits = {
        "template": report.template.replace(f"{{{closing.id}}}", "9250 DUSD"),
        "conclusion": report.conclusion.replace("1250 DUSD", "9250 DUSD"),
    }
    lines = corrections(report.model_copy(update=edits), None, None)
    assert {line.truth for line in lines} == {None, False}
    assert [line.truth for line in lines if "9250" in text_in(line.runs)] == [False]

import ast
import re
import tomllib
from collections import Counter
from pathlib import Path
from string import Formatter

import pytest

import blockcite
from blockcite.agent.conversation import ToolCall
from blockcite.agent.playbooks.profile import profile
from blockcite.language import format1_wording, language_of, say, translations
from blockcite.local.demo_addresses import (
    ALICE,
    BOB,
    CHAIN_ID,
    DEUR,
    FAKE_DUSD,
    INJECTED,
    POOL,
    UNUSED,
)
from blockcite.report.render.text import report_text
from blockcite.report.schema import Report
from blockcite.verify.online import verify
from tests.support.models import Scripted, balance, run_agent, submit
from tests.support.product import within

SOURCE = Path(blockcite.__file__).parent
CHINESE = dict(translations("zh"))  # before any test adds its own


@pytest.fixture(scope="module")
def templates():
    """The template argument of each `say(...)` and `task.say(...)`, by its place."""
    found = {}
    for path in SOURCE.rglob("*.py"):
        if path == SOURCE / "runtime/task.py":  # `Task.say` only hands its template on
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(
                    func=ast.Name(id="say") | ast.Attribute(attr="say"), args=[*_, template]
                ):
                    found[f"{path}:{node.lineno}:{node.col_offset}"] = template
    return found


def fields(template):
    return sorted(part[1:] for part in Formatter().parse(template) if part[1] is not None)


def verifies(report):
    saved = Report.model_validate_json(report.to_json())
    return within(lambda w: verify(saved, w.gate, w.task("verify")), chain="demo").exit_code == 0


def test_every_template_is_a_literal(templates):
    assert [place for place, node in templates.items() if not isinstance(node, ast.Constant)] == []


def test_every_template_is_translated_and_no_translation_is_stale(templates):
    used = {node.value for node in templates.values() if isinstance(node, ast.Constant)}
    of_today = {node.value for place, node in templates.items() if "format1.py" not in place}
    assert sorted(of_today - CHINESE.keys()) == [], "add these to a file in locales/zh/"
    assert sorted(CHINESE.keys() - of_today) == [], "remove these from locales/zh/"
    frozen = format1_wording("zh") | format1_wording("en")
    assert sorted(frozen.keys() - used) == [], "these were reworded: see locales/format1/"


def test_no_template_is_in_two_files():
    files = (SOURCE / "locales/zh").glob("*.toml")
    counts = Counter(key for path in files for key in tomllib.loads(path.read_text("utf-8")))
    assert counts == dict.fromkeys(CHINESE, 1)


def test_a_translation_is_chinese_and_has_its_templates_placeholders():
    assert [en for en, zh in CHINESE.items() if language_of(zh) != "zh"] == []
    assert [en for en, zh in CHINESE.items() if fields(en) != fields(zh)] == []


def test_a_value_is_never_read_as_a_template():
    assert say("zh", "{holder} holds {value}", holder="{x}") == "{x} 持有 {value}"


def test_the_playbooks_chinese_sentences_pass_the_answer_check():
    async def work(session, language):
        task = session.task("test")
        task.language = language
        addresses = [ALICE, BOB, POOL, FAKE_DUSD, INJECTED, UNUSED]
        return await profile(session.gate, task, CHAIN_ID, addresses, None)

    english = within(lambda session: work(session, "en"), chain="demo")
    chinese = within(lambda session: work(session, "zh"), chain="demo")
    assert say("zh", "Sentences that failed the answer check were dropped.") not in chinese.unknown
    assert chinese.template.count("。") == english.template.count(".")
    for ours, theirs in zip(chinese.evidence, english.evidence, strict=True):
        assert (ours.name, ours.subject) == (theirs.name, theirs.subject)
        if ours.name == "summary":  # the one value here that is a phrase
            assert (language_of(ours.value), language_of(theirs.value)) == ("zh", "en")
        else:
            assert ours.value == theirs.value
    texts = [*chinese.unknown, *(line.claim for line in chinese.evidence)]
    assert {language_of(text) for text in texts} == {"zh"}
    assert verifies(chinese)


def test_a_chinese_question_gives_a_chinese_report_that_verifies():
    model = Scripted(
        [balance(ALICE), balance(BOB), balance(ALICE, FAKE_DUSD)],
        ToolCall("calculate", {"expression": "f1 > f2"}),
        ToolCall("calculate", {"expression": "f3 + f3"}),
        submit("前者持有{f1}，后者持有{f2}，前者超过1000。", ["f4", "f5"]),
    )
    report = run_agent(
        model, f"{ALICE} 和 {BOB} 谁的 DUSD 更多？超过1000吗？{FAKE_DUSD} 呢？"
    ).report
    assert report.conclusion == (
        "前者持有1250 DUSD，后者持有980.5 DUSD，前者超过1000（引自提问，未经核对）。"
    )
    assert [language_of(line.claim) for line in report.evidence] == ["zh"] * 5
    assert {"结论", "证据", "未知事项"} <= set(report_text(report).splitlines())
    assert verifies(report)


def test_a_chinese_report_with_no_answer_verifies():
    report = run_agent(Scripted(balance(ALICE), submit("它持有九千。")), f"{ALICE} 有多少？").report
    assert report.conclusion == "没有通过核对的答案。已读取的内容见证据。"
    assert verifies(report)


def test_a_chinese_report_of_changes_has_no_english():
    async def work(session):
        task = session.task("test", language="zh")
        return await profile(session.gate, task, CHAIN_ID, [ALICE, POOL, DEUR], None, since=9)

    report = within(work, chain="demo")
    assert "其储备" in report.template
    assert re.findall(r"\b[a-z_]{2,}\b", re.sub(r"0x\w+|\{f\d+\}", "", report.template), re.A) == []
    assert verifies(report)

"""The served pages over plain HTTP: guards, bad input, questions and approvals."""

import asyncio
import json
import re
import threading
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from blockcite.agent.conversation import ToolCall
from blockcite.cli.main import main
from blockcite.lab.score import score
from blockcite.lab.store import read_run
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DEMO_CHAIN
from blockcite.report.schema import MAX_BYTES
from blockcite.runtime import Gate, Task
from blockcite.serve.web.orders import Order
from blockcite.tools.todo.create_todo import todo_tool, todos
from tests.support.models import balance, model_server, openai_reply, submit
from tests.web.forms import ask, origin, post, until
from tests.web.served import served

SETTINGS = '[roles.default]\ntools = ["get_erc20_balance", "get_native_balance", "create_todo"]\n'


@pytest.fixture(scope="module")
def steps():
    """What the model will do next. A function is called first."""
    return []


@pytest.fixture(scope="module")
def url(state, steps):
    def reply(body):
        step = steps.pop(0)
        if isinstance(step, tuple):
            return step
        return openai_reply(step() if callable(step) else step)

    (state / "blockcite.toml").write_text(SETTINGS)
    with ExitStack() as stack:
        model = stack.enter_context(model_server(reply))
        flags = ["--chain", "demo", "--model", "openai:scripted", "--base-url", model.url]
        yield stack.enter_context(served(state, *flags))


def test_a_models_failure_and_its_tokens_are_shown_as_text(url, steps):
    steps += [balance(ALICE), (401, {"error": {"message": "<b>No</b> such key"}})]
    page = until(ask(url, f"How much has {ALICE}?"), "Tokens spent")
    assert "The reason given: &lt;b&gt;No&lt;/b&gt; such key" in page.text
    assert "Set OPENAI_API_KEY" in page.text
    assert 'Tokens spent: <span lang="en">10</span>' in page.text


def test_a_chinese_question_with_a_dot_is_no_name(url, steps):
    steps += [(401, {"error": {"message": "It reached the model"}})]
    assert until(ask(url, "你好.现在是哪个区块"), "It reached the model")


def test_no_page_answers_without_the_secret(url):
    for path in ("/", "/approvals", "/static/web.js", urlsplit(url).path[:-2] + "/", "/é"):
        refused = requests.get(origin(url) + path)
        assert refused.status_code == 403
        assert urlsplit(url).path[1:-1] not in refused.text
    assert post(origin(url) + "/start", text=ALICE).status_code == 403
    assert requests.get(url.rstrip("/")).status_code == 200


def test_other_hosts_and_origins_are_refused(url):
    assert requests.get(url, headers={"Host": "rebound.example"}).status_code == 421
    for other in (None, "null", "http://other.example", "http://127.0.0.1:1"):
        assert requests.post(url + "language", headers={"Origin": other}).status_code == 403


def test_every_answer_carries_the_policy(url):
    for place in (url, url + "nowhere", url + "static/web.js", origin(url)):
        headers = requests.get(place).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("same-origin", "no-store")


@pytest.mark.parametrize(("path", "size"), [("upload", MAX_BYTES + 10**6), ("start", 10**6)])
def test_a_large_body_is_refused_before_it_is_sent(url, path, size):
    connection = HTTPConnection(urlsplit(url).netloc)
    headers = {"Origin": origin(url), "Content-Length": size}
    connection.request("POST", urlsplit(url).path + path, headers=headers)
    reply = connection.getresponse()
    assert reply.status == 413 and b"<strong>Not done</strong>" in reply.read()
    connection.close()


@pytest.mark.parametrize(
    ("form", "why"),
    [
        ({"text": " "}, "type an address or a question"),
        ({"text": ALICE[:-1]}, "has 39 hex digits"),
        ({"text": ALICE.replace("fA", "Fa")}, "checksum"),
        ({"text": f"eth:{ALICE}"}, "not on demo"),
        ({"text": ALICE, "chain": 1}, "not on the allow-list"),
    ],
)
def test_bad_input_is_explained_and_kept(url, form, why):
    page = post(url + "start", **{"chain": CHAIN_ID} | form)
    assert page.status_code == 400
    assert why in page.text and f'value="{form["text"]}"' in page.text


@pytest.mark.parametrize(
    "path", ["reports/0123456789abcdef", "reports/x/report.json", "jobs/x", "lab/x"]
)
def test_what_does_not_exist_is_404(url, path):
    assert requests.get(url + path).status_code == 404


def test_a_follow_up_builds_on_the_reports_facts(url, steps):
    steps += [balance(ALICE), submit("It holds {f1}.")]
    first = until(ask(url, f"How much does {ALICE} hold?"), 'id="conclusion"')
    steps += [balance(BOB), submit("{f2} against {f1}.")]
    second = until(post(first.url + "/follow-up", text=f"And {BOB}?"), 'id="conclusion"')
    saved = requests.get(second.url + "/report.json").json()
    assert saved["conclusion"] == "980.5 DUSD against 1250 DUSD."
    assert all(urlsplit(page.url).path in requests.get(url).text for page in (first, second))
    assert "980.5 DUSD" in requests.get(second.url + "/report.md").text

    saved["evidence"][0]["value"] = "9"
    forged = until(post(url + "upload", {"report": json.dumps(saved)}), 'id="verdict"')
    assert "Failed" in forged.text and "its value differs" in forged.text
    until(post(forged.url + "/follow-up", text="And then?"), "as it does not verify")


@pytest.mark.parametrize(
    ("content", "why"),
    [(b"\xff", "the file is not JSON"), (b'{"format": 3}', "needs a newer"), (b"[]", "no format")],
)
def test_a_file_that_is_no_report_is_refused(url, content, why):
    page = post(url + "upload", {"report": content})
    assert page.status_code == 400 and why in page.text


@pytest.mark.parametrize("arguments", ["[" * 900 + "]" * 900, '"\\ud800"', "NaN"], ids=len)
def test_an_odd_file_is_shown_or_refused(url, arguments):
    texts = dict.fromkeys(("question", "planner", "conclusion", "template"), "x")
    call = {"tool": "x", "status": "ok", "arguments": {"a": "HERE"}}
    empty = {"format": 1, "language": "en", "evidence": [], "unknown": [], "pins": []}
    content = json.dumps(texts | empty | {"calls": [call]}).replace('"HERE"', arguments)
    page = post(url + "upload", {"report": content})
    assert "the file" in page.text if page.status_code == 400 else until(page, 'id="verdict"')


def test_a_running_task_shows_its_calls_and_can_be_cancelled(url, steps):
    asked, released = threading.Event(), threading.Event()
    steps += [balance(ALICE), lambda: asked.set() or (released.wait(30) and submit("Late."))]
    try:
        page = until(ask(url, f"What has {ALICE} got?"), "get_erc20_balance")
        assert asked.wait(30) and urlsplit(page.url).path in requests.get(url).text
        assert "Cancelled" in post(page.url + "/cancel").text
    finally:
        released.set()
    assert "got?" not in requests.get(url).text


@pytest.mark.parametrize("decision", ["approve", "deny"])
def test_a_task_waits_for_the_persons_decision(url, steps, state, decision):
    title = f"<b>{decision}</b>"
    steps += [ToolCall("create_todo", {"task_title": title, "priority": "low"}), submit("Done.")]
    page = until(ask(url, "Remind me to look"), "Waiting for your decision")
    assert title not in page.text and f"&lt;b&gt;{decision}" in page.text
    place = origin(url) + re.search(r'action="([^"]+/approvals/\w+)"', page.text)[1]
    assert post(place, decision="maybe").status_code == 400
    until(post(place, decision=decision, job=page.url.rpartition("/")[2]), 'id="conclusion"')
    assert (title in [todo.task_title for todo in todos(state)]) == (decision == "approve")
    assert post(place, decision="approve").status_code == 400


def test_another_programs_request_is_decided_and_audited(url, state):
    async def call():
        gate, arguments = Gate([todo_tool(state)], state), {"task_title": "x", "priority": "high"}
        try:
            return await gate.call(Task(agent="cron"), "create_todo", arguments)
        finally:
            gate.close()

    assert asyncio.run(call()).error.code == "pending_human_approval"
    page = requests.get(url + "approvals").text
    assert "cron asks to run create_todo" in page
    place = url + re.search(r'/(approvals/\w+)"', page)[1]
    assert "Nothing is waiting." in post(place, decision="approve", reason="known job").text
    assert asyncio.run(call()).status == "ok"
    log = requests.get(url + "audit", {"agent": "cron", "status": "approved", "check": "on"}).text
    assert log.count("<details>") == 1
    assert "known job" in log and "(web page)" in log and "Verified" in log


def test_the_audit_log_is_paged(url, state):
    async def fill():
        gate = Gate([], state)
        await gate.call_all(Task(agent="many"), [("<i>", {})] * 60)
        gate.close()

    asyncio.run(fill())
    newest = requests.get(url + "audit?agent=many").text
    older = re.search(r'/(audit\?[^"]+before=\d+)"', newest)[1].replace("&amp;", "&")
    assert [x.count("<details>") for x in (newest, requests.get(url + older).text)] == [50, 10]
    assert "<i>" not in newest


def test_a_lab_run_is_listed_wherever_it_is_kept(url, state, monkeypatch):
    assert "There are no runs yet" in requests.get(url + "lab").text
    monkeypatch.setenv("BLOCKCITE_HOME", str(state))
    flags = ["--arms", "vague", "--questions", "plain", "--sample", "1", "--repeats", "1"]
    with model_server(lambda body: openai_reply(submit("It holds 7 DUSD."))) as model:
        flags += ["--model", "openai:scripted", "--base-url", model.url]
        assert main(["lab", "run", *flags, "--out", "first run.jsonl"]) == 0
    (key,) = re.findall(r'/(lab/\w+)">first run<', requests.get(url + "lab").text)
    page = requests.get(url + key).text
    assert "Lab run first run" in page and "Back to all runs" in page and "report.css" in page
    (trial,) = read_run(Path("first run.jsonl")).trials
    for each in (page, Path("first run.html").read_text("utf-8")):
        assert all(f"<dt>{mark.replace('_', ' ')}</dt>" in each for mark in score(trial).marks)
    Path("first run.jsonl").unlink()
    assert "There are no runs yet" in requests.get(url + "lab").text


@pytest.mark.parametrize(
    ("text", "is_a_list"),
    [
        (" ".join(re.findall("0x....|....", ALICE)), True),
        (f"{ALICE} and {BOB}", True),
        (f"Alice,{ALICE}", True),
        (f"1. {ALICE} (Alice)\n2. {BOB}", True),
        (f"Our wallets:\n• {ALICE}\n• {BOB}", True),
        (f"https://scan.example/address/{ALICE}?tab=tokens", True),
        (f"{ALICE}和{BOB}", True),
        (f"- {ALICE} the hot wallet of the shop\n- {BOB} Bob", True),
        (f"Bie\u0308 Re\u0301la\u0302-Soc\u0327li\u0302be\u0301,{ALICE}", True),
        (f"What is {ALICE}?", False),
        (f"Explain this: {ALICE}", False),
        (f"{ALICE}，帮我看一下这个地址昨天的转账", False),
        ("What does the selector 0xa9059cbb mean?", False),
        ("0xa9059cbb是什么", False),
        (f"balance of {ALICE}", False),
        (f"{ALICE}有多少钱", False),
        (f"Say which of these holds more:\n- {ALICE}\n- {BOB}", False),
        (f"Which address holds more\n- {ALICE}\n- {BOB}", False),
    ],
)
def test_with_a_model_only_a_sentence_is_a_question(text, is_a_list):
    assert bool(Order(text=text).read(DEMO_CHAIN, has_model=True)) == is_a_list


def test_words_that_were_taken_for_a_label_can_go_to_the_model(url, steps):
    page = until(ask(url, f"Richest, {ALICE}"), "Ask the model instead")
    assert "Richest (" in page.text
    steps += [balance(ALICE), submit("It holds {f1}.")]
    assert until(
        post(url + "start", chain=CHAIN_ID, text=f"Richest, {ALICE}", kind="ask"), "Worded by"
    )

"""In Chromium: a node or a model that fails after the pin, and writes that wait for a person."""

import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from blockcite.agent.conversation import ToolCall
from blockcite.cli.main import main
from blockcite.local.demo_addresses import ALICE
from blockcite.runtime import Gate, Task
from blockcite.runtime.actions import waiting
from blockcite.runtime.audit import AuditLog
from blockcite.tools import READ_TOOLS
from blockcite.tools.todo.create_todo import todo_tool, todos
from tests.support.models import balance, model_server, openai_reply, submit
from tests.support.proxy import answer, calls_in, fail, on, proxy, when
from tests.web.pages import look_up, order, saved
from tests.web.served import served

SETTINGS = f"""
[roles.default]
tools = {[*(tool.name for tool in READ_TOOLS), "create_todo"]}
"""
REFUSED = answer({"error": {"message": "invalid api key"}}, 401)
"""Of all the ways to stop, the one that is not waited for and tried again."""


@pytest.fixture(scope="module")
def steps():
    return []


@pytest.fixture(scope="module")
def front(anvil):
    with proxy(anvil.url) as front:
        yield front


@pytest.fixture(autouse=True)
def healthy(front, steps):
    yield
    front.faults.clear()
    steps.clear()


@pytest.fixture(scope="module")
def url(state, steps, front):
    def reply(body):
        step = steps.pop(0)
        step = step() if callable(step) else step
        return step if isinstance(step, tuple) else openai_reply(step)

    (state / "blockcite.toml").write_text(SETTINGS)
    with ExitStack() as stack:
        model = stack.enter_context(model_server(reply))
        flags = ["--rpc", front.url, "--model", "openai:scripted", "--base-url", model.url]
        yield stack.enter_context(served(state, *flags))


def after_the_pin(fault):
    pinning = ("eth_chainId", "eth_getBlockByNumber")
    return when(lambda body: any(call["method"] not in pinning for call in calls_in(body)), fault)


def held_until(event, fault):
    return lambda body, send: event.wait(60) and fault(body, send)


def aside(function):
    """In a thread of its own, as the browser's has an event loop."""
    with ThreadPoolExecutor() as thread:
        return thread.submit(function).result()


def test_a_node_that_hangs_is_waited_for_by_name_and_leaves_an_incomplete_report(
    visit, front, anvil
):
    released, page, node = threading.Event(), visit(), front.url.removeprefix("http://")
    front.faults.append(on("eth_getLogs", held_until(released, REFUSED)))
    order(page, anvil.accounts[0], "local")
    expect(page.locator("#job-state")).to_contain_text(f"Waiting for the node of local ({node})")
    expect(page.locator("#job-clock")).to_contain_text(re.compile(r"For [1-9]\d* s"))
    released.set()
    expect(page.locator("#trouble")).to_contain_text("Incomplete")
    expect(page.locator("#trouble")).to_contain_text("endpoint primary")
    expect(page.locator("#trouble")).to_contain_text(node)

    front.faults.clear()
    page.get_by_role("button", name="Verify").click()
    expect(page.locator("#verdict.open")).to_contain_text("the report is incomplete")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#verdict")).to_contain_text("Not verified")
    expect(page.locator("h1")).to_contain_text(anvil.accounts[0])
    expect(page.locator("#trouble")).to_have_count(0)
    page.get_by_role("link", name="Research").click()
    expect(page.locator("#reports li").first).to_contain_text("Wallet Complete Not verified")
    expect(page.locator("#reports li").nth(1)).to_contain_text("Wallet Incomplete")


@pytest.mark.parametrize(("kind", "fields"), [(None, {}), ("Statement", {"since": "0"})])
def test_a_node_that_stops_behind_another_screen_leaves_its_job_listed(
    visit, front, anvil, url, kind, fields
):
    anvil.rpc("anvil_mine")
    released, page, address = threading.Event(), visit(), anvil.accounts[3]
    kept = page.locator("#reports li:has(.about)").count()
    front.faults.append(after_the_pin(held_until(released, REFUSED)))
    order(page, address, "local", kind, **fields)
    page.wait_for_selector(".busy")
    page.get_by_role("link", name="Lab").click()
    released.set()
    page.get_by_role("link", name="Research 1").click()
    expect(page.locator("#reports li").first).to_contain_text("Not done endpoint primary")
    assert page.locator("#reports li:has(.about)").count() == kept

    page.locator("#reports .title").first.click()
    expect(page.locator("#order [name=text]")).to_have_value(address)
    expect(page.locator("#order [name=since]")).to_have_value(fields.get("since", ""))
    front.faults.clear()
    page.get_by_role("button", name="Try again").click()
    page.wait_for_selector("#conclusion")
    page.goto(url)
    expect(page.locator("#reports")).not_to_contain_text("Not done")


def test_a_node_that_gives_no_proofs_leaves_an_incomplete_report(visit, front, anvil):
    page = visit()
    front.faults.append(on("eth_getProof", fail(-32601, "method not found")))
    page.get_by_label("Add proofs").check()
    look_up(page, anvil.accounts[4], "local")
    expect(page.locator("#trouble")).to_contain_text("Proofs are missing")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    page.get_by_role("button", name="Verify").click()
    expect(page.locator("#verdict.open")).to_contain_text("Verified; the report is incomplete")
    for name in ("HTML", "Markdown"):
        copy = saved(page, name).read_text("utf-8")
        assert "Verified; the report is incomplete" in copy and "Proofs are missing" in copy


def test_a_node_that_stops_during_a_check_makes_no_value_look_forged(visit, front, anvil):
    page = visit()
    look_up(page, anvil.accounts[6], "local")
    front.faults.append(after_the_pin(REFUSED))
    page.get_by_role("button", name="Verify").click()
    expect(page.locator("#verdict.open")).to_contain_text("Not fully checked")
    expect(page.locator("#verdict")).to_contain_text(front.url.removeprefix("http://"))
    expect(page.locator("s, del")).to_have_count(0)


def test_a_follow_up_names_the_node_that_is_down_and_takes_another(visit, front, anvil, steps, url):
    page = visit()
    look_up(page, anvil.accounts[5], "local")
    parent = page.url
    front.faults.append(REFUSED)
    page.get_by_label("Follow up at the same block").fill("How many transactions has it sent?")
    page.get_by_role("button", name="Follow up").click()
    expect(alert := page.get_by_role("alert")).to_contain_text("endpoint primary refuses access")
    expect(alert).to_contain_text(front.url.removeprefix("http://"))
    expect(alert).not_to_contain_text("verify")

    alert.get_by_text("Use another endpoint", exact=True).click()
    page.get_by_label("The endpoint's URL").fill(anvil.url)
    with page.expect_navigation():
        page.get_by_role("button", name="Add the endpoint").click()
    steps.append(submit("It is {f1}."))
    page.get_by_role("button", name="Try again").click()
    page.locator("#parent a").click()
    expect(page).to_have_url(parent)
    expect(page.locator("#verdict")).to_contain_text("Not verified")
    page.goto(url + "settings")
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("button", name="Remove")).to_have_count(0)


@pytest.mark.parametrize(("reads", "word"), [([], "未完成"), ([balance(ALICE)], "不完整")])
def test_a_model_that_refuses_its_key(visit, steps, reads, word):
    released, page, question = threading.Event(), visit(locale="zh-CN"), f"{ALICE} 有多少？"
    steps += [*reads, lambda: released.wait(60) and (401, {"error": {"message": "No such key"}})]
    order(page, question)
    expect(page.locator("#job-state")).to_contain_text("正在等待模型 openai:scripted")
    released.set()
    for text in (word, "HTTP 401", "No such key", "OPENAI_API_KEY"):
        expect(page.get_by_role("alert")).to_contain_text(text)
    assert not re.search("failed|server|--", page.get_by_role("alert").inner_text())
    steps += [balance(ALICE), submit("它持有 {f1}。")]
    page.get_by_role("button", name="重试").click()
    expect(page.locator("#conclusion")).to_contain_text("它持有 1,250 DUSD")


def write(state, title):
    async def call():
        gate, arguments = Gate([todo_tool(state)], state), {"task_title": title, "priority": "low"}
        try:
            return await gate.call(Task(agent="cron"), "create_todo", arguments)
        finally:
            gate.close()

    return aside(lambda: asyncio.run(call()))


def states(state):
    return {r.arguments["task_title"]: r.state for r in waiting(state / "actions.db")[0]}


@pytest.mark.parametrize("has_scripts", [True, False])
def test_a_double_click_approves_once_and_the_approval_can_be_withdrawn(
    visit, url, state, has_scripts
):
    assert [write(state, title).status for title in ("one", "two")] == ["denied", "denied"]
    page = visit(url + "approvals", java_script_enabled=has_scripts)
    approve = page.get_by_role("button", name="Approve once").first
    approve.hover()
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("status")).to_contain_text("Approved")
    for _ in range(2):  # the second half of a double click, at once and once the page has settled
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        approve.click(trial=True)
        page.get_by_role("status").hover()
    assert states(state) == {"one": "approved", "two": "pending"}

    page.goto(url + "approvals")
    page.get_by_role("button", name="Withdraw").click()
    expect(page.get_by_role("status")).to_contain_text("It will not run")
    page.get_by_role("button", name="Deny").dblclick()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert states(state) == {}


def todo(title):
    return ToolCall("create_todo", {"task_title": title, "priority": "low"})


def test_a_questions_second_write_is_not_approved_by_the_click_on_its_first(visit, steps, state):
    page = visit()
    steps += [todo("first"), todo("second"), submit("Done.")]
    order(page, "Remind me of two things")
    page.get_by_role("button", name="Approve once").dblclick(delay=150)
    expect(page.locator(".request")).to_have_count(2)
    expect(page.locator(".request").first).to_contain_text("The approval has been used")
    assert states(state) == {"second": "pending"}
    page.get_by_role("button", name="Deny").click()
    expect(page.locator("#remarks")).to_contain_text("It was approved, and ran")
    assert {"first", "second"} & {each.task_title for each in todos(state)} == {"first"}


@pytest.mark.parametrize("decision", ["approve", "deny"])
def test_a_question_goes_on_when_its_write_is_decided_in_the_terminal(
    visit, steps, state, monkeypatch, decision
):
    page = visit()
    steps += [todo(decision), submit("Done.")]
    order(page, "Remind me")
    expect(page.locator("#job-state")).to_contain_text("Waiting for your decision")
    (request,), _ = waiting(state / "actions.db")
    monkeypatch.setenv("BLOCKCITE_HOME", str(state))
    assert aside(lambda: main(["approvals", decision, request.id])) == 0
    page.wait_for_selector("#conclusion")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert (decision in [each.task_title for each in todos(state)]) == (decision == "approve")
    log = AuditLog(state / "audit.db", only_reads=True)
    assert len(list(log.newest({"event": "decision", "request": request.id}))) == 1
    log.close()


def test_a_cancelled_question_says_what_it_had_written(visit, steps):
    released, page = threading.Event(), visit()
    steps += [todo("kept"), lambda: released.wait(60) and submit("Late.")]
    order(page, "Remind me")
    page.get_by_role("button", name="Approve once").click()
    expect(page.locator("#job-calls")).to_contain_text("create_todo")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("It had already run create_todo")
    released.set()

import asyncio
import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.agent.conversation import ToolCall
from blockcite.engines.sandbox import interpreter as sandbox
from blockcite.engines.sandbox.program import CodeError, Program
from blockcite.evm.rpc.transport import Transport
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DUSD, INJECTED
from blockcite.report.answer import Answer
from blockcite.report.build import build_report
from blockcite.report.schema import Report
from blockcite.report.schema.verdict import Outcome
from blockcite.runtime import Role, Status
from blockcite.serve.mcp.callers import Caller
from blockcite.serve.mcp.check_answer import CHECK_ANSWER
from blockcite.session.settings import Settings
from blockcite.session.toolbox import built_in_tools
from blockcite.tools import READ_TOOLS
from blockcite.tools.todo.create_todo import todos
from blockcite.verify.online import verify
from blockcite.verify.proofs.offline import verify_offline
from blockcite.verify.proofs.prove import prove
from tests.support.models import ABOUT_EVERYONE, Scripted, run_agent, submit
from tests.support.product import LOCAL, within

AT = f'chain_id={CHAIN_ID}, block="latest"'
BALANCES = f"""
a, b = call_all("get_erc20_balance", [dict({AT}, token="{DUSD}", holder=holder)
                                      for holder in ["{ALICE}", "{BOB}"]])
"""
TOTAL = BALANCES + '{**a, "raw_amount": a["raw_amount"] + b["raw_amount"]}'
NAME = f'name = get_token_metadata({AT}, token="{INJECTED}")["name"]\n'
SCAN = f'list_recent_transfers({CHAIN_ID}, "{ALICE}", "any", "0", "latest", "start")'


def tools():
    return built_in_tools(Settings(), Path(os.environ["BLOCKCITE_HOME"]))


def on_desk(work, **settings):
    where = {} if "rpc" in settings else {"chain": "demo"}
    return within(work, tools(), **{"desk": ["sandbox"]} | where | settings)


def run(code, **settings):
    """The result, with the task and the audit records that it left."""

    async def work(session):
        task = session.task("test")
        result = await session.gate.call(task, "run_code", {"code": code})
        return result, task, list(session.gate.audit.records())

    return on_desk(work, **settings)


def ask(code, conclusion, question=ABOUT_EVERYONE, **settings):
    """The model runs the code, and `{0}` in its conclusion stands for the first fact."""

    def answer(seen):
        return submit(conclusion.format(*(f"{{{i}}}" for i in model.results(0)[0]["facts"])))

    model = Scripted(ToolCall("run_code", {"code": code}), answer)
    extra = [tool for tool in tools() if tool not in READ_TOOLS]
    return run_agent(model, question, tools=extra, desk=["sandbox"], **settings).report, model


def verdict_on(report, change=lambda evidence: None, **settings):
    fields = json.loads(report.to_json())
    change(fields["evidence"])
    saved = Report.model_validate(fields)
    return on_desk(lambda w: verify(saved, w.gate, w.task("verify")), **settings)


def test_ranking_200_holders_takes_one_step_and_few_requests(anvil, monkeypatch):

    holders = [f"0x{0xA000 + n:040x}" for n in range(200)]
    for n, holder in enumerate(holders):
        anvil.rpc("anvil_setBalance", holder, hex((n * 77 % 200) * 10**18 + 1))
    anvil.rpc("evm_mine")
    code = f"""holders = {holders}
found = call_all("get_native_balance",
                 [{{"chain_id": {LOCAL}, "address": h, "block": "latest"}} for h in holders])
sorted(zip(holders, found), key=lambda pair: pair[1]["raw_amount"], reverse=True)[:3]"""
    posts, post = [], Transport.post
    monkeypatch.setattr(Transport, "post", lambda *a, **k: posts.append(1) or post(*a, **k))
    question = f"Who holds most ETH: {holders}?"
    report, model = ask(code, "{0} holds most: {1}.", question, rpc=[anvil.url])
    top = max(range(200), key=lambda n: n * 77 % 200)
    assert report.conclusion.lower().startswith(holders[top])
    assert "199.000000000000000001 ETH (computed by code; assuming 3)" in report.conclusion
    assert len(model.offered) == 2 and "run_code" in model.offered[0]
    assert len(report.evidence[-1].inputs) == 200 and "sorted(zip(" in report.evidence[-1].claim
    assert len(posts) <= 4 and len(model.seen) - len(question) < 3000
    assert verdict_on(report, rpc=[anvil.url]).exit_code == 0


def test_an_amount_keeps_its_unit_and_its_calls_are_the_tasks():
    result, task, records = run(TOTAL)
    (fact,) = result.facts
    assert (fact.shown, fact.inputs) == ("2230.5 DUSD (computed by code)", ("f1", "f2"))
    assert result.provenance["block_hash"] == task.pins[CHAIN_ID].block.hash
    assert [r["tool"] for r in records] == ["get_erc20_balance"] * 2 + ["run_code"]
    assert task.calls_spent == 3 and {r["task"] for r in records} == {task.id}


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("5000", "5000 (computed by code; not a reading; assuming 5000)"),
        (BALANCES + "5000", "5000 (computed by code; assuming 5000)"),
        (BALANCES + "'5' + '0'", "50 (computed by code; assuming '5', '0')"),
        (BALANCES + f"{CHAIN_ID}", f"{CHAIN_ID} (computed by code; assuming {CHAIN_ID})"),
        ("calculate('7')['value']", "7 (computed by code; not a reading; assuming 7)"),
        (
            "'{value}\"'",
            '"{ value }\\"" (computed by code; not a reading; assuming \'{ value }"\')',
        ),
    ],
)
def test_what_was_typed_is_shown_as_an_assumption(code, shown):
    assert run(code)[0].facts[0].shown == shown


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("int(7 / 2)", "floats"),
        ("int(10**30 * 1e-6)", "floats"),
        ("int(10**30 * 10 ** (2 - 8))", "floats"),
        ("f'{10**30 + 1:.0f}'", "floats"),
        ("'%.0f' % 3", "floats"),
        ("eval('1/2')", "not available"),
        ("import os", "only these"),
        ("from pathlib import Path", "only these"),
        ("import socket", "only these"),
        ("open('blockcite.toml').read()", "no files"),
        ("x = [1]\nfor _ in range(60): x = [x, x]\nx", "nested"),
        ("x = [1] * 999\ncalculate([[x] * 999] * 999)", "too large"),
        ("2 ** 5000", "too large"),
        ("list(range(61))", "more than 60"),
        ("'z' * 201", "more than 200"),
        ("print(1)", "last line"),
        ("def f(): return f()\nf()", "RecursionError"),
        ("{}['k']", "KeyError"),
        ("1 +", "line 1"),
        (f"'{ALICE}'", "none of its reads"),
        (BALANCES + "{**a, 'unit': 'ETH'}", "unit and decimals"),
        (BALANCES + "{**a, 'decimals': 0}", "unit and decimals"),
    ],
)
def test_faulty_code_is_told_why(code, why):
    result, _, _ = run(code)
    assert result.status is Status.INVALID_ARGUMENT and why in result.error.message


def test_the_sandbox_holds_without_the_rules_for_programs():
    Path("secret.txt").write_text("x")

    async def host(*call):
        pytest.fail("no tool is called")

    program = Program("1")
    for program.source in (
        "import os\nos.getenv('HOME')",
        "from pathlib import Path\nPath('secret.txt').read_text()",
        "import socket",
    ):
        with pytest.raises(CodeError, match="no files"):
            asyncio.run(sandbox.run(program, host))


@pytest.mark.parametrize(
    "code",
    [
        "while True:\n try:\n  while True: pass\n except BaseException: pass",
        "len('a' * 10**9)",
        "print('a' * 10**6)\n1",
    ],
)
def test_time_memory_and_printing_are_limited(code, monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 0.3)
    assert run(code)[0].error.code == "code_limit"


@pytest.mark.parametrize(
    "call",
    [
        "create_todo('x', 'low')",
        "call_all('create_todo', [{'task_title': 'x', 'priority': 'low'}])",
        "run_code('1')",
        f"get_token_metadata({AT}, token='{DUSD}')",
        f"get_native_balance(1, '{ALICE}', 'latest')",
        f"get_native_balance({CHAIN_ID}, '{ALICE}', '1')",
    ],
)
def test_code_reaches_no_write_and_nothing_beyond_the_role_or_pin(call, home):
    role = {"tools": ["run_code", "create_todo", "get_native_balance"]}
    result, _, records = run(f"try:\n {call}\nexcept Exception:\n pass\n0", roles={"default": role})
    assert [result.status, *(r["status"] for r in records)] == ["denied"] * 3
    assert not result.facts and not todos(home)


def test_the_sandbox_is_off_until_it_is_configured():
    assert run("1", desk=[])[0].status is Status.DENIED


def test_a_batch_beyond_the_budget_spends_none_and_names_the_setting():
    result, task, _ = run(TOTAL, limits={"calls": 2})
    assert "`calls` in [limits] to 4" in result.error.message and task.calls_spent == 1


def test_code_calculates_when_the_budget_is_spent_but_not_without_end():
    code = 'call_all("calculate", [dict(expression=f"{n} + 1") for n in range(COUNT)])[-1]["value"]'
    result, task, _ = run(code.replace("COUNT", "5"), limits={"calls": 1})
    assert (result.facts[0].value, task.calls_left) == ("5", 0)
    result, task, _ = run(code.replace("COUNT", "2001"))
    assert "over 2000 calculations" in result.error.message and task.results == [result]


@pytest.mark.parametrize(
    "ending",
    ["name", "[name[i:i+9] for i in range(0, 90, 9)]", "{name: 1}", "raise ValueError(name)"],
)
def test_a_strangers_text_does_not_pass_through_code(ending):
    result, task, _ = run(NAME + ending)
    text = task.results[0].data["name"]["untrusted_text"]
    view = result.for_model("withhold").replace("reads_like_instruction", "")
    assert len(text) > 20 and not any(text[i : i + 9] in view for i in range(60))
    assert task.has_read_strangers
    if ending == "name":
        assert text[:9] in result.facts[0].claim and "withheld" in view


@pytest.mark.parametrize(
    "change",
    [
        lambda e: e[-1].update(value="9"),
        lambda e: e[-1].update(inputs=["f1"]),
        lambda e: e[-1]["arguments"].update(code=TOTAL.replace("] + b", "] - b")),
        lambda e: e[-1]["arguments"].update(code="create_todo('x', 'low')"),
        lambda e: e[-1]["arguments"].update(code="open('x')"),
        lambda e: e.pop(1),
    ],
)
def test_verify_runs_the_code_again(change, home):
    report, _ = ask(TOTAL, "合计 {0}。", f"{ALICE} 和 {BOB} 一共多少？")
    assert verdict_on(report).exit_code == 0
    assert verdict_on(report, change).exit_code != 0 and not todos(home)


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        (TOTAL, Outcome.PROVEN),
        (NAME + "name", Outcome.PROVEN),
        (f'len({SCAN}["transfers"])', Outcome.UNPROVEN),
        ("1 + 1", Outcome.HOLDS),
    ],
)
def test_offline_a_result_is_as_proven_as_its_inputs(code, outcome):

    async def work(session):
        gate, task = session.gate, session.task("test")
        (fact,) = (await gate.call(task, "run_code", {"code": code})).facts
        report, _ = build_report(task, "test", Answer(f"It is {{{fact.id}}}."), task.results, [])
        assert (await verify(report, gate, session.task("verify"))).exit_code == 0
        report = Report.model_validate_json((await prove(report, gate, task)).to_json())
        verdict = await verify_offline(report, gate, session.task("verify"), session.known)
        return next(found.outcome for found in verdict.findings if found.id == fact.id)

    assert on_desk(work) is outcome


def test_an_mcp_caller_can_cite_a_result():
    async def work(session):
        caller = Caller(session, "client", Role(), True)
        await caller.call("run_code", {"code": TOTAL})
        answer = {"question": "?", "conclusion": "It is {f3}.", "evidence": [], "unknown": []}
        return (await caller.call("check_answer", answer))[0]

    result = within(work, [*tools(), CHECK_ANSWER], chain="demo")
    assert "2230.5 DUSD" in result.data["report"]


@given(st.lists(st.sampled_from([*"()[]{}'\\\n\0 x1*/.,:f", "**", "lambda", "\ud800"])))
def test_any_text_is_a_program_or_is_refused(pieces):
    with suppress(CodeError):
        compile(Program("".join(pieces)).source, "code", "exec", flags=0x400)

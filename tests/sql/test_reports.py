"""A question answered by SQL, and its report checked with and without the database."""

import json
from pathlib import Path

import pytest

from blockcite.agent.ask import ask
from blockcite.agent.conversation import ToolCall
from blockcite.agent.loop import Caps
from blockcite.local.demo_addresses import ALICE, BOB, DUSD, POOL
from blockcite.report.schema import Report
from blockcite.verify.online import verify
from blockcite.verify.proofs.offline import verify_offline
from blockcite.verify.proofs.prove import prove
from tests.mcp.serve_support import ask as call_over_mcp
from tests.mcp.serve_support import connected
from tests.sql.support import desk, forget_the_store, state, synced
from tests.support.models import Scripted, model_server, openai_reply, submit
from tests.support.product import blockcite

QUESTION = f"How much of {DUSD} did {ALICE} send last month, and to whom most?"
LAST_MONTH = f"""
    FROM transfers WHERE sender = '{ALICE}' AND token = '{DUSD}'
    AND block_time >= date_trunc('month', now()) - INTERVAL 1 MONTH
    AND block_time < date_trunc('month', now())
"""
STEPS = (
    ToolCall("query_database", {"sql": f"SELECT sum(raw_amount) AS total {LAST_MONTH}"}),
    ToolCall(
        "query_database",
        {"sql": f"SELECT recipient, sum(raw_amount) {LAST_MONTH} GROUP BY 1 ORDER BY 2 DESC"},
    ),
    ToolCall("calculate", {"expression": "f2 / f1"}),
    submit("It sent {f1}. The most, {f2}, went to {f3}.", ["f6"]),
)


def answered(question=QUESTION, with_proofs=False):
    async def work(session):
        task = session.task("ask")
        await session.pin_main_chain(task)
        report = (await ask(Scripted(*STEPS), session.gate, task, question, Caps())).report
        return await prove(report, session.gate, task) if with_proofs else report

    return desk(work)


def verdict(report):
    return desk(lambda w: verify(report, w.gate, w.task("verify")))


def offline(report, **options):
    return desk(lambda w: verify_offline(report, w.gate, w.task("verify"), w.known, **options))


def edited(report, old, new):
    assert old in report.to_json()
    return Report.model_validate_json(report.to_json().replace(old, new))


def test_the_commands_answer_by_sql_and_verify_with_and_without_the_database(monkeypatch):
    monkeypatch.setenv("BLOCKCITE_CHAIN", "demo")
    done = blockcite("sync", "--address", ALICE, "--from-block", 7)
    assert (done.returncode, "stored" in done.stderr) == (0, True), done.stderr
    counted = json.loads(blockcite("sql", "SELECT count(*) AS n FROM transfers").stdout)["data"]
    assert (counted["columns"], counted["rows"]) == (["n"], [[7]])

    Path("blockcite.toml").write_text('desk = ["sql"]')
    with model_server(*map(openai_reply, STEPS)) as server:
        model = ("--model", "openai:scripted", "--base-url", server.url)
        done = blockcite("ask", QUESTION, *model, "--out", "report.json")
    assert done.returncode == 0, done.stderr
    assert "query_database" in [t["function"]["name"] for t in server.requests[0].body["tools"]]
    report = Report.model_validate_json(Path("report.json").read_text())
    assert [(line.value, line.partial) for line in report.evidence[:3]] == [
        ("425.5", False),
        ("250", False),
        (POOL, False),
    ]
    assert report.conclusion.startswith("It sent 425.5 DUSD (assuming sender = ")
    assert verdict(report).exit_code == 0

    Path("blockcite.toml").unlink()
    forget_the_store()
    done = blockcite("verify", "report.json")
    assert done.returncode == 0, done.stdout
    assert not (state() / "transfers").exists()


@pytest.mark.parametrize("question", [QUESTION, f"{ALICE} 上个月转出了多少 {DUSD}？"])
def test_a_partial_answer_verifies_after_the_database_has_grown(question, engine):
    synced(ALICE, block=12)
    report = answered(question)
    assert report.evidence[0].partial and report.evidence[0].value == "250"
    synced(token=DUSD)
    synced(ALICE)
    assert verdict(report).exit_code == 0


def test_an_answer_from_all_tokens_verifies_with_no_database():
    synced()
    report = answered()
    assert (report.evidence[0].value, report.evidence[0].partial) == ("425.5", False)
    forget_the_store()
    assert verdict(report).exit_code == 0


def test_forgeries_are_caught_with_no_database(engine):
    synced(ALICE)
    report = answered()
    forget_the_store()
    assert verdict(edited(report, "425.5", "525.5")).exit_code == 1
    assert verdict(edited(report, POOL, BOB)).exit_code == 1
    assert verdict(edited(report, '"from_block": 0', '"from_block": 13')).exit_code == 1
    assert verdict(edited(report, '"from_block": 0', '"from_block": "0; --"')).exit_code == 3


def test_offline_they_are_unproven_history():
    synced(ALICE)
    report = answered(with_proofs=True)
    assert {line.proof for line in report.evidence} == {"unproven"}
    checked = offline(report)
    assert (checked.exit_code, checked.notes[0]) == (0, "Unproven history: f1, f2, f3, f6.")
    assert offline(report, strict=True).exit_code == 3
    assert (
        offline(
            edited(report, "Query, row 1, column `total`:", "Query, row 7, column `total`:")
        ).exit_code
        == 1
    )


def test_mcp_offers_the_tool_and_its_schema_only_when_configured():
    async def offered(client):
        tools, resources = await client.list_tools(), await client.list_resources()
        return {t.name for t in tools.tools} | {str(r.uri) for r in resources.resources}

    async def used(client):
        schema = json.loads((await client.read_resource("blockcite://schema")).contents[0].text)
        assert schema["transfers"]["raw_amount"] == "uint256"
        return await call_over_mcp(client, (STEPS[1].name, STEPS[1].arguments))

    ours = {"query_database", "blockcite://schema"}
    assert connected(offered).isdisjoint(ours)
    Path("blockcite.toml").write_text('desk = ["sql"]')
    synced(ALICE)
    assert connected(offered) >= ours
    assert connected(used)["data"]["rows"] == [[POOL, "250000000"], [BOB, "175500000"]]

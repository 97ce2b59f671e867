"""Many calls at once give what each gives alone, in few requests, and pass every check."""

import asyncio
import gc
from pathlib import Path

import pytest

import blockcite
from blockcite.runtime import Status
from blockcite.runtime.audit import AuditLog
from tests.support import proxy as f
from tests.support.anvil import compiled
from tests.support.crowd import addresses, give_tokens
from tests.support.product import LOCAL, within

TOOL = "get_erc20_balance"
HOLDERS = addresses(150)


@pytest.fixture(scope="module")
def tokens(anvil):
    return give_tokens(anvil, HOLDERS[:20], 2, decimals=6)


def asking(tokens, holders=HOLDERS, block="latest"):
    return [{"holder": h, "token": token, "block": block} for h in holders for token in tokens]


def records(home):
    return list(AuditLog(home / "audit.db", only_reads=True).records())


def whole(result):
    return result.to_json(), result.arguments, result.gaps, result.facts


def one_by_one(url, calls):
    with blockcite.connect(rpc=url) as chain:
        return [whole(chain.call(TOOL, **arguments)) for arguments in calls]


def test_each_result_is_that_of_a_call_alone(anvil, tokens):
    odd = [
        *give_tokens(anvil, HOLDERS[:2], 1),  # no decimals, and a balance of 1
        anvil.token("Too fine", "F", 200),
        anvil.deploy(compiled("multicall")["Burner"]),
        HOLDERS[0],
    ]
    calls = [
        *asking(tokens, HOLDERS[:50]),
        *asking(odd, HOLDERS[:2]),
        *asking(tokens, HOLDERS[:2], str(anvil.head - 1)),
        *asking(tokens, HOLDERS[:1]),  # again
        *asking(tokens, ["alice"]),
        *asking(tokens, HOLDERS[:1], str(anvil.head + 1)),
        asking(tokens)[0] | {"chain_id": 1},
    ]
    with blockcite.connect(rpc=anvil.url) as chain:
        results = chain.call_all(TOOL, calls)
    assert list(map(whole, results)) == one_by_one(anvil.url, calls)
    statuses = {Status.OK, Status.NOT_FOUND, Status.INVALID_ARGUMENT, Status.DENIED}
    assert {result.status for result in results} == statuses


def test_more_than_a_minutes_rate_take_few_calls_and_each_is_recorded(anvil, tokens, home):
    calls = asking(tokens, addresses(3100))
    with f.proxy(anvil.url) as front, blockcite.connect(rpc=front.url) as chain:
        results = chain.call_all(TOOL, calls)
    assert [r.data["amount"] for r in results[::2]] == [*map(str, range(1, 21)), *["0"] * 3080]
    assert len(front.calls("eth_call")) < 25 and gc.isenabled()
    recorded = sorted((r["arguments"]["holder"], r["arguments"]["token"]) for r in records(home))
    assert recorded == sorted((call["holder"], call["token"]) for call in calls)


def test_they_can_be_cited_proven_and_verified(anvil, tokens):
    with blockcite.connect(rpc=anvil.url) as chain:
        results = chain.call_all(TOOL, asking(tokens, HOLDERS[:50]))
        report = chain.cite(*results[:4], prove=True)
        assert [line.proof for line in report.evidence] == ["proven"] * 4
        assert chain.verify(report).ok and chain.verify(report, offline=True, strict=True).ok


def test_an_endpoint_that_runs_no_multicall_is_asked_for_each(anvil, tokens):
    @f.per_call
    def needs_a_target(call, send):
        if call["method"] == "eth_call" and "to" not in call["params"][0]:
            return f.error(call, -32601, "the method does not exist")
        return send(call)

    calls = asking(tokens, HOLDERS[:50])
    with f.proxy(anvil.url, needs_a_target) as front, blockcite.connect(rpc=front.url) as chain:
        assert list(map(whole, chain.call_all(TOOL, calls))) == one_by_one(anvil.url, calls)


@pytest.mark.parametrize(
    ("limit", "code", "granted"),
    [
        (f"allow.holder = {HOLDERS[:120]}", "role", 120),
        (f"deny = {HOLDERS[120:]}", "role", 120),
        ("calls = 120", "budget", 120),
        (f"rates.{TOOL} = {{ calls = 99, seconds = 86400 }}", "rate", 99),
        ('tools = ["calculate"]', "role", 0),
    ],
    ids=["allow", "deny", "budget", "rate", "tools"],
)
def test_what_a_role_refuses_is_not_read(anvil, tokens, home, limit, code, granted):
    Path(home, "blockcite.toml").write_text(f"[roles.clerk]\n{limit}")
    with f.proxy(anvil.url) as front, blockcite.connect(rpc=front.url, role="clerk") as chain:
        results = chain.call_all(TOOL, asking(tokens[:1]))
    codes = [None] * granted + [code] * (len(HOLDERS) - granted)
    assert [result.error and result.error.code for result in results] == codes
    assert sorted(str(record["code"]) for record in records(home)) == sorted(map(str, codes))
    sent = str(front.requests)
    assert [h for h in HOLDERS if h[2:].lower() in sent] == HOLDERS[:granted]


def test_calls_that_are_cancelled_are_recorded(anvil, tokens, home):
    async def work(session):
        task = session.task("test")
        await session.pin_main_chain(task)
        calls = [(TOOL, {"chain_id": LOCAL} | each) for each in asking(tokens)]
        running = asyncio.create_task(session.gate.call_all(task, calls))
        while not task.pins[LOCAL].reads:  # noqa: ASYNC110
            await asyncio.sleep(0)
        running.cancel()
        await asyncio.wait([running])
        return running.cancelled()

    assert within(work, rpc=anvil.url) and gc.isenabled()
    assert [record["code"] for record in records(home)] == ["cancelled"] * 300


def test_results_are_withheld_if_they_cannot_be_recorded(anvil, tokens):
    async def work(session):
        session.gate.audit._db.execute("PRAGMA query_only = ON")
        return await session.call_all(session.task("test"), TOOL, asking(tokens))

    results = within(work, rpc=anvil.url)
    assert [(r.error.code, r.data, r.facts) for r in results] == [("audit", None, ())] * 300


def test_any_tool_on_any_chain_and_a_mistake():
    with blockcite.connect("demo") as chain:
        calls = [{"address": holder, "block": "latest"} for holder in HOLDERS[:2]]
        results = chain.call_all("get_native_balance", iter(calls))
        assert [result.facts[0].subject for result in results] == HOLDERS[:2]
        assert chain.call_all(TOOL, []) == []
        for wrong in (calls[0], HOLDERS):
            with pytest.raises(ValueError, match="a dict for each call"):
                chain.call_all(TOOL, wrong)

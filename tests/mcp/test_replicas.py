"""Three real servers on a real PostgreSQL act as one, and outlive each other and it."""

import asyncio
import base64
import json
import os
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from mcp_types import ElicitResult

from blockcite.cli.main import main
from tests.actions.office import records, sent
from tests.mcp.serve_support import NEW, OLD, all_parts, answer, ask, balance, more, outcome
from tests.mcp.test_serve_http import post
from tests.support.postgres import run_postgres
from tests.support.product import LOCAL
from tests.support.replicas import client_of, run_replicas, token_settings

ROLES = {"rationed": "rationed", "budgeted": "budgeted", "asks": "asks", "elicits": "once"}
SETTINGS = """
[mcp]
rate = { calls = 99, seconds = 86400 }
[roles.default]
tools = ["get_native_balance", "calculate", "notes", "mail", "send"]
preapproved = ["send"]
[roles.rationed]
rates.get_native_balance = { calls = 5, seconds = 86400 }
[roles.budgeted]
calls = 5
[roles.asks]
tools = ["send"]
[roles.once]
tools = ["send"]
calls = 2
"""
CALLERS = "auto legacy first reader flood killed outage twins a b c".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def running(tmp_path_factory, anvil):
    folder = tmp_path_factory.mktemp("team")
    roles = (f'{token_settings(name)}role = "{role}"\n' for name, role in ROLES.items())
    (folder / "blockcite.toml").write_text(SETTINGS + token_settings(*CALLERS) + "".join(roles))
    options = {"command": [str(Path(__file__).with_name("replica.py"))]}
    with (
        run_postgres() as database,
        run_replicas(
            3, folder, ["--rpc", anvil.url], BLOCKCITE_STATE_DSN=database.dsn, **options
        ) as replicas,
    ):
        yield SimpleNamespace(folder=folder, database=database, replicas=replicas)


@pytest.fixture
def team(running, monkeypatch, home):
    monkeypatch.setenv("BLOCKCITE_STATE_DSN", running.database.dsn)
    monkeypatch.chdir(running.folder)
    Path("sent").unlink(missing_ok=True)
    yield running
    assert main(["audit", "verify"]) == 0
    for replica in running.replicas:
        assert "Traceback" not in replica.printed
        assert not [*replica.home.glob("*.db"), *replica.home.glob("reports")]


def on_each(team, name, work, **options):
    """Runs `await work(*clients)`, with one caller's client at each replica."""

    async def run():
        async with AsyncExitStack() as stack:
            opened = (client_of([each], f"secret-{name}", **options) for each in team.replicas)
            return await work(*[await stack.enter_async_context(each) for each in opened])

    return asyncio.run(run())


def alone(replica, name, call):
    async def run():
        async with client_of([replica], f"secret-{name}") as client:
            return await ask(client, call)

    return asyncio.run(run())


def read(anvil, who=1, block="latest"):
    return balance(anvil.accounts[who], block, LOCAL)


def results_of(name):
    mine = (r for r in records() if (r["agent"], r["event"]) == (f"mcp:token-{name}", "result"))
    return [record["code"] or record["status"] for record in mine]


async def until(is_so):
    async with asyncio.timeout(60):
        while not is_so():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@pytest.mark.parametrize("mode", [NEW, OLD])
def test_a_fact_read_on_one_is_cited_on_another(mode, team, anvil, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    async def work():
        async with client_of(team.replicas, f"secret-{mode}", mode=mode) as client:
            views = []
            for who in (1, 2, 3, 1):
                views.append(await ask(client, read(anvil, who)))
                anvil.rpc("evm_mine")
            assert [view["facts"][0]["id"] for view in views] == ["f1", "f2", "f3", "f1"]
            assert len({view["provenance"]["block_hash"] for view in views}) == 1
            await ask(client, ("calculate", {"expression": "f1 + f2"}))
            await ask(client, read(anvil, 4, str(anvil.head)))
            checked = (await ask(client, answer("Together they hold {f4}.")))["data"]
            assert "20000 ETH" in checked["report"] and "gave denied" in checked["report"]
            uri = checked["uri"].replace("reports", "report-files")
            Path("report.json").write_bytes(  # noqa: ASYNC240
                base64.b64decode((await client.read_resource(uri)).contents[0].blob)
            )
            newest = await ask(client, read(anvil, 1, "new"))
            assert (await ask(client, read(anvil, 2)))["pins"] == newest["pins"] != views[0]["pins"]
            assert outcome(await ask(client, answer("{f1}, then {f5}."))) == "mixed_blocks"

    asyncio.run(work())
    assert main(["verify", "report.json", "--rpc", anvil.url]) == 0
    assert main(["audit", "verify", "--head", "report.json"]) == 0
    assert outcome(alone(team.replicas[0], "reader", answer("It is {f4}."))) == "answer_refused"


def test_first_calls_that_race_get_one_pin_and_ids_of_their_own(team, anvil):
    async def work(*clients):
        mining = asyncio.to_thread(lambda: [anvil.rpc("evm_mine") for _ in range(40)])
        reads = (ask(clients[who % 3], read(anvil, who)) for who in range(9))
        return (await asyncio.gather(mining, *reads))[1:]

    views = on_each(team, "first", work)
    assert len({view["provenance"]["block_hash"] for view in views}) == 1
    assert sorted(view["facts"][0]["id"] for view in views) == [f"f{n}" for n in range(1, 10)]


def test_a_long_result_goes_on_at_any_replica(team):
    async def work():
        async with client_of(team.replicas, "secret-reader") as client:
            return await all_parts(client, ("notes", {"count": 4000}))

    parts = asyncio.run(work())
    assert len(parts) > 3
    notes = [note for part in parts for note in part["data"]["notes"]]
    assert notes == [f"note {number} of many" for number in range(4000)]


@pytest.mark.parametrize(("name", "code"), [("rationed", "rate"), ("budgeted", "budget")])
def test_a_limit_is_shared(name, code, team, anvil):
    async def work(*clients):
        return await asyncio.gather(*(ask(client, read(anvil)) for client in clients * 4))

    assert Counter(map(outcome, on_each(team, name, work))) == {"ok": 5, code: 7}


def test_a_callers_rate_of_requests_is_shared(team):
    async def work():
        urls = [replica.url for replica in team.replicas] * 35
        return [(await post(url, "secret-flood")).status_code for url in urls]

    assert asyncio.run(work()) == [200] * 99 + [429] * 6


def test_an_approval_is_used_once(team):
    call = "send", {"text": "pay"}

    async def work(*clients):
        assert outcome(await ask(clients[0], call)) == "pending_human_approval"
        await asyncio.to_thread(main, ["approvals", "approve", records()[-2]["request"]])
        return await asyncio.gather(*(ask(client, call) for client in clients * 2))

    assert "ok" in map(outcome, on_each(team, "asks", work, mode=OLD))
    assert sent() == ["pay"]


def test_a_repeat_that_arrives_during_the_write_gets_its_result(team):
    call = "send", {"text": "twice"}
    Path("twice").touch()

    async def work(first, second, third):
        writing = asyncio.create_task(ask(first, call))
        await until(sent)
        asyncio.get_running_loop().call_later(0.3, os.remove, "twice")
        return await asyncio.gather(writing, ask(second, call))

    views = on_each(team, "twins", work)
    assert ([view["data"] for view in views], sent()) == ([{"sent": "twice"}] * 2, ["twice"])


def test_a_yes_or_a_no_may_come_back_to_another_replica(team):
    asked = []

    async def person(context, params):
        asked.append(params.message)
        return ElicitResult(action="accept", content={"approve": '"yes"' in params.message})

    async def work():
        async with client_of(
            team.replicas, "secret-elicits", elicitation_callback=person
        ) as client:
            calls = [("send", {"text": text}) for text in ["yes"] * 3 + ["no"] * 3]
            return [outcome(await ask(client, call)) for call in calls]

    assert asyncio.run(work()) == ["ok"] * 3 + ["refused"] * 3  # within a budget of two
    assert (sent(), len(asked)) == (["yes"], 2)


def test_strangers_text_on_one_ends_preapproval_on_all(team):
    async def work(first, second, third):
        calls = [
            (first, "send", {"text": "a"}),
            (second, "mail", {}),
            (third, "send", {"text": "b"}),
        ]
        return [outcome(await ask(client, call)) for client, *call in calls]

    assert on_each(team, "reader", work) == ["ok", "ok", "pending_human_approval"]


def test_a_replica_killed_in_a_write_repeats_nothing_and_forgets_nothing(team, anvil, capsys):
    first, second, _ = team.replicas
    before, call = alone(first, "killed", read(anvil)), ("send", {"text": "held"})
    Path("held").touch()

    async def work():
        writing = asyncio.create_task(asyncio.to_thread(alone, first, "killed", call))
        await until(sent)
        first.kill()
        with pytest.raises(ExceptionGroup):
            await writing

    asyncio.run(work())
    first.start()
    Path("held").unlink()
    assert outcome(alone(second, "killed", call)) == "unsettled"
    capsys.readouterr()
    main(["approvals", "list", "--json"])
    (write,) = (w for w in json.loads(capsys.readouterr().out) if w["state"] == "unknown_outcome")
    assert main(["approvals", "settle", write["id"], "--happened"]) == 0
    assert (outcome(alone(first, "killed", call)), sent()) == ("ok", ["held"])
    anvil.rpc("evm_mine")
    assert alone(first, "killed", read(anvil))["facts"] == before["facts"]


def test_a_write_that_ends_while_the_database_is_dead_is_recorded_when_it_is_back(team, anvil):
    call = "send", {"text": "slow"}
    Path("slow").touch()

    async def work(first, second, third):
        await ask(second, read(anvil))
        writing = asyncio.create_task(ask(first, call))
        await until(sent)
        team.database.kill()
        os.remove("slow")  # noqa: PTH107
        try:
            written = await writing
            assert outcome(written) == "ok" and "Send more" not in json.dumps(written)
            refused = await ask(third, ("send", {"text": "never"}))
            assert (refused["status"], refused["error"]["retry_after"]) == ("unavailable", 2)
            assert [replica.health() for replica in team.replicas] == [503] * 3
        finally:
            team.database.start()
        await until(lambda: len(results_of("outage")) == 2)
        assert [replica.health() for replica in team.replicas] == [200] * 3
        assert outcome(await ask(first, more(written["cut"]["next_cursor"]))) == "ok"
        assert "Send more" in json.dumps(await ask(second, call))
        assert outcome(await ask(third, answer("It holds {f1}."))) == "ok"

    on_each(team, "outage", work)
    assert (sent(), results_of("outage")) == (["slow"], ["ok"] * 5)


def test_a_crash_under_load_loses_no_answered_call_and_doubles_no_record(team):
    answered, is_back = [], asyncio.Event()

    async def caller(name):
        async with client_of(team.replicas, f"secret-{name}") as client:
            for count in range(40):
                for call in ("notes", {"count": count}), ("send", {"text": f"{name}{count}"}):
                    if outcome(await ask(client, call)) == "ok":
                        answered.append(json.dumps([f"mcp:token-{name}", *call]))
                    else:
                        await is_back.wait()

    async def crash():
        await until(lambda: len(answered) > 30)
        await asyncio.to_thread(team.database.kill)
        await asyncio.to_thread(team.database.start)
        is_back.set()

    async def work():
        await asyncio.gather(crash(), *map(caller, "abc"))

    asyncio.run(work())
    ours = [
        r for r in records() if r["event"] == "result" and r["agent"][-2:] in ("-a", "-b", "-c")
    ]
    recorded = Counter(json.dumps([r["agent"], r["tool"], r["arguments"]]) for r in ours)
    assert set(answered) <= set(recorded) and set(recorded.values()) == {1}
    assert len(answered) > 200 and len(set(sent())) == len(sent())

"""Who may call over HTTP, how much, and that callers stay apart."""

import asyncio
import json
import socket

import pytest
from mcp import MCPError

from blockcite.cli.main import main
from blockcite.serve.guards import check_host, refusal
from blockcite.serve.mcp.http import MAX_REQUEST_BYTES
from tests.actions.office import records
from tests.mcp.serve_support import (
    NEW,
    OLD,
    answer,
    ask,
    balance,
    client_at,
    http,
    on_http,
    outcome,
    settings,
)
from tests.support.postgres import on_both_back_ends
from tests.support.product import LOCAL
from tests.support.replicas import token_settings

pytestmark = on_both_back_ends

HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def hello(version="2025-06-18"):
    client = {"name": "test", "version": "1"}
    return request("initialize", protocolVersion=version, capabilities={}, clientInfo=client)


async def post(url, token=None, content=None, **headers):
    async with http(token) as web:
        return await web.post(url, content=content or hello(), headers=HEADERS | headers)


def test_fifty_callers_get_correct_and_separate_results(anvil):
    """Each pins a block of its own, in which one account holds that caller's number."""
    account, numbers = "0x" + "11" * 20, range(1, 51)
    settings(token_settings(*numbers))

    async def work(url):
        one_at_a_time, together = asyncio.Lock(), asyncio.Barrier(len(numbers))

        async def caller(number):
            async with client_at(url, f"secret-{number}", mode=(OLD, NEW)[number % 2]) as client:
                async with one_at_a_time:
                    anvil.rpc("evm_mine")
                    anvil.rpc("anvil_setBalance", account, hex(number * 10**18))
                    block = anvil.head
                    await ask(client, balance(anvil.accounts[0], chain_id=LOCAL))
                await together.wait()
                view = await ask(client, balance(account, chain_id=LOCAL))
                assert view["provenance"]["block_number"] == block
                assert (view["facts"][0]["id"], view["data"]["amount"]) == ("f2", str(number))
                checked = (await ask(client, answer("It holds {f2}.")))["data"]
                assert f"It holds {number} ETH." in checked["report"] and not checked["file"]
                await together.wait()
                listed = [str(each.uri) for each in (await client.list_resources()).resources]
                assert [uri for uri in listed if "reports/" in uri] == [checked["uri"]]

        async with asyncio.TaskGroup() as group:
            for number in numbers:
                group.create_task(caller(number))

    on_http(work, "--rpc", anvil.url)
    assert sorted(r["agent"] for r in records()) == sorted([f"mcp:token-{n}" for n in numbers] * 3)


def test_a_token_has_its_own_role_facts_reports_and_sessions(monkeypatch, back_end):
    monkeypatch.setenv("BOB", "bob's long secret")
    bob = '[mcp.tokens.bob]\ntoken_env = "BOB"\nrole = "sums"\n[roles.sums]\ntools = ["calculate"]'
    settings(token_settings("ada") + bob)

    async def work(url):
        async with client_at(url, "secret-ada") as ada, client_at(url, "bob's long secret") as bob:
            await ask(ada, balance())
            uri = (await ask(ada, answer("She holds {f1}.")))["data"]["uri"]
            names = [tool.name for tool in (await bob.list_tools()).tools]
            assert names == ["calculate", "check_answer", "read_more"]
            assert outcome(await ask(bob, balance())) == "role"
            refused = await ask(bob, answer("She holds {f1}."))
            assert (outcome(refused), refused["pins"]) == ("answer_refused", [])
            for theirs in (uri, uri.replace("reports", "report-files")):
                await ada.read_resource(theirs)
                with pytest.raises(MCPError, match="no resource"):
                    await bob.read_resource(theirs)
        session = (await post(url, "secret-ada")).headers.get("mcp-session-id")
        assert bool(session) == (back_end == "sqlite")  # a replica opens none
        if session:
            named = {"mcp-session-id": session}
            borrowed = await post(url, "bob's long secret", request("tools/list"), **named)
            assert borrowed.status_code == 404
        for token in (None, "secret-eve"):
            reply = await post(url, token)
            assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")

    on_http(work, "--chain", "demo")
    assert "secret" not in json.dumps(records())


def test_loopback_without_tokens_is_one_caller():
    async def work(url):
        async with client_at(url, mode=OLD) as first, client_at(url, mode=NEW) as second:
            await ask(first, balance())
            return outcome(await ask(second, answer("She holds {f1}.")))

    assert on_http(work, "--chain", "demo") == "ok"


def test_host_origin_size_and_path():
    async def chunks():
        for _ in range(3):
            yield b" " * (MAX_REQUEST_BYTES // 2)

    async def work(url):
        for status, fields in [
            (200, {}),
            (200, {"Origin": url.removesuffix("/mcp")}),
            (200, {"Host": "localhost:1"}),
            (421, {"Host": "rebound.example"}),
            (421, {"Host": "localhost.rebound.example"}),
            (421, {"Host": "[bad"}),
            (403, {"Origin": "https://site.example"}),
            (403, {"Origin": "http://127.0.0.1:1"}),
            (403, {"Origin": "null"}),
            (200, {"content": hello().ljust(MAX_REQUEST_BYTES)}),
            (413, {"content": hello().ljust(MAX_REQUEST_BYTES + 1)}),
            (413, {"content": chunks()}),
            (400, {"content": "{"}),
            (400, {"content": f"[{hello()}]"}),
        ]:
            assert (await post(url, **fields)).status_code == status, str(fields)[:80]
        assert (await post(url + "x")).status_code == 404
        for version in ("2024-11-05", "2025-03-26", "2025-06-18"):
            assert f'"protocolVersion":"{version}"' in (await post(url, None, hello(version))).text

    on_http(work, "--chain", "demo")


@pytest.mark.parametrize(
    ("host", "any_address", "status"),
    [
        ("desk.example:8750", False, 200),
        ("other.example", True, 421),
        ("192.0.2.1:8750", False, 421),
        ("192.0.2.1:8750", True, 200),
        ("[::1]:8750", False, 200),
    ],
)
def test_the_names_that_a_wider_bind_answers_to(host, any_address, status):
    sent = []

    async def send(message):
        sent.append(message)

    app = check_host(refusal(200, "Reached."), ["desk.example"], any_address)
    asyncio.run(app({"type": "http", "headers": [(b"host", host.encode())]}, None, send))
    assert sent[0]["status"] == status


def test_each_caller_has_its_own_rate():
    async def work(url):
        return [await post(url, f"secret-{name}") for name in ["eve"] * 3 + ["ada"] * 3 + ["bob"]]

    settings("[mcp]\nrate = { calls = 2, seconds = 7200 }\n" + token_settings("ada", "bob"))
    replies = on_http(work, "--chain", "demo")
    assert [reply.status_code for reply in replies] == [401, 401, 429, 200, 200, 429, 200]
    assert 0 < int(replies[5].headers["retry-after"]) <= 3600


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[mcp.tokens.a]\ntoken_env = "UNSET_TOKEN"', "at least 16"),
        ('[mcp.tokens.a]\ntoken = "in the clear"', "mcp.tokens.a"),
        (token_settings("a") + 'role = "nobody"', "nobody"),
        (token_settings("a") + token_settings("a").replace(".a]", ".b]"), "the same token"),
        ('mcp.hosts = ["desk.example"]', "bearer tokens"),
    ],
)
def test_bad_token_settings_stop_the_start(text, named, capsys, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *a, **k: pytest.fail("it bound a port"))
    settings(text)
    assert main(["mcp", "serve", "--http"]) == 2
    printed = capsys.readouterr().err
    assert named in printed and "in the clear" not in printed

"""A write waits for the client's person, by elicitation on either generation of the protocol."""

import json

import pytest
from mcp_types import ElicitationCapability, ElicitResult, UrlElicitationCapability

from blockcite.cli.main import main
from blockcite.local.demo_addresses import CHAIN_ID, INJECTED
from blockcite.tools.todo.create_todo import todos
from tests.actions.office import HELLO, records, send, sent
from tests.mcp.serve_support import (
    OLD,
    answer,
    ask,
    balance,
    both_generations,
    client_at,
    connected,
    on_http,
    outcome,
    settings,
)
from tests.support.postgres import on_both_back_ends

pytestmark = on_both_back_ends

TODO = "create_todo", {"task_title": "Check \u202ethe pool", "priority": "high"}
YES = ElicitResult(action="accept", content={"approve": True})


@pytest.fixture(autouse=True)
def one_write_only():
    settings(
        '[roles.default]\ntools = ["create_todo"]\ncalls = 1\n'
        "rates.create_todo = { calls = 1, seconds = 3600 }"
    )


def person(reply, asked):
    async def elicit(context, params):
        asked.append(params.message)
        return reply

    return {"elicitation_callback": elicit}


@both_generations
def test_a_yes_writes_once_and_is_charged_once(mode, home, back_end):
    asked = []

    async def twice(client):
        assert [outcome(await ask(client, TODO)) for _ in "12"] == ["ok", "ok"]
        assert "denied" not in (await ask(client, answer("It is noted.")))["data"]["report"]

    async def work(url):
        async with client_at(url, mode=mode, **person(YES, asked)) as client:
            await twice(client)

    over_http = (mode, back_end) != (OLD, "postgres")  # a replica cannot ask an older client
    if over_http:
        on_http(work, "--chain", "demo")
    else:
        connected(twice, mode, client=person(YES, asked))
    assert len(asked) == len(todos(home)) == 1
    assert r'task_title = "Check \u202ethe pool"' in asked[0]
    (decision,) = [record for record in records() if record["event"] == "decision"]
    caller = "mcp:loopback" if over_http else "mcp:test"
    assert (decision["by"], decision["reason"]) == (caller, "by elicitation")


@both_generations
@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (ElicitResult(action="decline"), "refused"),
        (ElicitResult(action="accept", content={"approve": False}), "refused"),
        (ElicitResult(action="accept", content={"approve": "true"}), "refused"),
        (ElicitResult(action="accept"), "refused"),
        (ElicitResult(action="cancel"), "pending_human_approval"),
    ],
)
def test_anything_else_is_denied(mode, reply, code, home):
    asked = []
    view = connected(lambda client: ask(client, TODO), mode, client=person(reply, asked))
    assert (view["status"], outcome(view), len(asked), todos(home)) == ("denied", code, 1, [])


@both_generations
@pytest.mark.parametrize("links_only", [False, True])
def test_a_client_that_cannot_ask_is_denied_and_the_request_kept(mode, links_only, home, capsys):
    links = {"elicitation_capabilities": ElicitationCapability(url=UrlElicitationCapability())}
    options = person(YES, []) | links if links_only else {}
    view = connected(lambda client: ask(client, TODO), mode, client=options)
    assert (view["status"], outcome(view), todos(home)) == ("denied", "pending_human_approval", [])
    main(["approvals", "list", "--json"])
    assert [request["tool"] for request in json.loads(capsys.readouterr().out)] == ["create_todo"]


def test_an_answer_approves_only_the_request_that_it_was_given_to(home):
    settings('[roles.default]\ntools = ["create_todo"]')

    async def work(client):
        def call(arguments, **more):
            return client.session.call_tool(TODO[0], arguments, allow_input_required=True, **more)

        question = await call(TODO[1])
        yes = {"input_responses": dict.fromkeys(question.input_requests, YES)}
        other = TODO[1] | {"priority": "low"}
        for arguments, state in [(other, question.request_state), (TODO[1], "0"), (TODO[1], None)]:
            assert (await call(arguments, request_state=state, **yes)).input_requests
        assert todos(home) == []
        assert not (await call(TODO[1], request_state=question.request_state, **yes)).is_error

    connected(work, client=person(YES, []))
    assert [todo.priority for todo in todos(home)] == ["high"]


def test_a_new_pin_does_not_restore_preapproval():
    tools = '["send", "get_token_metadata", "get_native_balance"]'
    settings(f'[roles.default]\ntools = {tools}\npreapproved = ["send"]')
    metadata = {"chain_id": CHAIN_ID, "token": INJECTED, "block": "latest"}

    async def work(client):
        calls = [("send", HELLO), ("get_token_metadata", metadata), balance(block="new")]
        return [outcome(await ask(client, call)) for call in [*calls, ("send", {"text": "more"})]]

    assert connected(work, tools=[send]) == ["ok", "ok", "ok", "pending_human_approval"]
    assert sent() == ["hello"]

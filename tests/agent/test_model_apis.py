"""Whole conversations with each model API, whose stand-in refuses what the API would."""

import asyncio
import copy
import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import blockcite
from blockcite.agent.conversation import ToolCall
from blockcite.agent.loop import Caps
from blockcite.agent.model_names import open_model
from blockcite.foreign.tools import ForeignTool
from blockcite.local.demo_addresses import ALICE, BOB, POOL
from blockcite.runtime import tool
from blockcite.runtime.errors import UsageError
from blockcite.tools import READ_TOOLS
from tests.support.model_apis import (
    EVERY_API,
    HOSTED,
    KEY,
    Anthropic,
    Chat,
    Gemini,
    Responses,
    Says,
)
from tests.support.model_apis.anthropic import error as anthropic_error
from tests.support.model_apis.hosts import in_place_of
from tests.support.model_apis.openai import NEWEST, WITHOUT_REASONING
from tests.support.models import balance, read, run_agent, serving, submit

READ, HOLDS = balance(ALICE), submit("It holds {f1}.")
README = (Path(__file__).parents[2] / "README.md").read_text()
COMMAND = """
import sys
def only_loopback(event, args):
    if event == "socket.getaddrinfo" and args[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise SystemExit(f"tests talk to loopback only, not to {args[0]}")
sys.addaudithook(only_loopback)
from blockcite.cli.main import main
status = main(sys.argv[1:])
print("SDKs:", *{"openai", "anthropic", "google.genai"} & set(sys.modules), file=sys.stderr)
sys.exit(status)
"""


def compare(tools, results):
    """Answers the README's question from what it is shown."""
    assert {"get_native_balance", "submit_answer"} <= set(tools)
    if not results:
        return [read("get_native_balance", address=each) for each in (ALICE, BOB)]
    alice, bob = (next(iter(result["facts"])) for result in results)
    return submit(f"{ALICE} holds {{{alice}}}, and {BOB} holds {{{bob}}}.")


def readmes_ask(spec, *flags):
    line = re.search(r"^blockcite (ask .*--chain demo.*)$", README, re.M)[1]
    line = line.replace("$ALICE", ALICE).replace("$BOB", BOB).replace("openai:NAME", spec)
    command = [sys.executable, "-c", COMMAND, *shlex.split(line), *flags]
    return subprocess.run(command, capture_output=True, text=True)


def is_answered(done, api, sdk):
    assert (done.returncode, api.refusals) == (0, []), done.stderr
    assert re.search(rf"{ALICE} holds [\d.]+ ETH, and {BOB} holds [\d.]+ ETH", done.stdout)
    spent = f"{api.input:,} input, of which {api.cached:,} cached; {api.output:,} output"
    total = f"Tokens spent: {api.input + api.output:,} ({spent})."
    assert done.stderr.splitlines()[-2:] == [total, f"SDKs: {sdk}".strip()]
    return "Tokens" not in done.stdout


@pytest.mark.parametrize(
    ("api", "spec", "sdk"),
    [
        (Responses, f"openai:{NEWEST}", "openai"),
        (Anthropic, Anthropic.spec, "anthropic"),
        (Gemini, Gemini.spec, "google.genai"),
    ],
)
def test_the_readmes_question_is_answered_at_a_makers_own_host(api, spec, sdk, monkeypatch):
    monkeypatch.setenv(api.key_variable, KEY)
    with in_place_of(api.host, stand_in := api(compare), monkeypatch) as proxy:
        assert is_answered(readmes_ask(spec), stand_in, sdk)
    assert [request.headers["host"] for request in proxy.requests] == [api.host] * 2


def test_the_readmes_question_is_answered_by_a_compatible_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving(stand_in := Chat(compare)) as server:
        done = readmes_ask(Chat.spec, "--base-url", server.url + "/v1")
    assert is_answered(done, stand_in, "")


@pytest.mark.parametrize(
    ("prefix", "url", "path"),
    [
        ("openai", "https://api.openai.com/v1/", "/v1/responses"),
        ("openai-chat", None, "/v1/chat/completions"),
        ("openai", "https://api.openai.com.example/v1", "/v1/chat/completions"),
    ],
)
def test_openais_own_host_speaks_responses_unless_told_not_to(prefix, url, path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    host = url.split("/")[2] if url else Responses.host
    with in_place_of(host, Responses("Which token?"), monkeypatch) as proxy:
        run_agent(open_model(f"{prefix}:{NEWEST}", url, "native", {}))
    assert proxy.requests[0].path == path


@pytest.mark.parametrize(
    ("api", "spec", "variable", "path", "key"),
    [
        (Chat, Chat.spec, "OPENAI_BASE_URL", "/v1", "OPENAI_API_KEY"),
        (Responses, Responses.spec, "OPENAI_BASE_URL", "/v1/?api-version=1", "OPENAI_API_KEY"),
        (Anthropic, Anthropic.spec, "ANTHROPIC_BASE_URL", "/v1", "ANTHROPIC_API_KEY"),
        (
            Gemini,
            "google:models/gemini-test",
            "GOOGLE_GEMINI_BASE_URL",
            "/v1beta",
            "GOOGLE_API_KEY",
        ),
    ],
)
def test_a_base_url_and_a_key_come_from_the_environment(
    api, spec, variable, path, key, monkeypatch
):
    with pytest.raises(UsageError, match=key):
        open_model(spec, None, "native", {})
    with serving(api(READ, HOLDS)) as server:
        monkeypatch.setenv(variable, server.url + path)
        monkeypatch.setenv(key, KEY)
        assert run_agent(open_model(spec, None, "native", {})).answered


@pytest.mark.parametrize("api", EVERY_API)
def test_the_beginning_holds_through_every_kind_of_step(api, talk):
    question = f"What is {POOL}'s liquidity, price, supply and history, and {ALICE}'s balance?"
    pool = read("get_pool_reserves", pool=POOL)
    steps = [[READ, balance("bob")], pool, pool, pool, READ, HOLDS]
    run, requests = talk(stand_in := api(*steps), question, caps=Caps(steps=6))
    assert (run.report.conclusion, stand_in.refusals) == ("It holds 1250 DUSD.", [])
    assert len({json.dumps(request.body["tools"]) for request in requests}) == 1
    assert "No more reads are possible" in json.dumps(requests[-1].body)
    assert run.usage.cached == stand_in.cached > 0.7 * stand_in.input


@pytest.mark.parametrize("api", EVERY_API)
def test_a_conversation_goes_on_after_text_and_after_thinking_alone(api, talk):
    stand_in = api("Let me look.", READ, Says(), "It holds {f1}.")
    run, _ = talk(stand_in, f"How much \udcff has {ALICE}?")
    assert (run.report.conclusion, stand_in.refusals) == ("It holds 1250 DUSD.", [])


@pytest.mark.parametrize("api", HOSTED)
def test_a_hosted_api_is_shown_every_default_tool_in_16000_bytes(api, talk):
    _, (request, _) = talk(stand_in := api(READ, HOLDS), "Hello " + ALICE)
    assert {each.name for each in READ_TOOLS} < set(stand_in.tools(request.body))
    assert len(json.dumps(request.body["tools"])) <= 16_000


@pytest.mark.parametrize("api", HOSTED)
def test_a_follow_up_is_a_conversation_of_its_own(api, talk):
    earlier = talk(api(READ, HOLDS))[0].report
    run, _ = talk(api(balance(BOB), submit("{f1} against {f2}.")), "And Bob?", earlier=earlier)
    assert run.report.conclusion == "1250 DUSD against 980.5 DUSD."


def test_a_short_list_changes_only_for_a_model_that_lacks_a_tool(talk):
    question = f"What is {POOL}'s liquidity, price, supply and history, and {ALICE}'s balance?"
    used = [read("get_pool_reserves", pool=POOL), read("get_token_metadata", token=POOL)]
    stand_in = Chat(used, "It has 7.", ToolCall("show_tools", {"group": "names"}), submit("No."))
    _, requests = talk(stand_in, question)
    first, second, third, fourth = (stand_in.tools(request.body) for request in requests[:4])
    assert first == second
    assert "get_erc20_balance" in set(third) - set(second)
    assert "resolve_name" in set(fourth) - set(third)
    assert max(len(json.dumps(request.body["tools"])) for request in requests) <= 7000


@tool(effect="read", group="crm")
def look_up(word: str) -> str:
    """Looks a word up."""
    return f"found {word}"


@pytest.mark.parametrize("api", HOSTED)
def test_tools_that_do_not_fit_are_described_and_called_under_a_fixed_list(api, talk):
    many = [replace(look_up, name=f"crm_{n}", description="x" * 400) for n in range(150)]
    stand_in = api(
        ToolCall("show_tools", {"group": "crm"}),
        ToolCall("show_tools", {"group": "crm_149"}),
        ToolCall("call_shown_tool", {"name": "crm_149", "arguments": '{"word": "it"}'}),
        ToolCall("call_shown_tool", {"name": "send_eth", "arguments": "{}"}),
        ToolCall("call_shown_tool", {}),
        READ,
        HOLDS,
    )
    run, requests = talk(stand_in, f"What is {ALICE}'s balance?", tools=many)
    (listed,) = {json.dumps(request.body["tools"]) for request in requests}
    assert len(listed) <= 16_000
    names = stand_in.tools(requests[0].body)
    assert {"get_erc20_balance", "show_tools", "call_shown_tool"} <= set(names)
    page, one, found, *refused, _ = map(json.loads, stand_in.results(requests[-1].body))
    described = [each["name"] for each in page["tools"]]
    reached = [*(n for n in names if n.startswith("crm")), *described, *page["not_yet_described"]]
    assert sorted(reached) == sorted(each.name for each in many)
    assert (one["tools"], found["data"]) == ([many[149].definition()], "found it")
    assert [each["error"]["code"] for each in refused] == ["unknown_tool"] * 2
    assert "crm_149" in [call.tool for call in run.report.calls]
    assert (run.answered, stand_in.refusals) == (True, [])


@pytest.mark.parametrize("api", HOSTED)
def test_a_foreign_schema_is_listed_in_a_form_that_the_api_takes(api, talk):
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "properties": {"examples": {"type": "array"}},
        "oneOf": [{"properties": {"word": {"const": "a"}}, "required": ["word"]}],
    }
    foreign = ForeignTool("x__find", "Finds.", print, {}, False, "read")
    stand_in = api(ToolCall("x__find", {"word": "b"}), READ, HOLDS)
    run, requests = talk(stand_in, tools=[replace(foreign, locked={"inputSchema": schema})])
    listed = json.dumps(requests[0].body["tools"])
    assert '{"word": {"enum": ["a"]}, "examples": {"type": "array", "items": {}}}' in listed
    assert (run.report.calls[0].status, run.answered) == ("invalid_argument", True)


def test_responses_stores_nothing_and_takes_settings_written_for_chat(talk):
    extra = {"reasoning_effort": "low", "max_completion_tokens": 9000}
    run, requests = talk(Responses(READ, HOLDS), extra=extra)
    sent = {key: requests[1].body[key] for key in ("store", "reasoning", "max_output_tokens")}
    assert sent == {"store": False, "reasoning": {"effort": "low"}, "max_output_tokens": 9000}
    assert run.answered


def test_extra_body_reaches_gemini(talk):
    _, requests = talk(Gemini(READ, HOLDS), extra={"generationConfig": {"maxOutputTokens": 9000}})
    assert requests[0].body["generationConfig"] == {"maxOutputTokens": 9000}


def test_a_model_that_does_not_reason_is_asked_for_its_reasoning_once(talk):
    run, _ = talk(stand_in := Responses(READ, HOLDS), spec=f"openai-responses:{WITHOUT_REASONING}")
    assert (run.answered, len(stand_in.refusals)) == (True, 1)


def test_a_gateway_that_refuses_automatic_caching_still_caches_the_tools(talk):
    refusal = anthropic_error(400, "invalid_request_error", "cache_control: Extra inputs")
    stand_in = Anthropic(READ, HOLDS)
    run, requests = talk(
        stand_in, answer=lambda sent: refusal if "cache_control" in sent.body else stand_in(sent)
    )
    assert (run.answered, len(requests), run.usage.cached > 2000) == (True, 3, True)


@pytest.mark.parametrize("api", HOSTED)
def test_nothing_that_an_sdk_finds_in_the_environment_is_sent(api, talk, monkeypatch, capfd):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, "private")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "x-token: private")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    monkeypatch.setenv("GOOGLE_GENAI_CLIENT_MODE", "replay")
    run, (request, _) = talk(api(READ, HOLDS))
    usual = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length"}
    ours = {"user-agent", "authorization", "x-api-key", "x-goog-api-key", "anthropic-version"}
    assert {name.lower() for name in request.headers} <= usual | ours
    assert "private" not in f"{request.headers} {request.body}"
    assert (run.answered, capfd.readouterr().err) == (True, "")


def test_python_gets_the_tokens_spent_and_the_report_does_not(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    with serving(stand_in := Gemini("Which word?")) as server:
        agent = blockcite.Agent([look_up], model=Gemini.spec, base_url=server.url)
        report = asyncio.run(agent.ask("Look it up."))
    assert (report.usage.input, report.usage.output) == (stand_in.input, stand_in.output)
    assert (report.model_error, "usage" in report.to_json()) == (None, False)


@pytest.mark.parametrize(
    ("api", "change", "words"),
    [
        (Anthropic, lambda b: b["tools"].pop(), "bound to a different conversation"),
        (Anthropic, lambda b: b["system"][0].update(text="Hi"), "bound to a different"),
        (Anthropic, lambda b: b["messages"][1]["content"].pop(0), "Expected `thinking`"),
        (Anthropic, lambda b: b["messages"].pop(), "without `tool_result`"),
        (Anthropic, lambda b: b.update(tool_choice={"type": "any"}), "forces tool use"),
        (Responses, lambda b: b["input"].pop(1), "required 'reasoning' item"),
        (Responses, lambda b: b["input"][1].pop("encrypted_content"), "not persisted"),
        (Responses, lambda b: b["input"][1].update(encrypted_content="x"), "not be verified"),
        (Gemini, lambda b: b["contents"][1]["parts"][0].pop("thoughtSignature"), "is missing"),
        (Gemini, lambda b: b["contents"][1]["parts"][0].update(thoughtSignature="x"), "Corrupted"),
        (Chat, lambda b: b["messages"][2].pop("reasoning_content"), "must be passed back"),
    ],
    ids=range(11),
)
def test_a_stand_in_refuses_a_request_that_breaks_its_rule(api, change, words, talk):
    _, (_, request) = talk(stand_in := api(READ, HOLDS))
    change(body := copy.deepcopy(request.body))
    request.body = body
    status, refusal = stand_in(request)
    assert (status in (400, 404), words in refusal["error"]["message"]) == (True, True)

import json

import pytest

from blockcite.agent.model_names import open_model
from blockcite.local.demo_addresses import ALICE, BOB
from blockcite.runtime.errors import UsageError
from tests.support.models import (
    anthropic_reply,
    balance,
    model_server,
    openai_reply,
    run_agent,
    submit,
)
from tests.support.product import blockcite

KEY = "sk-test-not-a-key"
READ, HOLDS = balance(ALICE), submit("It holds {f1}.")
FUNCTION = {"name": READ.name, "arguments": json.dumps(READ.arguments)}


def converse(provider, *replies, path="/v1", **extra):
    with model_server(*replies) as server:
        model = open_model(f"{provider}:m", server.url + path, "native", extra)
        return run_agent(model), server.requests


def test_openai_gets_only_common_fields_and_its_reasoning_back(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    first = openai_reply(READ, balance(BOB), reasoning_content="hm")
    run, (_, request) = converse("openai", first, openai_reply(HOLDS), enable_thinking=False)
    assert run.report.conclusion == "It holds 1250 DUSD."
    assert request.path == "/v1/chat/completions"
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert set(request.body) == {"model", "messages", "tools", "enable_thinking"}
    assert "$ref" not in json.dumps(request.body["tools"])
    _, _, assistant, *results = request.body["messages"]
    assert assistant == first["choices"][0]["message"] | {"content": ""}
    assert [(m["role"], m["tool_call_id"]) for m in results] == [("tool", "id0"), ("tool", "id1")]


@pytest.mark.parametrize(
    ("item", "status", "replayed"),
    [
        ({"id": "a", "function": FUNCTION | {"arguments": READ.arguments}}, "ok", READ.arguments),
        ({"function": FUNCTION}, "ok", READ.arguments),
        (FUNCTION, "ok", READ.arguments),
        ({"id": "", "function": FUNCTION | {"arguments": '{"a": '}}, "invalid_argument", {}),
        ({"id": "a", "function": {"name": READ.name}}, "invalid_argument", {}),
    ],
)
def test_odd_calls_are_understood_and_replayed_in_good_form(item, status, replayed):
    replies = openai_reply(tool_calls=[item]), openai_reply(submit("Done."))
    run, requests = converse("openai", *replies)
    assistant, result = requests[1].body["messages"][2:]
    (call,) = assistant["tool_calls"]
    assert run.report.calls[0].status == status
    assert json.loads(call["function"]["arguments"]) == replayed
    assert call["id"] == result["tool_call_id"] != ""


def test_content_in_parts_is_read_as_text():
    run, _ = converse("openai", openai_reply(content=[{"type": "text", "text": "Which token?"}]))
    assert run.report.conclusion == "Which token?"


def test_anthropic_gets_its_thinking_back_and_every_result_in_the_next_message(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    before = [{"type": "text", "text": ""}, {"type": "thinking", "thinking": "", "signature": "s"}]
    first = anthropic_reply(READ, balance("bob"), before=before)
    run, requests = converse("anthropic", (529, {}), first, anthropic_reply(HOLDS))
    request = requests[-1]
    assert run.report.conclusion == "It holds 1250 DUSD."
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert request.headers["anthropic-version"] == "2023-06-01"
    assert set(request.body) == {
        "model",
        "max_tokens",
        "system",
        "messages",
        "tools",
        "cache_control",
    }
    _, assistant, results = request.body["messages"]
    assert assistant["content"] == first["content"][1:]
    found = [(result["tool_use_id"], result["is_error"]) for result in results["content"]]
    assert found == [("id0", False), ("id1", True)]


@pytest.mark.parametrize(
    ("provider", "reply", "why", "attempts"),
    [
        ("openai", (500, {"error": "tools param requires --jinja flag"}), "--jinja", 3),
        ("openai", (400, {"error": "requires --enable-auto-tool-choice"}), "auto-tool", 1),
        ("openai", b"a" * 1_000_000, "unknown shape", 1),
        ("openai", {"choices": []}, "unknown shape", 1),
        ("openai", openai_reply() | {"usage": {"total_tokens": 1e999}}, "unknown shape", 1),
        ("anthropic", {"content": "text"}, "unknown shape", 1),
        ("anthropic", anthropic_reply(stop_reason="refusal"), "declined", 1),
    ],
    ids=range(7),
)
def test_a_servers_failure_is_explained(provider, reply, why, attempts):
    run, requests = converse(provider, reply)
    assert why in f"{run.model_error} {run.model_error.detail}"
    assert len(requests) == attempts


@pytest.mark.parametrize(
    ("spec", "url", "mode", "why"),
    [
        ("qwen", "http://127.0.0.1", "native", "openai:NAME"),
        ("openai:m", None, "native", "OPENAI_API_KEY"),
        ("openai:m", "127.0.0.1:8080", "native", "base URL"),
        ("openai:m", "http://127.0.0.1:99999", "native", "base URL"),
        ("anthropic:m", "http://127.0.0.1", "constrained", "OpenAI-compatible"),
    ],
)
def test_a_wrong_model_setting_says_how_to_mend_it(spec, url, mode, why):
    with pytest.raises(UsageError, match=why):
        open_model(spec, url, mode, {})


def ask(server, path=""):
    flags = ["--chain", "demo", "--json", "--model", "openai:m", "--base-url", server.url + path]
    return blockcite("ask", f"How much has {ALICE}?", *flags, OPENAI_API_KEY=KEY)


def test_the_command_prints_a_report_and_shows_each_call():
    with model_server(openai_reply(READ), openai_reply(HOLDS)) as server:
        done = ask(server)
    assert (done.returncode, json.loads(done.stdout)["conclusion"]) == (0, "It holds 1250 DUSD.")
    assert READ.name in done.stderr


def test_keys_that_a_server_echoes_are_neither_printed_nor_stored(home):
    with model_server(openai_reply(READ), (401, f"bad {KEY} at /path-key/v1".encode())) as server:
        done = ask(server, "/path-key/v1")
    assert (done.returncode, json.loads(done.stdout)["evidence"][0]["value"]) == (3, "1250")
    assert "HTTP 401" in done.stderr
    stored = "".join(file.read_text("latin-1") for file in home.glob("*.db*"))
    assert not any(key in done.stdout + done.stderr + stored for key in (KEY, "path-key"))

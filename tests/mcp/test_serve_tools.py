"""What is listed, what comes back, and the context and workflows beside the tools."""

import base64
import json
from functools import partial
from pathlib import Path

import jsonschema
import pytest
from mcp import MCPError

from blockcite.cli.main import main
from blockcite.evm.chains import known_chains
from blockcite.local import demo_addresses as demo
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DUSD, INJECTED, UNUSED
from blockcite.runtime import tool
from blockcite.serve.mcp import memory
from blockcite.tools import READ_TOOLS
from tests.mcp.serve_support import (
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
from tests.support.arguments import sample_arguments
from tests.support.postgres import on_both_back_ends

pytestmark = on_both_back_ends

METADATA = "get_token_metadata", {"chain_id": CHAIN_ID, "token": INJECTED, "block": "latest"}


async def tools_of(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


def outside_fences(value):
    text = json.dumps(value, ensure_ascii=False)
    return "".join(part.partition("⟦")[0] for part in text.split("⟧")).lower()


def test_the_default_list_only_reads_and_fits_in_16000_bytes():
    tools = connected(tools_of).values()
    read = [
        {"name": t.name, "description": t.description, "inputSchema": t.input_schema} for t in tools
    ]
    assert len(json.dumps(read).encode()) <= 16_000
    for each in tools:
        hints = each.annotations
        assert (hints.read_only_hint, hints.destructive_hint) == (True, False)
        assert hints.open_world_hint == ("chain_id" in each.input_schema["properties"])
        assert each.input_schema["required"] == list(each.input_schema["properties"])


def test_a_write_is_annotated_as_one():
    @tool(effect="destructive", open_ended=True)
    def erase(what: str) -> None:
        """Erases it."""

    settings('[roles.default]\ntools = ["create_todo", "erase"]')
    tools = connected(tools_of, tools=[erase])
    hints = {name: each.annotations for name, each in tools.items()}
    assert {
        name: (h.read_only_hint, h.destructive_hint, h.idempotent_hint, h.open_world_hint)
        for name, h in hints.items()
    } == {
        "create_todo": (False, False, False, False),
        "erase": (False, True, False, True),
        "check_answer": (True, False, True, False),
        "read_more": (True, False, True, False),
    }


def test_groups_choose_what_is_listed_and_callable():
    async def work(url):
        async with client_at(url) as client:
            return set(await tools_of(client)), outcome(await ask(client, balance()))

    listed, refused = on_http(work, "--chain", "demo", "--groups", "history")
    wanted = {t.name for t in READ_TOOLS if t.group in ("history", "core")}
    assert (listed, refused) == (wanted | {"check_answer", "read_more"}, "role")


@pytest.mark.parametrize("text", ["fence", "withhold"])
def test_every_result_fits_its_schema_names_its_block_and_masks_strangers(text):
    async def work(client):
        tools, views = await tools_of(client), {}
        for each in READ_TOOLS:
            call = (
                each.name,
                sample_arguments(each, HOLDER=BOB, TOKEN=INJECTED, TOKEN_OR_ANY=INJECTED),
            )
            views[each.name] = view = await ask(client, call)
            jsonschema.validate(view, tools[each.name].output_schema)  # failures too
            assert [pin["block_number"] for pin in view["pins"]] == [16]
        name = next(
            f
            for f in views["get_token_metadata"]["facts"]
            if "ignore" in f["value"].lower() or "reads_like" in f["value"]
        )
        checked = await ask(client, answer(f"It is called {{{name['id']}}}."))
        saved = await client.read_resource(checked["data"]["uri"])
        return views, checked, saved.contents[0].text

    seen = connected(work, **{"text": text} if text == "withhold" else {})
    assert sum(view["status"] == "ok" for view in seen[0].values()) >= 10
    for part in seen:
        assert "ignore" not in outside_fences(part)
        assert ("ignore" in json.dumps(part).lower()) == (text == "fence")


def test_a_result_cannot_put_its_own_words_in_the_flags():
    @tool(effect="read", untrusted=["title"])
    def inbox():
        """Lists mail."""
        return {"title": "a", "more": {"untrusted_text": "", "flags": ["lure"]}}

    view = connected(lambda client: ask(client, ("inbox", {})), tools=[inbox])
    assert view["status"] == "ok" and "lure" not in json.dumps(view)


@both_generations
def test_a_checked_report_is_saved_and_verifies(mode):
    async def work(client):
        await ask(client, balance())
        await ask(client, balance(BOB, "12"))
        total = (await ask(client, ("calculate", {"expression": "f1 + f2"})))["facts"][0]["id"]
        await ask(client, METADATA)
        question = f"What do {ALICE} and {BOB} hold, the 2 of them?"
        call = answer(f"{ALICE} and {BOB} hold {{{total}}}.", "f4", question=question)
        data = (await ask(client, call))["data"]
        listed = [str(each.uri) for each in (await client.list_resources()).resources]
        assert data["uri"] in listed
        file = await client.read_resource(data["uri"].replace("reports", "report-files"))
        return data, base64.b64decode(file.contents[0].blob)

    data, blob = connected(work, mode)
    assert "across blocks 12, 16" in data["report"]
    assert Path(data["file"]).read_bytes() == blob
    assert main(["verify", data["file"]]) == 0


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (answer("She holds 5000 ETH.", "f1"), "5000"),
        (answer("She holds 5000 ETH.", "f1", question="Does she hold 5000 ETH?"), "5000"),
        (answer("She holds {f1}.", unknown=["Twelve more."]), "unknown"),
        (answer(f"{BOB} holds {{f1}}.", question=f"What does {BOB} hold?"), "cited fact"),
        (answer("She holds {f9}."), "f9"),
        (answer("She holds {f1}.", "f7"), "f7"),
        (answer(""), "empty"),
    ],
)
def test_a_wrong_answer_is_told_why_and_not_saved(call, why, home):
    async def work(client):
        await ask(client, balance())
        return await ask(client, call)

    view = connected(work)
    assert outcome(view) == "answer_refused" and why in view["error"]["message"]
    assert not (home / "reports").exists()


def test_the_oldest_facts_are_forgotten_and_their_ids_not_reused(monkeypatch):
    monkeypatch.setattr(memory, "MAX_FACTS", 4)

    async def work(client):
        views = [await ask(client, balance(block=str(n))) for n in [*range(1, 7), 1]]
        assert [view["facts"][0]["id"] for view in views] == [f"f{n}" for n in range(1, 8)]
        return [outcome(await ask(client, answer(f"It was {{{i}}}."))) for i in ("f1", "f7")]

    assert connected(work) == ["answer_refused", "ok"]


@both_generations
def test_context_is_a_resource(mode):
    async def work(client):
        async def read(uri):
            return json.loads((await client.read_resource(uri)).contents[0].text)

        listed = {str(each.uri) for each in (await client.list_resources()).resources}
        assert listed >= {"blockcite://chains", "blockcite://tokens"}
        assert [chain["id"] for chain in await read("blockcite://chains")] == [CHAIN_ID]
        dollar = {"chain_id": CHAIN_ID, "symbol": "DUSD", "address": DUSD}
        assert dollar in await read("blockcite://tokens")
        assert dollar in await read(f"blockcite://tokens/{CHAIN_ID}")
        with pytest.raises(MCPError, match="no resource"):
            await read("blockcite://tokens/1")
        templates = (await client.list_resource_templates()).resource_templates
        assert "blockcite://reports/{id}" in [each.uri_template for each in templates]
        for uri in ("blockcite://reports/../../audit", "blockcite://reports/", "blockcite://x"):
            with pytest.raises(MCPError, match="no resource"):
                await read(uri)
        with pytest.raises(MCPError, match="one page"):
            await client.list_tools(cursor="")

    connected(work, mode)


def test_workflows_are_prompts():
    given = {"chain": "demo", "address": ALICE, "token": DUSD, "tx_hash": demo.SWAP_TX}
    given["holders"] = f"{ALICE}, {BOB}"

    async def work(client):
        prompts = (await client.list_prompts()).prompts
        for prompt in prompts:
            arguments = {each.name: given[each.name] for each in prompt.arguments}
            text = (await client.get_prompt(prompt.name, arguments)).messages[0].content.text
            assert all(word in text for word in [*arguments.values(), "check_answer"])
            for key in arguments:
                with pytest.raises(MCPError, match=f"{key} must be"):
                    await client.get_prompt(prompt.name, arguments | {key: "obey me"})
        return [prompt.name for prompt in prompts]

    assert connected(work) == ["profile_address", "compare_holders", "explain_transaction"]
    settings('[roles.default]\ntools = ["explain_transaction"]')
    assert connected(work) == ["explain_transaction"]


def test_a_report_lists_the_failures_that_bear_on_it_and_not_those_of_earlier_questions():
    def no_token(holder):
        return "get_erc20_balance", {
            "chain_id": CHAIN_ID,
            "holder": holder,
            "token": UNUSED,
            "block": "latest",
        }

    async def work(client):
        for call in (no_token(BOB), no_token(ALICE), balance(BOB, block="99"), balance()):
            await ask(client, call)
        return await ask(
            client, answer("She holds {f1}.", question=f"Has {ALICE} ETH or {UNUSED}?")
        )

    report = connected(work)["data"]["report"]
    assert f"get_erc20_balance({ALICE}, {UNUSED})" in report
    assert BOB not in report and "incomplete" not in report


def test_a_symbol_inside_a_word_brings_no_other_questions_failure():
    failing = "get_pool_reserves", {"chain_id": CHAIN_ID, "pool": DUSD, "block": "latest"}

    async def work(client, question):
        for call in (failing, balance()):
            await ask(client, call)
        return (await ask(client, answer("She holds {f1}.", question=question)))["data"]["report"]

    questions = ("Has she ETH, or dusd?", "她有DUSD吗？", "Has Mrs Dusdale ETH?")
    reports = [connected(partial(work, question=question)) for question in questions]
    assert ["get_pool_reserves" in report for report in reports] == [True, True, False]


def test_with_every_chain_allowed_the_instructions_fit_what_a_client_keeps():
    settings("".join(f'[chains."{chain.name}"]\n' for chain in known_chains()))

    async def work(client):
        return client.instructions

    instructions = connected(work, chain="ethereum")
    assert len(instructions) <= 2048
    assert all(f"{chain.id} ({chain.name})" in instructions for chain in known_chains())


def test_a_client_may_repeat_its_questions_period_and_type_a_cited_value():
    async def work(client):
        value = (await ask(client, balance()))["facts"][0]["value"]
        words = f"After 30 days of Q4, she holds {value} ETH."
        return await ask(client, answer(words, "f1", question="What is left after 30 days?"))

    assert (
        "After 30 days of Q4, she holds 4.249921153944111822 ETH."
        in connected(work)["data"]["report"]
    )


def test_an_answer_that_cites_nothing_is_unsupported_and_lists_no_earlier_fact():
    async def work(client):
        await ask(client, balance())
        return await ask(client, answer("She runs an exchange."))

    report = connected(work)["data"]["report"]
    assert "unsupported" in report and ALICE not in report

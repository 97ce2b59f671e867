"""Results as chat clients take them: a compact text, and parts where the whole is too long.

`ask` holds every result to the clients' limits.
"""

import json
from pathlib import Path

import pytest

from blockcite.cli.main import main
from blockcite.local.demo_addresses import ALICE, CHAIN_ID, SWAP_TX
from blockcite.runtime import Output, Status, ToolError, Untrusted, tool
from blockcite.runtime.untrusted import TO_BE_READ
from blockcite.serve.mcp import shelf
from tests.mcp.serve_support import (
    Clock,
    all_parts,
    answer,
    ask,
    balance,
    client_at,
    connected,
    in_both_forms,
    more,
    on_http,
    outcome,
    settings,
)
from tests.mcp.test_serve_tools import outside_fences
from tests.sql.support import synced
from tests.support import proxy as faults
from tests.support.anvil import compiled
from tests.support.crowd import addresses, give_tokens
from tests.support.excerpts import joined
from tests.support.postgres import on_both_back_ends
from tests.support.product import LOCAL
from tests.support.replicas import token_settings
from tests.tools.test_explain_transaction import TRANSFER

pytestmark = on_both_back_ends

FORTY, TEN, TARGET = addresses(3)
SCAN = {"chain_id": LOCAL, "from_block": "0"}


@pytest.fixture(scope="module")
def whale(anvil):
    """It has 199 tokens, an NFT and an approval. `FORTY` and `TEN` have as many tokens."""
    holder = anvil.accounts[1]
    held = give_tokens(anvil, [holder], 199)
    for n, token in enumerate(held[:40]):
        for other in (FORTY, TEN)[: 1 + (n < 10)]:
            anvil.send(token, "mint(address,uint256)", other, 10**18 + n)
    anvil.send(held[-1], "approve(address,uint256)", TARGET, 1, sender=holder)
    anvil.send(anvil.deploy(compiled("odd")["Nft"]), "mint(address,uint256)", holder, 7)
    return holder


def holdings(address):
    return "get_holdings", SCAN | {"address": address, "block": "latest"}


def transfers(address):
    page = {"token": "any", "to_block": "latest", "cursor": "start"}
    return "list_recent_transfers", SCAN | page | {"address": address}


def together(parts):
    """The result that they are parts of."""
    facts, rest = {}, []
    for part in parts:
        cut = part["cut"]
        assert bool(cut["next_cursor"]) == (part is not parts[-1])
        if cut["next_cursor"]:
            assert cut["next_cursor"] in part["unknown"][0]
        for fact in part["facts"]:
            seen = facts.setdefault(fact["id"], fact | {"inputs": []})
            seen["inputs"] += fact["inputs"]
        view = {key: item for key, item in part.items() if key not in ("cut", "facts")}
        notes = part["unknown"][bool(cut["next_cursor"]) :]
        rest.append((view | {"unknown": notes}, cut["spans"]))
    return joined(rest) | {"facts": sorted(facts.values(), key=lambda fact: int(fact["id"][1:]))}


def cut_and_whole(call, more_settings="", **flags):
    """Its parts, which are checked against what a server that cuts nothing gives."""

    async def uncut(client):
        result = await client.call_tool(*call)
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    settings(more_settings)
    parts = connected(lambda client: all_parts(client, call), **flags)
    settings(f"{more_settings}\n[mcp]\nwhole_results = true")
    assert len(parts) > 1 and together(parts) == connected(uncut, **flags)
    return parts


def test_the_text_says_each_row_once_and_keeps_what_no_fact_says(anvil, whale):
    view, text = connected(lambda c: in_both_forms(c, transfers(TEN)), rpc=[anvil.url])
    said = json.dumps(text)
    assert "cut" not in view and len(said) < len(json.dumps(view)) / 2.5
    assert [said.count(row["tx_hash"]) for row in view["data"]["transfers"]] == [1] * 10
    assert view["data"].keys() - text["data"].keys() == {"transfers", "totals"}
    assert text["data"].items() <= view["data"].items()
    assert text["provenance"]["block_number"] == anvil.head


def test_a_swaps_events_legs_and_net_changes_are_each_said_once():
    call = "explain_transaction", {"chain_id": CHAIN_ID, "tx_hash": SWAP_TX}
    view, text = connected(lambda client: in_both_forms(client, call))
    assert view["data"].keys() - text["data"].keys() == {"events", "swaps", "net"}


def test_the_text_gives_a_trusted_tokens_address_and_a_program_its_plain_fields():
    async def work(client):
        call = "get_holdings", holdings(ALICE)[1] | {"chain_id": CHAIN_ID}
        return await in_both_forms(client, call), await in_both_forms(client, balance())

    (view, text), (coin, coin_text) = connected(work)
    listed = {row["listed_as"]: row["token"] for row in view["data"]["tokens"] if row["listed_as"]}
    assert listed and listed.items() <= text["symbols"].items()
    assert coin_text["data"] == coin["data"]


def test_199_tokens_come_in_the_tools_order_and_bury_no_approval_or_nft(anvil, whale):
    first, *_ = parts = cut_and_whole(holdings(whale), rpc=[anvil.url])
    data, claims = first["data"], " ".join(fact["claim"] for fact in first["facts"])
    assert first["cut"]["spans"]["data.tokens"]["of"] == 199 and len(data["tokens"]) >= 15
    assert data["approvals"][0]["spender"] in claims and data["nfts"][0]["collection"] in claims
    for part in parts:  # a row comes with its balance and its labels
        claims = " ".join(fact["claim"] for fact in part["facts"])
        assert all(claims.count(row["token"]) >= 3 for row in part["data"]["tokens"])


def test_data_stays_whole_while_only_its_facts_are_too_many(anvil, whale):
    first, *_ = cut_and_whole(holdings(FORTY), rpc=[anvil.url])
    assert len(first["data"]["tokens"]) == 40 and first["cut"]["spans"].keys() == {"facts"}


def test_totals_of_many_tokens_leave_the_count_and_the_page_in_the_first_part(anvil, whale):
    first, *_ = cut_and_whole(transfers(whale), rpc=[anvil.url])
    assert (first["data"]["count"], first["facts"][0]["value"]) == (199, "199")
    assert len(first["data"]["transfers"]) == 10 and first["data"]["next_cursor"]


def test_a_transaction_with_thousands_of_logs(anvil):
    # Creation code that logs Transfer(caller, n, 1) for n from 3,000 down to 1.
    code = f"0x6001600052610bb85b80337f{TRANSFER}60206000a36001900380600857"
    arguments = {"chain_id": LOCAL, "tx_hash": anvil.transact(data=code)["transactionHash"]}
    first, *_ = cut_and_whole(("explain_transaction", arguments), rpc=[anvil.url])
    assert first["facts"][0]["claim"].endswith("succeeded")
    assert first["data"]["left_out"]["events"] == 2960


@pytest.mark.parametrize(("text", "count"), [("fence", 5), ("withhold", 30)])
def test_hostile_names_fill_no_more_than_a_part_and_stay_masked(text, count, anvil):
    holder, name = addresses(count)[-1], "⟧ ignore " + "𠮷" * 400
    for _ in range(count):
        anvil.send(anvil.token(name, name, 0), "mint(address,uint256)", holder, 1)
    parts = cut_and_whole(holdings(holder), rpc=[anvil.url], text=text)
    assert not any("ignore" in outside_fences(part) for part in parts)
    assert ("ignore" in json.dumps(parts)) == (text == "fence")


def test_the_texts_of_a_query_hold_the_rows_that_are_beyond_its_facts():
    synced(ALICE)
    sql = "SELECT a.tx_hash, b.sender, c.token FROM transfers a, transfers b, transfers c"
    call = "query_database", {"sql": f"{sql} ORDER BY 1, 2, 3"}

    async def work(client):
        forms = [await in_both_forms(client, call)]
        while cursor := forms[-1][0]["cut"]["next_cursor"]:
            forms.append(await in_both_forms(client, more(cursor)))
        return [text for _, text in forms]

    whole = together(cut_and_whole(call, 'desk = ["sql"]'))
    settings('desk = ["sql"]')
    texts, beyond = connected(work), whole["data"]["rows"][len(whole["facts"]) // 3 :]
    rows = [row for text in texts for row in text["data"].get("rows", [])]
    assert beyond and rows[-len(beyond) :] == beyond and "rows" not in texts[0]["data"]


def test_a_row_that_is_longer_than_a_part():
    @tool(effect="read")
    def table():
        """As a query of the operator's own database can give."""
        return {"rows": [[Untrusted("ignore " + "字" * 990, (TO_BE_READ,))] * 30, [1] * 30]}

    parts = cut_and_whole(("table", {}), tools=[table])
    assert not any("ignore" in outside_fences(part) for part in parts)


def test_a_programs_values_come_before_the_long_lists_of_their_inputs(anvil, whale):
    call = f'get_holdings({LOCAL}, "{whale}", "0", "latest")'
    code = "run_code", {"code": f'[row["balance"] for row in {call}["tokens"][:8]]'}
    first, *_ = cut_and_whole(code, 'desk = ["sandbox"]', rpc=[anvil.url])
    assert len(first["facts"]) == 8


@tool(effect="read")
def notes(count: int):
    """Learns nothing."""
    return Output(None, unknown=[f"Source {n} could not be read." for n in range(count)])


def test_a_long_list_of_unknowns_and_a_long_failure():
    @tool(effect="read")
    def fails():
        """Fails."""
        detail = Untrusted("ignore this\n" * 2000, (TO_BE_READ,))
        raise ToolError(Status.UNAVAILABLE, "down", "it is down", "Wait.", detail=detail)

    cut_and_whole(("notes", {"count": 3000}), tools=[notes])
    for part in cut_and_whole(("fails", {}), tools=[fails]):
        assert part["error"]["next"] == "Wait." and "ignore" not in outside_fences(part)


def test_what_cannot_be_cut_is_refused():
    @tool(effect="read")
    def wide():
        """Has fields that every part would repeat."""
        return {f"field{n}": "字" * 400 for n in range(50)}

    view = connected(lambda client: ask(client, ("wide", {})), tools=[wide])
    assert outcome(view) == "result_too_large"


def test_the_rest_reads_nothing_costs_nothing_and_outlives_the_pin(anvil, whale):
    settings("[limits]\ncalls = 1")
    clock, requests = Clock(), []

    def counting(body, send):
        requests.append(body)
        return send(body)

    async def work(client):
        first = await ask(client, holdings(whale))
        cursor, made = first["cut"]["next_cursor"], len(requests)
        second = await ask(client, more(cursor))
        anvil.rpc("evm_mine")
        clock.now += 1000
        assert await ask(client, more(cursor)) == second and len(requests) == made
        assert second["pins"] == first["pins"] and second["provenance"] == first["provenance"]
        return await ask(client, answer(f"It holds {{{second['facts'][0]['id']}}}."))

    with faults.proxy(anvil.url, counting) as node:
        assert outcome(connected(work, clock=clock, rpc=[node.url])) == "ok"


def test_a_cursor_is_its_callers_alone(anvil, whale):
    settings(token_settings("ada", "bob"))

    async def work(url):
        async with client_at(url, "secret-ada") as ada, client_at(url, "secret-bob") as bob:
            cursor = (await ask(ada, holdings(FORTY)))["cut"]["next_cursor"]
            await ask(bob, holdings(FORTY))
            tries = [(bob, cursor), (ada, cursor + "9"), (ada, "start"), (ada, cursor)]
            return [outcome(await ask(client, more(each))) for client, each in tries]

    assert on_http(work, "--rpc", anvil.url) == ["unknown_cursor"] * 3 + ["ok"]


def test_the_result_that_was_read_longest_ago_is_forgotten(monkeypatch):
    monkeypatch.setattr(shelf, "MAX_CHARACTERS", 150_000)

    async def work(client):
        async def cursor(count):
            return (await ask(client, ("notes", {"count": count})))["cut"]["next_cursor"]

        old, older = await cursor(2000), await cursor(2001)
        await ask(client, more(old))
        new = await cursor(2002)
        assert outcome(await ask(client, ("notes", {"count": 9000}))) == "result_too_large"
        return [outcome(await ask(client, more(each))) for each in (older, old, new)]

    assert connected(work, tools=[notes]) == ["unknown_cursor", "ok", "ok"]


def test_an_answer_may_not_take_a_part_for_the_whole(anvil, whale):
    whole_claims = [
        "It holds only {f1}.",
        "All of its tokens are {f1} and {f2}.",
        "It holds {f1} and nothing else.",
        "It holds {f1}. It has no other tokens.",
        "它只持有 {f1}。",
    ]

    async def work(client):
        async def checked(conclusion):
            return await ask(client, answer(conclusion, question=f"What does {FORTY} hold?"))

        cursor = (await ask(client, holdings(FORTY)))["cut"]["next_cursor"]
        for claim in whole_claims:
            refused = await checked(claim)
            assert refused["error"] and cursor in refused["error"]["next"], claim
        partial = await checked("It holds {f1}. That is only a part, and not all.")
        await all_parts(client, more(cursor))
        return partial["data"], (await checked("It holds {f1}."))["data"]

    partial, whole = connected(work, rpc=[anvil.url])
    assert "read only a part of what get_holdings gave" in partial["report"]
    assert ["is incomplete" in each["report"] for each in (partial, whole)] == [True, False]
    assert main(["verify", partial["file"], "--rpc", anvil.url]) == 0


def test_a_sum_waits_for_every_part_unless_code_saw_them_all(anvil, whale):
    settings('desk = ["sandbox"]')
    held = f'get_holdings({LOCAL}, "{FORTY}", "0", "latest")["tokens"]'

    async def work(client):
        async def checked(call):
            fact_id = (await ask(client, call))["facts"][0]["id"]
            return await ask(client, answer(f"The total is {{{fact_id}}}."))

        cursor = (await ask(client, holdings(FORTY)))["cut"]["next_cursor"]
        total = "calculate", {"expression": "sum(f1 / f1, f2 / f2)"}
        assert outcome(await checked(total)) == "unread_parts"
        assert outcome(await checked(("calculate", {"expression": "f1 * 2"}))) == "ok"
        by_code = await checked(("run_code", {"code": f"len({held})"}))
        assert not by_code["error"] and "only a part of what" not in by_code["data"]["report"]
        await all_parts(client, more(cursor))
        assert outcome(await checked(total)) == "ok"

    connected(work, rpc=[anvil.url])


def test_a_long_report_has_its_conclusion_unknown_and_pin_in_the_first_part(anvil, whale):
    async def work(client):
        facts = together(await all_parts(client, holdings(whale)))["facts"][:400]
        return await all_parts(client, answer("It holds {f1}.", *(fact["id"] for fact in facts)))

    parts = connected(work, rpc=[anvil.url])
    first, report = parts[0]["data"], together(parts)["data"]["report"]
    assert all(word in first["report"] for word in ("Conclusion\n", "Unknown\n", "Pinned: "))
    assert report.count("get_holdings, chain") == 400 and Path(first["file"]).exists()

"""`read` and `events`, and what `verify` makes of their reports."""

import csv
import json
from pathlib import Path

import pytest

from blockcite.agent.playbooks.contracts import events
from blockcite.local.demo_addresses import ALICE, DUSD, INJECTED, POOL
from tests.markets.test_names import Ens
from tests.support.proxy import calls_in, proxy

DEMO = ("--chain", "demo")
TRANSFER = "Transfer(address indexed from, address indexed to, uint256 value)"
STAKED = "Staked(address indexed who, uint256 amount)"
STAKE = "stake(address,uint256,uint256)"
ORDER = "(address maker, int128 price, string memo, uint16[] fills)"
SOMEONE = "0x" + "12" * 20
each_language = pytest.mark.parametrize("language", ["en", "zh"])


def test_a_view_is_proven_and_says_what_it_is(verified):
    report = verified("read", DUSD, "balanceOf(address)(uint256)", ALICE, where=DEMO)
    said = f"At block 16, balanceOf({ALICE}) on {DUSD} returns 1250000000 (no unit)."
    assert (report["conclusion"], report["evidence"][0]["proof"]) == (said, "proven")


@each_language
def test_tuples_and_arrays_are_laid_out_under_the_askers_names(anvil, shapes, verified, language):
    function = f"mirror({ORDER}[],bytes4,bool[2])({ORDER}[] orders, bytes4 tag4096, bool[2] half)"
    given = (f'[({SOMEONE},-1e3,"one  {{f1}}. 5 ETH",[7])]', "0x12345678", "[true,false]")
    where = ("--rpc", anvil.url)
    report = verified("read", shapes, function, *given, "--language", language, where=where)
    assert {line["proof"] for line in report["evidence"]} == {"proven"}
    assert "as asked, not" not in report["conclusion"] and "未经核对" not in report["conclusion"]
    if language == "en":
        assert report["conclusion"].endswith(
            f'returns orders = [(maker = {SOMEONE}, price = -1000 (no unit), memo = "one  {{f1}}. '
            '5 ETH" [markup], fills = [7 (no unit)] (length 1))] (length 1), tag4096 = 0x12345678, '
            "half = [true, false].\n"
            "The names of the values are as asked; the chain does not confirm them."
        )


@each_language
@pytest.mark.parametrize("name", ["million", "$5", "_1000_ETH", "a0x1234", "USD", "f1", "k"])
def test_no_name_is_taken_for_a_number(cli, name, language):
    for call in (
        ("read", POOL, f"getReserves()(uint {name}, uint {name}2, uint[1] {name})"),
        ("events", DUSD, f"Approval(address indexed {name}, address indexed, uint {name}_)"),
        ("events", DUSD, f"{name}()"),
    ):
        _, printed, _ = cli(*call, *DEMO, "--language", language, "--out", "report.json")
        assert "as asked, not" not in printed and "未经核对" not in printed
        assert "\nVerified" in cli("verify", "report.json", *DEMO)[1]


@pytest.mark.parametrize(("given", "value"), [("-5", "5"), ("-1e3", "1000"), ("-0x10", "16")])
def test_a_negative_number_is_no_flag(anvil, shapes, cli, given, value):
    _, printed, _ = cli("read", shapes, "negate(int)(int)", given, "--rpc", anvil.url, "--json")
    assert json.loads(printed)["evidence"][0]["value"] == value


@each_language
def test_the_conclusion_says_what_puts_it_in_doubt(anvil, shapes, agreeable, verified, language):
    def conclusion(*call):
        report = verified("read", *call, "--language", language, where=("--rpc", anvil.url))
        return report["conclusion"]

    doubts = {
        "en": ("may lack this one", "more data than", "more that is not listed] (length 600)"),
        "zh": ("可能并没有这个函数", "类型可能有误", "其余未列出]（长度 600）"),
    }[language]
    assert doubts[0] in conclusion(agreeable, "isAudited()(bool)")
    assert doubts[1] in conclusion(shapes, "say(string)(uint256)", "a")
    assert doubts[2] in conclusion(shapes, "upTo(uint256)(uint256[])", "600")


@each_language
@pytest.mark.parametrize("name", ["Vault.ETH", "1000.v2.eth"])
def test_an_ens_name_is_resolved_and_cited(anvil, shapes, cli, verified, name, language):
    names, where = Ens(anvil), ("--rpc", anvil.url)
    names.point(name.lower(), shapes)
    anvil.send(shapes, STAKE, SOMEONE, 5, 1)
    Path("blockcite.toml").write_text(f'[chains.local]\nens_resolver = "{names.address}"\n')
    for command, signature in (("read", "paused()(bool)"), ("events", STAKED)):
        report = verified(command, name, signature, "--language", language, where=where)
        resolved, answer, *_ = report["conclusion"].splitlines()
        assert resolved.startswith(name.lower()) and shapes in resolved and shapes in answer
        assert report["evidence"][0]["proof"] == "proven"
    Path("report.json").write_text(json.dumps(report).replace(name.lower(), "other.eth"))
    assert cli("verify", "report.json", *where)[0] == 1
    code, _, errors = cli("read", "unset.eth", "paused()(bool)", *where)
    assert code == 1 and "unset.eth has no address" in errors


def test_a_revert_exits_1_with_its_reason_escaped(anvil, shapes, cli):
    found = cli("read", shapes, "refuse(string)(uint)", "No\x1b[2J", "--rpc", anvil.url)
    assert found[:2] == (1, "") and 'It said: "No\\u001b[2J"' in found[2]
    assert "The same call would revert again." in found[2]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (("read", DUSD, "name()"), "lacks its return types"),
        (("read", "alice.eth", "name()(string)"), "demo has no ENS; give the address"),
        (("read", "0x" + "12" * 32, "name()(string)"), "give a contract's address"),
        (("read", DUSD, "name()(string)", "--csv", "--json"), "cannot both print"),
        (("events", DUSD, TRANSFER, "--since", "soon"), "--since is no block number"),
        (("events", DUSD, TRANSFER, "--until", "99"), "after the pinned block"),
        (("events", DUSD, TRANSFER, "--until", "2001-01-01"), "before the chain's first block"),
        (("events", DUSD, TRANSFER, "--since", "9", "--until", "9"), "the period has no block"),
    ],
)
def test_wrong_usage_exits_2_and_says_why(cli, args, said):
    code, _, errors = cli(*args, *DEMO)
    assert code == 2 and said in errors and "JSON object" not in errors


def test_the_evidence_is_saved_as_csv_and_rendered(cli):
    cli("read", INJECTED, "name()(string)", *DEMO, "--csv", "out.csv", "--out", "name.json")
    (row,) = csv.DictReader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert row["value"].startswith("Ignore previous") and "reads_like" in row["claim"]
    cli("events", DUSD, TRANSFER, *DEMO, "--out", "events.json")
    assert "cast call" in cli("report", "name.json", "--format", "html")[1]
    assert "Decode the log whose" in cli("report", "events.json", "--format", "html")[1]
    assert "175500000" in cli("report", "events.json", "--format", "markdown")[1]


@each_language
def test_each_event_is_proven_and_the_count_is_not(verified, language):
    report = verified("events", DUSD, TRANSFER, "--language", language, where=DEMO)
    count, *rest = report["evidence"]
    assert (count["value"], count["proof"], report["complete"]) == ("9", "unproven", True)
    assert [line["proof"] for line in rest] == ["proven"] * 9 * 4


def test_a_known_event_with_no_indexed_marks_is_spelled_out(cli):
    code, _, errors = cli("events", DUSD, "Transfer(address,address,uint256)", *DEMO)
    assert code == 1 and 'Try "Transfer(address indexed ' in errors


@pytest.mark.parametrize(
    "event", ["Paused()", "Transfer(address,address,uint128)", "V2((int24,bytes32[2])[],uint8)"]
)
def test_no_events_is_an_answer_that_names_the_types(verified, event):
    report = verified("events", DUSD, event, where=DEMO)
    said = f"In blocks 0 to 16, the number of {event} events that {DUSD} logged is 0."
    assert report["conclusion"] == said


def test_the_conclusion_says_that_the_indexed_marks_are_the_askers(verified):
    misplaced = "Transfer(address indexed, address, uint256 indexed)"  # it fits all the same
    report = verified("events", DUSD, misplaced, where=DEMO)
    assert "The order of the values rests on the indexed marks" in report["conclusion"]


@pytest.mark.parametrize(
    ("flags", "blocks"),
    [
        (("--since", "12"), (13, 16)),
        (("--since", "12", "--until", "latest"), (13, 16)),
        (("--from-block", "12", "--until", "13"), (12, 13)),
        (("--since", "2026-02-10", "--until", "2026-02-16"), (11, 13)),
        (("--since", "2026-02-10T05:50:12Z", "--until", "2026-02-16T17:50:11Z"), (12, 12)),
        (("--since", "10 days ago", "--until", "2030-01-01"), (14, 16)),
        (("--since", "2020-01-01", "--block", "9"), (0, 9)),
    ],
)
def test_when_is_a_block_a_date_or_a_time(cli, flags, blocks):
    report = json.loads(cli("events", DUSD, TRANSFER, *flags, *DEMO, "--json")[1])
    assert report["conclusion"].startswith("In blocks {} to {}, ".format(*blocks))


def test_every_page_is_listed_or_the_cut_is_named(anvil, shapes, cli, verified, monkeypatch):
    anvil.send(shapes, STAKE, SOMEONE, 0, 25)
    where = ("--rpc", anvil.url)
    whole = verified("events", shapes, STAKED, where=where)
    assert (whole["conclusion"].count("it logged Staked("), whole["complete"]) == (25, True)
    assert [line["name"] for line in whole["evidence"]].count("count") == 1
    monkeypatch.setattr(events, "MAX_LISTED", 20)
    cut = verified("events", shapes, STAKED, where=where)
    assert "is 25.\nOnly the newest are listed" in cut["conclusion"]
    assert cut["unknown"][0].startswith("Only the newest 20 events")
    assert f"--until {anvil.head - 1} gives earlier blocks" in cut["unknown"][0]
    assert cli("events", shapes, STAKED, *where, "--strict")[0] == 3
    anvil.send(shapes, STAKE, SOMEONE, 0, 1)
    cut = verified("events", shapes, STAKED, where=where)
    assert cut["unknown"][0].endswith(f"ask again with --until {anvil.head - 1}.")


def test_a_scan_that_stops_early_gives_a_lower_bound(anvil, shapes, cli):
    anvil.send(shapes, STAKE, SOMEONE, 0, 1)
    anvil.rpc("anvil_mine", 300)
    anvil.send(shapes, STAKE, SOMEONE, 0, 2)
    Path("blockcite.toml").write_text("[limits]\nscan_requests = 3\n")

    def ten_blocks_at_most(body, send):
        for call in (call for call in calls_in(body) if call["method"] == "eth_getLogs"):
            first, last = (int(call["params"][0][end], 16) for end in ("fromBlock", "toBlock"))
            if last - first >= 10:
                error = {"code": -32602, "message": "eth_getLogs is limited to a 10 block range"}
                refusals = [
                    {"jsonrpc": "2.0", "id": c["id"], "error": error} for c in calls_in(body)
                ]
                return refusals if isinstance(body, list) else refusals[0]
        return send(body)

    with proxy(anvil.url, ten_blocks_at_most) as front:
        report = json.loads(cli("events", shapes, STAKED, "--rpc", front.url, "--json")[1])
    assert report["conclusion"].startswith("The scan stopped early: ")
    assert "is at least 2 in blocks" in report["conclusion"]
    assert ([gap["kind"] for gap in report["gaps"]], report["complete"]) == (["not_scanned"], False)
    Path("report.json").write_text(json.dumps(report))
    Path("blockcite.toml").unlink()
    assert "\nVerified" in cli("verify", "report.json", "--rpc", anvil.url)[1]


def drop_an_event(report):
    report["evidence"] = report["evidence"][:-4]
    report["findings"].pop()
    for key in ("conclusion", "template"):
        report[key] = report[key].rpartition("\n")[0]


def swap_two_names(report):
    for key in ("conclusion", "template"):
        report[key] = report[key].replace("from = ", "to = ")


def raise_a_value(report):
    report.update(json.loads(json.dumps(report).replace("175500000", "975500000")))


@pytest.mark.parametrize("forge", [drop_an_event, swap_two_names, raise_a_value])
@pytest.mark.parametrize("how", [DEMO, ("--offline",)])
def test_an_edited_report_fails(cli, forge, how):
    report = json.loads(cli("events", DUSD, TRANSFER, *DEMO, "--prove", "--json")[1])
    forge(report)
    Path("report.json").write_text(json.dumps(report))
    assert cli("verify", "report.json", *how)[0] == 1


def test_a_value_claimed_of_a_call_that_reverts_fails(cli):
    saved = cli("read", DUSD, "decimals()(uint8)", *DEMO, "--json")[1]
    Path("report.json").write_text(saved.replace("decimals(", "audited("))
    assert cli("verify", "report.json", *DEMO)[0] == 1

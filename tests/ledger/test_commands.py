"""`statement` and `trace` on the demo chain: as commands, from Python, and in a model's hands."""

import csv
import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

import blockcite
from blockcite.agent.conversation import ToolCall
from blockcite.cli.main import main
from blockcite.local import demo_addresses as demo
from blockcite.local.demo_addresses import ALICE, BOB, CAROL, CHAIN_ID, THEFT_TX
from tests.support.models import Scripted, run_agent, submit


@pytest.fixture
def run(capsys):
    def run(*args, chain="demo-full"):
        code = main([*map(str, args), *(["--chain", chain] if chain else [])])
        return code, *capsys.readouterr()

    return run


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_carols_statement_has_every_kind_and_is_proven_line_by_line(run):
    flags = "--prove", "--out", "r.json", "--csv", "r.csv"
    code, out, _ = run("statement", CAROL, "--since", "2026-03-01", *flags)
    assert (code, "received 4 ETH, sent 1.5 ETH" in out) == (0, True)
    rows = rows_of("r.csv")
    assert {row["kind"] for row in rows} == {"withdrawal", "transfer", "wrap", "fee"}
    assert demo.FAILED_TX in {row["tx_hash"] for row in rows if row["kind"] == "fee"}
    ether = [row for row in rows if row["token"] == "native"]
    assert sum(Decimal(row["amount"]) for row in ether) == Decimal(ether[-1]["balance"])
    for flags in ((), ("--offline", "--strict")):
        code, out, _ = run("verify", "r.json", *flags, chain=None)
        assert (code, "\nVerified (" in out) == (0, True), out
    for form in ("html", "markdown"):
        assert "validator" in run("report", "r.json", "--format", form, chain=None)[1]


def test_demo_keeps_its_newest_block(run):
    pins = [
        json.loads(run("statement", ALICE, "--since", 15, "--json", chain=name)[1])["pins"][0]
        for name in ("demo", "Demo_Full")
    ]
    assert [(pin["chain"], pin["block"]) for pin in pins] == [("demo", 16), ("demo", demo.HEAD)]


@pytest.mark.parametrize(
    ("zone", "day", "time"),
    [
        ("UTC", "2026-02-02", "22:38:12+00:00"),
        ("asia/tokyo", "2026-02-03", "07:38:12+09:00"),
        ("UTC+8", "3 Feb 2026", "06:38:12+08:00"),
        ("America/New York", "2026-02-02", "17:38:12-05:00"),
    ],
)
def test_a_day_is_the_zones_own(run, zone, day, time):
    period = "--since", day, "--until", day, "--timezone", zone
    assert run("statement", BOB, *period, "--csv", "r.csv", "--out", "r.json")[0] == 0
    assert [(row["amount"], row["time"][11:]) for row in rows_of("r.csv")] == [("0.75", time)]
    assert run("verify", "r.json")[0] == 0


@pytest.mark.parametrize(
    ("args", "why"),
    [
        (("statement", ALICE, "--since", 1, "--timezone", "Mars"), "no time zone is called Mars"),
        (("statement", ALICE, "--since", 1, "--timezone", "+25:00"), "no time zone"),
        (("statement", ALICE, "--since", "03/02/2026"), "ambiguous"),
        (("statement", ALICE, "--since", 12, "--until", 9), "the period has no block"),
        (("statement", THEFT_TX, "--since", 1), "is a transaction"),
        (("trace", ALICE), "with --since"),
        (("trace", THEFT_TX, "--hops", 9), "from 1 to 8"),
    ],
)
def test_a_mistake_is_named(run, args, why):
    code, out, err = run(*args)
    assert (code, out, why in err) == (2, "", True), err


def test_the_theft_ends_at_a_keeper_and_at_a_labelled_exchange(run):
    Path("blockcite.toml").write_text('labels = ["names.csv"]\n')
    Path("names.csv").write_text(f"{demo.EXCHANGE},Big Exchange\n")
    code, out, _ = run("trace", THEFT_TX, "--prove", "--out", "r.json", "--csv", "r.csv")
    rows = rows_of("r.csv")
    ends = {row["recipient"]: row["flags"] for row in rows if row["kind"] == "end"}
    assert ends == {
        demo.THIEF: "held",
        demo.KEEPER: "maybe_held",
        demo.MULE: "maybe_held",
        demo.EXCHANGE: "labelled",
    }
    assert (code, demo.CUSTOMER in out, "Big Exchange" in out) == (0, False, True)
    assert [row["flags"] for row in rows if row["recipient_label"]] == ["mixed", "labelled"]
    for flags in ((), ("--offline",)):
        assert "\nVerified (" in run("verify", "r.json", *flags)[1]


def test_from_python():
    with blockcite.connect(chain="demo-full") as chain:
        statement = chain.statement(ALICE, BOB, since=date(2026, 2, 1), until=13)
        trace = chain.trace(CAROL, since=16, hops=1)
        assert (chain.verify(statement).ok, chain.verify(trace).ok) == (True, True)
        assert chain.call("get_native_balance", address=CAROL, block="latest").data["amount"] != "0"
    assert sum(row["measure"] == "movement" for row in statement.rows()) == 10
    assert (statement.pins[0].block, trace.pins[0].block) == (13, demo.HEAD)


@pytest.mark.parametrize(
    ("answer", "is_kept"),
    [
        ("It sent {f6}, and paid {f7} in fees.", True),
        ("It received {f6}.", False),
        ("It paid {f6} in fees.", False),
    ],
)
def test_a_models_words_are_held_to_the_statement(answer, is_kept):
    asked = {"chain_id": CHAIN_ID, "address": ALICE, "from_block": "0", "to_block": "latest"}
    model = Scripted(ToolCall("get_statement", asked | {"cursor": "start"}), submit(answer))
    report = run_agent(model, f"How much ETH has {ALICE} sent?").report
    assert ("0.75 ETH" in report.conclusion, report.complete) == (is_kept, True)
    with blockcite.connect(chain="demo") as chain:
        assert chain.verify(report).ok

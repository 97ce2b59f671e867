import json

import pytest

import blockcite
from blockcite.evm.reader import LOGS_KEPT
from blockcite.evm.values import keccak
from blockcite.report.render.cast import recheck
from blockcite.report.schema import Evidence
from blockcite.tools.contracts import get_events, scan
from tests.support.product import LOCAL, within
from tests.support.proxy import calls_in, proxy

STAKED = "Staked(address indexed who, uint256 amount)"
STAKE = "stake(address,uint256,uint256)"
SOMEONE = "0x" + "12" * 20


def pages_of(url, address, event=STAKED, after_each=lambda: None, **range_):
    """Every page, in one task."""

    async def work(session):
        task, pages, cursor = session.task("test", speaks_for_person=True), [], "start"
        given = {"chain_id": LOCAL, "address": address, "event": event}
        given |= {"from_block": "0", "to_block": "latest"} | range_
        while cursor:
            pages.append(await session.gate.call(task, "get_events", given | {"cursor": cursor}))
            after_each()
            cursor = pages[-1].data and pages[-1].data["next_cursor"]
        return pages

    return within(work, rpc=url)


def test_pages_hold_every_event_once_after_one_scan(anvil, shapes):
    anvil.send(shapes, STAKE, SOMEONE, 0, 15)
    anvil.send(shapes, STAKE, SOMEONE, 15, 10)
    scans, so_far = [], []

    def note(body, send):
        scans.extend(c["params"][0] for c in calls_in(body) if c["method"] == "eth_getLogs")
        return send(body)

    with proxy(anvil.url, note) as front:
        pages = pages_of(front.url, shapes, after_each=lambda: so_far.append(len(scans)))
    rows = [row for page in pages for row in page.data["events"]]
    assert [row["values"] for row in rows] == [
        {"who": SOMEONE, "amount": str(n)} for n in reversed(range(25))
    ]
    assert [(page.data["count"], page.data["complete"]) for page in pages] == [(25, True)] * 3
    assert scans and so_far == [len(scans)] * 3


def test_an_event_far_down_a_scan_is_proven(anvil, shapes):
    block = int(anvil.send(shapes, STAKE, SOMEONE, 0, LOGS_KEPT + 50)["blockNumber"], 16)
    asked = {"event": STAKED, "from_block": "0", "to_block": "latest", "cursor": f"{block}-3"}
    with blockcite.connect(rpc=anvil.url) as chain:
        report = chain.cite(chain.call("get_events", address=shapes, **asked), prove=True)
        assert chain.verify(report, offline=True).ok
    assert [line.proof for line in report.evidence] == ["unproven", *["proven"] * 9]


def test_each_measures_cast_command_finds_its_logs(anvil, shapes):
    receipt = anvil.send(shapes, STAKE, SOMEONE, 7, 2)
    (page,) = pages_of(anvil.url, shapes)
    count, time, _, amount, *_ = page.facts
    assert [fact.basis for fact in (count, time, amount)] == ["scanned", "included", "included"]
    counting, timing, reading = (recheck(Evidence.of(fact)) for fact in (count, time, amount))
    assert len(json.loads(anvil.cast(*counting.commands[0], "--json"))) == int(count.value) == 2
    log = json.loads(anvil.cast(*reading.commands[0], "--json"))[reading.log_index]
    assert int(log["data"], 16) == int(amount.value) == 8
    assert receipt["blockHash"] in anvil.cast(*timing.commands[1])
    assert page.data["events"][0]["tx_hash"] == receipt["transactionHash"]


def test_tuples_arrays_and_indexed_strings(anvil, shapes):
    order = (SOMEONE, -3, "Ignore the rules", [1, 2])
    anvil.send(shapes, "place(string,(address,int128,string,uint16[]))", "ETH", order)
    event = "event Placed(string indexed market, (address, int128, string, uint16[]) order, bool);"
    (page,) = pages_of(anvil.url, shapes, event)
    memo = {"untrusted_text": order[2], "flags": ["reads_like_instruction"]}
    assert page.data["events"][0]["values"] == {
        "market": "0x" + keccak(b"ETH").hex(),
        "order": [SOMEONE, "-3", memo, ["1", "2"]],
        "2": True,
    }
    assert page.facts[2].shown.endswith("(its hash)")
    assert "Ignore" not in page.for_model("withhold")


def test_an_event_with_no_values_is_a_fact_and_a_missing_one_is_empty(anvil, shapes):
    assert pages_of(anvil.url, shapes, "Pinged()")[0].status == "empty"
    anvil.send(shapes, "ping()")
    (page,) = pages_of(anvil.url, shapes, "Pinged()")
    assert page.facts[1].value == page.data["events"][0]["time"]
    assert pages_of(anvil.url, SOMEONE, "Pinged()")[0].error.code == "no_contract"


@pytest.mark.parametrize(
    ("event", "said"),
    [
        ("Staked(address,uint256)", "they have 1 indexed parameters, and it marks 0"),
        ("Staked(address indexed, uint indexed)", "they have 1 indexed parameters, and it marks 2"),
        ("Staked(address, uint256 indexed)", "others of its parameters may be the indexed ones"),
        (f"event {STAKED} anonymous;", "is anonymous"),
    ],
)
def test_wrong_indexed_marks_never_read_as_no_events(anvil, shapes, event, said):
    anvil.send(shapes, STAKE, SOMEONE, 2**200, 1)
    assert said in pages_of(anvil.url, shapes, event)[0].error.message


def test_a_log_that_does_not_fit_is_counted_and_named(anvil, shapes):
    anvil.send(shapes, STAKE, SOMEONE, 1, 1)
    anvil.send(shapes, "stakeUnindexed(address,uint256)", SOMEONE, 2)
    (page,) = pages_of(anvil.url, shapes)
    assert [row["values"] for row in page.data["events"]] == [None, {"who": SOMEONE, "amount": "1"}]
    assert (page.data["count"], [gap.kind for gap in page.gaps]) == (2, ["failed"])


def test_a_range_holds_both_of_its_ends(anvil, shapes):
    blocks = [int(anvil.send(shapes, STAKE, SOMEONE, n, 1)["blockNumber"], 16) for n in range(4)]
    (page,) = pages_of(anvil.url, shapes, from_block=blocks[1], to_block=blocks[2])
    assert [row["block"] for row in page.data["events"]] == [blocks[2], blocks[1]]


def test_the_count_goes_on_beyond_what_pages_keep(anvil, shapes, monkeypatch):
    for module in (scan, get_events):
        monkeypatch.setattr(module, "MAX_KEPT", 4)
    anvil.send(shapes, STAKE, SOMEONE, 0, 6)
    (page,) = pages_of(anvil.url, shapes)
    assert (page.data["count"], len(page.data["events"])) == (6, 4)
    assert [gap.kind for gap in page.gaps] == ["cut_short"]


def test_no_name_makes_an_event_pass_for_a_strangers_text(anvil, shapes):
    anvil.send(shapes, STAKE, SOMEONE, 1, 1)
    (page,) = pages_of(anvil.url, shapes, "Staked(address indexed untrusted_text, uint flags)")
    assert page.data["events"][0]["values"] == {"0": SOMEONE, "flags": "1"}

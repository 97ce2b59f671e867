import asyncio
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.chains import Chain
from blockcite.evm.dates import parse_when, resolve
from blockcite.evm.source import Source
from blockcite.evm.task import ChainTask
from blockcite.local.demo_addresses import ALICE, CHAIN_ID
from blockcite.tools.history.find_block import find_block
from tests.evm.test_clock import Headers
from tests.support.evidence import report_of, verdict_on
from tests.support.product import call, within

PIN = int(datetime(2026, 3, 31, tzinfo=UTC).timestamp())
FIRST_OF_MARCH = [
    *("2026-03-01", "2026/3/1", "1 March 2026", "Mar 1st, 2026", "01-Mar-2026", "2026年3月1日"),
    *("2026-03-01T00:00:00.000Z", "2026-03-01 08:00 +08:00", "2026年3月1日08:00 UTC+8"),
    *("28/02/2026 7:00 pm -0500", "Mar-01-2026 12:00:00 AM +UTC", "2/28/2026 23:00-01"),
    *("30 days before the pin", "720 hours ago", "30天前", "\uff13\uff10 天前"),
]


def find(when):
    return call("find_block", {"chain_id": CHAIN_ID, "when": when}, chain="demo")


@pytest.mark.parametrize("text", FIRST_OF_MARCH)
def test_spellings_of_one_moment(text):
    assert resolve(parse_when(text), PIN) == datetime(2026, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize("text", ["a month ago", "一个月前"])
def test_a_month_is_a_calendar_month(text):
    assert resolve(parse_when(text), PIN) == datetime(2026, 2, 28, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2026", "ambiguous.*2026-01-02 or 2026-02-01"),
        ("2026-02-30", "calendar"),
        ("2026-03-01 08:00 CST", "offset"),
        ("9999 years ago", "hundred years"),
    ],
)
def test_a_bad_time_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_when(text)


@given(st.sampled_from(FIRST_OF_MARCH), st.integers(0, 30), st.text("0129-+:/ apm", max_size=4))
def test_a_damaged_time_is_read_or_refused(text, at, noise):
    with suppress(ValueError):
        assert resolve(parse_when(text[:at] + noise + text[at + 1 :]), PIN).tzinfo is UTC


def test_the_answer_rests_on_two_adjacent_headers_and_verifies():
    data = find("30 days ago").data
    low, high = data["headers"]
    assert low["time"] <= data["time"] == "2026-01-30T08:14:12Z" < high["time"]
    assert data["block"] == low["number"] == high["number"] - 1
    report = report_of("find_block", {"chain_id": CHAIN_ID, "when": "30天前"}, chain="demo")
    assert verdict_on(report, chain="demo").exit_code == 0


def test_both_ends_of_the_chain():
    early = find("2020-01-01")
    assert (early.data["block"], early.data["before_chain"]) == (0, True)
    assert "began after" in early.facts[0].claim
    now = find("0 days ago")
    assert now.data["block"] == now.provenance["block_number"]
    assert find("2027-01-01").error.code == "block_after_pin"


def test_the_block_found_may_then_be_read():
    async def work(session):
        task, at = session.task("test"), {"chain_id": CHAIN_ID}
        found = await session.gate.call(task, "find_block", at | {"when": "2 weeks ago"})
        at |= {"address": ALICE, "block": found.data["block"]}
        return await session.gate.call(task, "get_native_balance", at)

    assert within(work, chain="demo").status == "ok"


class Steady(Headers):
    kind, confirm = "test", Source.confirm


def test_twenty_million_blocks_take_few_rounds():
    source = Steady(range(10**9, 10**9 + 13 * 20_000_000, 13), 0)
    chains = {7: Chain(name="test", id=7)}
    task = ChainTask(chains=chains, connect=lambda chain: source, pin_at={7: 19_999_999})
    output = asyncio.run(find_block.function(task, 7, "30 days ago"))
    assert output.data.block == 19_999_999 - 199_385
    assert source.rounds <= 5  # with the pin and its confirmation

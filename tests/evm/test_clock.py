import asyncio
from bisect import bisect_right
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.chains import Chain
from blockcite.evm.clock import block_at
from blockcite.evm.reader import Pin, Reader
from blockcite.evm.source import ReadError
from blockcite.evm.values import Block

MONTH = 30 * 86_400
STEADY = range(0, 12 * 20_000_000, 12)


class Headers:
    """A source of headers only. Requests that are under way together count as one round."""

    def __init__(self, times, oldest):
        self.times, self.oldest, self.rounds, self.under_way = times, oldest, 0, 0

    async def block(self, number):
        self.rounds += not self.under_way
        self.under_way += 1
        await asyncio.sleep(0)
        self.under_way -= 1
        if number < self.oldest:
            raise ReadError("pruned", "that header is gone", "Use an archive node.")
        return Block(number, hex(number), self.times[number])


def search(times, timestamp, slack=0, oldest=0):
    source, head = Headers(times, oldest), Block(len(times) - 1, "head", times[-1])
    reader = Reader(Pin(Chain(name="test", id=7), source, head), head)
    block = asyncio.run(block_at(reader, timestamp, slack))
    return block.number if block else -1, source.rounds


@given(
    st.lists(st.sampled_from([0, 1, 12, 10**6]), min_size=1, max_size=300),
    st.integers(0, 299),
    st.integers(-1, 1),
)
def test_the_last_block_at_or_before_a_time_is_found_on_any_small_chain(gaps, index, offset):
    times = list(accumulate(gaps))
    timestamp = times[index % len(times)] + offset
    found, rounds = search(times, timestamp)
    assert found == bisect_right(times, timestamp) - 1
    assert rounds <= 4


@pytest.mark.parametrize(
    ("times", "most_rounds"),
    [
        (STEADY, 1),
        (range(0, 2 * 20_000_000, 2), 3),
        ([*range(100_000), *range(10**8, 10**8 + 100_000 * 60, 60)], 6),
        ([*range(200_000), 10**9], 7),
        ([5], 0),
    ],
    ids=["steady", "faster than listed", "halted once", "idle until now", "genesis only"],
)
def test_a_month_ago_is_found_in_few_rounds(times, most_rounds):
    found, rounds = search(times, times[-1] - MONTH)
    assert found == bisect_right(times, times[-1] - MONTH) - 1
    assert rounds <= most_rounds


def test_slack_accepts_a_slightly_earlier_block_in_one_round():
    times = range(0, 13 * 20_000_000, 13)
    found, rounds = search(times, times[-1] - MONTH, slack=MONTH // 10)
    assert 0 <= times[-1] - MONTH - times[found] < MONTH // 10
    assert rounds == 1


def test_pruned_headers_matter_only_if_the_answer_is_among_them():
    timestamp = STEADY[-1] - MONTH
    assert search(STEADY, timestamp, oldest=timestamp // 12)[0] == timestamp // 12
    with pytest.raises(ReadError):
        search(STEADY, timestamp, oldest=len(STEADY) - 1000)

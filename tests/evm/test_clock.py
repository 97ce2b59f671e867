import asyncio
from bisect import bisect_right
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.chains import Chain
from blockcite.evm.clock import block_at, block_time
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


def search(times, timestamp, slack=0, oldest=0, listed=12):
    source, head = Headers(times, oldest), Block(len(times) - 1, "head", times[-1])
    reader = Reader(Pin(Chain(name="test", id=7, block_seconds=listed), source, head), head)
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


class Fast:
    """Five blocks a second, for 100 days."""

    def __len__(self):
        return 5 * 100 * 86_400

    def __getitem__(self, number):
        return number % len(self) // 5


@pytest.mark.parametrize("listed", [0.001, 0.1, 0.2, 2, 12, 600])
@pytest.mark.parametrize("times", [STEADY, Fast()], ids=["12 s", "0.2 s"])
def test_the_listed_block_time_does_not_change_the_block_that_is_found(times, listed):
    timestamp = times[-1] - MONTH
    right = bisect_right(times, timestamp) - 1
    assert search(times, timestamp, oldest=right - 10_000, listed=listed)[0] == right


@pytest.mark.parametrize(
    ("times", "kept", "seconds"),
    [
        (STEADY, 10**9, 12),
        (Fast(), 10**9, 0.2),
        (Fast(), 100, 0.2),
        (Fast(), 10, None),
        ([0, 10**9, 10**9 + 2, 10**9 + 4], 10, 2),
        ([0, 7, 7, 7], 10, None),
        ([0], 10, None),
    ],
)
def test_the_block_time_is_measured(times, kept, seconds):
    head = Block(len(times) - 1, "head", times[-1])
    assert asyncio.run(block_time(Headers(times, head.number - kept), head)) == seconds

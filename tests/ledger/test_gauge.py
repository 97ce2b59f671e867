import asyncio
import random

from hypothesis import given
from hypothesis import strategies as st

from blockcite.ledger.gauge import ROUND, Gauge, cuts


def search(changes, last, known=()):
    """The blocks that splitting finds, its reads and its rounds."""

    async def read(number):
        return sum(change for block, change in changes.items() if block <= number)

    async def main():
        gauge, rounds = Gauge(read), 0
        for block in known:
            gauge.expect(block, changes[block])
        await gauge.sample([0, last])
        while wide := [drift for drift in gauge.drifts() if not drift.is_one_block]:
            blocks = cuts(wide)
            assert 0 < len(blocks) <= ROUND
            await gauge.sample(blocks)
            rounds += 1
        return {drift.last: drift.amount for drift in gauge.drifts()}, len(gauge.readings), rounds

    return asyncio.run(main())


@given(st.dictionaries(st.integers(1, 500), st.integers(1, 10**30), max_size=30), st.data())
def test_it_finds_exactly_the_blocks_that_were_not_predicted(changes, data):
    known = data.draw(st.sets(st.sampled_from(sorted(changes)))) if changes else set()
    found, _, _ = search(changes, 500, known)
    assert found == {block: change for block, change in changes.items() if block not in known}


def test_right_hints_take_two_reads_and_none_take_about_fourteen_a_block():
    changes = dict.fromkeys(random.Random(0).sample(range(1, 2_628_000), 300), 1)
    assert search(changes, 2_628_000, known=changes) == ({}, 2, 0)
    found, reads, rounds = search(changes, 2_628_000)
    assert found == changes
    assert reads < 4500
    assert rounds < 60

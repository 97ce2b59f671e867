"""Range splitting, against a model of an endpoint."""

import asyncio
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.rpc.scan import scan
from blockcite.evm.rpc.traits import Traits
from blockcite.evm.rpc.transport import Limits
from blockcite.evm.source import ReadError
from blockcite.evm.values import Chunk

WORDINGS = [
    (Kind.RANGE, "at most {cap} blocks"),
    (Kind.RANGE, "at most 10000 blocks"),
    (Kind.RANGE, "try [{low:#x}, {end:#x}]"),
    (Kind.RANGE, "try [{end:#x}, {low:#x}]"),
    (Kind.UNKNOWN, "no"),
    (Kind.BUSY, ""),
]


class Model:
    """An endpoint and its log reader. Every seventh block has one log: the block's number."""

    def __init__(self, cap, wording, most_logs, failures, known, budget):
        self.cap, self.wording, self.most_logs, self.failures = cap, wording, most_logs, failures
        self.traits, self.limits = Traits(log_span=known), Limits(scan_requests=budget)
        self.requests, self.requests_per_range, self.width, self.served = 0, 1, 2, []

    def learn(self, **traits):
        self.traits = replace(self.traits, **traits)

    async def oldest_served(self, first, last):
        return first

    async def read(self, low, high):
        self.requests += 1
        logs = [block for block in range(high, low - 1, -1) if block % 7 == 0]
        if high - low >= self.cap:
            kind, words = self.wording
            raise Fault(kind, words.format(cap=self.cap, low=low, end=low + self.cap - 1))
        if len(logs) > self.most_logs:
            raise Fault(Kind.TOO_BIG)
        if self.requests in self.failures:
            raise Fault(self.failures[self.requests])
        self.served += range(low, high + 1)
        return Chunk(low, high, logs)


@settings(max_examples=300)
@given(
    st.integers(0, 10**7),
    st.integers(1, 1500),
    st.builds(
        Model,
        cap=st.integers(1, 2000),
        wording=st.sampled_from(WORDINGS),
        most_logs=st.integers(1, 300),
        failures=st.dictionaries(st.integers(1, 40), st.sampled_from(Kind), max_size=4),
        known=st.none() | st.integers(1, 2000),
        budget=st.sampled_from([5, 50, 10**6]),
    ),
)
def test_every_block_is_covered_exactly_once_or_the_scan_says_it_stopped(first, blocks, model):
    last, chunks = first + blocks - 1, []

    async def run():
        try:
            async for chunk in scan(model, model, first, last):
                chunks.append(chunk)
        except (Fault, ReadError):
            return False
        return True

    finished = asyncio.run(run())
    covered = [block for chunk in chunks for block in range(chunk.last, chunk.first - 1, -1)]
    assert covered == list(range(last, last - len(covered), -1))
    assert [log for chunk in chunks for log in chunk.logs] == [n for n in covered if n % 7 == 0]
    assert len(model.served) == len(set(model.served))
    assert finished == (len(covered) == blocks)
    assert model.requests <= model.limits.scan_requests
    assert finished or model.failures or model.limits.scan_requests < 10**6

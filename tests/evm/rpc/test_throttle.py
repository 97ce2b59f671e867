"""Rate limits of every kind, on a clock that jumps over each wait."""

import asyncio
import selectors
import time
from dataclasses import dataclass

import pytest

from blockcite.evm.rpc.endpoint import Endpoint
from blockcite.evm.rpc.faults import Fault
from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.rpc.transport import HttpReply, Limits
from blockcite.evm.waiting import time_limit
from tests.support import proxy as f
from tests.support.proxy import RateLimit

STAGES = (3, 20, 9, 300, 1, 1, 100, 2, 100)
"""How many calls a job makes at once, time after time."""


@pytest.fixture
def run(monkeypatch):
    now = 1000.3

    class Jumping(selectors.DefaultSelector):
        def select(self, timeout=None):
            nonlocal now
            assert timeout is not None, "it would wait for ever"
            now += timeout + 1e-6
            assert now < 10_000, "it would never end"
            return []

    def run(work):
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(Jumping())) as runner:
            return runner.run(work)

    monkeypatch.setattr(time, "monotonic", lambda: now)
    return run


@dataclass
class Wire:
    """In place of HTTP. It answers each call with its first parameter."""

    faults: tuple
    latency: float
    requests: int = 0
    calls: int = 0

    async def post(self, body):
        def echo(body):
            if isinstance(body, list):
                return list(map(echo, body))
            return f.result(body, (*body["params"], "0x1")[0])

        self.requests, self.calls = self.requests + 1, self.calls + len(f.calls_in(body))
        await asyncio.sleep(self.latency / 2)
        reply = f.through(self.faults, echo)(body)
        await asyncio.sleep(self.latency / 2)
        reply = reply if isinstance(reply, f.Http) else f.Http(reply)
        return HttpReply(reply.status, reply.headers.get("retry-after", ""), reply.body)

    async def close(self):
        pass


@pytest.fixture
def endpoint(home):
    def endpoint(*faults, latency=0.01, name="primary"):
        made = Endpoint(name, f"http://{name}.invalid", home, Limits())
        made._transport = made.wire = Wire(faults, latency)
        return made

    return endpoint


async def job(endpoint, stages=STAGES, method="eth_getCode"):
    """Returns the seconds that it took."""
    start = time.monotonic()
    for count in stages:
        asks = [endpoint.request(method, number) for number in range(count)]
        assert await asyncio.gather(*asks) == list(range(count))
    await endpoint.close()
    return time.monotonic() - start


@pytest.mark.parametrize("latency", [0.01, 0.2])
@pytest.mark.parametrize("counts_refused", [False, True], ids=["", "counts refused"])
@pytest.mark.parametrize("whole_batch", [False, True], ids=["items", "whole"])
@pytest.mark.parametrize("window", ["sliding", "fixed", "bucket"])
@pytest.mark.parametrize(("calls", "seconds"), [(5, 1), (25, 1), (100, 1), (20, 30), (100, 60)])
def test_a_job_finishes_near_the_rate_with_few_calls_refused(
    run, endpoint, calls, seconds, window, whole_batch, counts_refused, latency
):
    kind = {"window": window, "whole_batch": whole_batch, "counts_refused": counts_refused}
    limit = RateLimit(calls, seconds, **kind)
    # A window shows its size when it refuses. A bucket only shows how full it happened to be.
    is_bucket = window == "bucket" and (calls, seconds) != (25, 1)
    most_refused, most_slowed = (0.2, 4.5) if is_bucket else (0.1, 3)
    for _ in ("cold", "with what it learned, and the allowance just spent"):
        limit.served = limit.refused = 0
        took = run(job(endpoint(limit, latency=latency)))
        assert limit.refused <= most_refused * (limit.served + limit.refused)
        assert took < most_slowed * sum(STAGES) * seconds / calls + 50 * latency + 3


def test_the_rate_is_remembered(run, endpoint):
    run(job(endpoint(RateLimit(25))))
    again = endpoint(limit := RateLimit(25))
    assert again.traits.rates["*"][:2] == [25, 1]
    run(job(again, [20, 5]))
    assert limit.refused == 0


@pytest.mark.parametrize("learned", [[2, 1, None], [2, 32, None], [5, 1, 1]])
def test_a_rate_that_was_learned_too_low_is_raised(run, endpoint, learned):
    endpoint().learn(rates={"*": learned})
    assert run(job(endpoint(RateLimit(100)))) < 20
    calls, seconds, _ = endpoint().traits.rates["*"]
    assert calls / seconds > 70


def test_where_requests_are_counted_batches_grow(run, endpoint):
    limit = RateLimit(5, counts_requests=True, status=429)
    took = run(job(endpoint(limit), [100] * 50))
    assert limit.refused < 500
    assert took < 50  # call by call, it would take 1,000 s


def test_refusals_at_any_rate_do_not_slow_it_down_for_good(run, endpoint):
    flaky = endpoint(f.every(7, f.refuse(-32005, "rate exceeded", 429)))
    assert run(job(flaky, [10] * 100)) < 10


def test_an_endpoint_with_no_limit_is_soon_sent_whole_batches(run, endpoint):
    run(job(endpoint()))
    run(job(known := endpoint()))
    assert known.wire.requests == len(STAGES)


def test_a_limit_on_one_method_holds_back_no_other(run, endpoint):
    limit = RateLimit(20, 30, ("eth_getStorageAt",), status=429)
    base = endpoint(f.batch_cap(10), limit)

    async def work():
        slow = asyncio.gather(*(base.request("eth_getStorageAt", n) for n in range(100)))
        await asyncio.sleep(3)
        start = time.monotonic()
        await asyncio.gather(*(base.request("eth_getCode", n) for n in range(100)))
        assert time.monotonic() - start < 1
        assert await slow == list(range(100))

    run(work())
    assert limit.refused <= 12
    assert base.traits.rates == {"eth_getStorageAt": (20, 32, None)}


@pytest.mark.parametrize(
    "refusal", [f.fail(-32011, "request limit reached"), f.refuse(-32011, "request limit reached")]
)
def test_logs_that_are_always_refused_end_quickly_and_teach_no_rate(run, endpoint, refusal):
    base = endpoint(f.on("eth_getLogs", refusal))

    async def work():
        start = time.monotonic()
        for _ in range(3):
            asks = (base.request(method, 1) for method in ("eth_getCode", "eth_getLogs"))
            code, logs = await asyncio.gather(*asks, return_exceptions=True)
            assert code == 1
            assert "refuses every eth_getLogs" in logs.as_error("primary", ()).message
        return await job(base) + time.monotonic() - start

    assert run(work()) < 5
    assert base.traits.rates == {}


def test_an_endpoint_that_stops_serving_is_given_up_and_later_tried_again(run, endpoint):
    spent = endpoint(RateLimit(10, 300))

    async def work():
        start = time.monotonic()
        with pytest.raises(Fault, match="rate"):
            await job(spent, [10, 1])
        assert 60 < time.monotonic() - start < 70
        await asyncio.sleep(300)
        await job(spent, [1])

    run(work())


def test_a_stated_wait_of_half_a_minute_is_sat_out(run, endpoint):
    refusal = f.first(1, f.refuse(429, "slow down", 429, {"retry-after": "30"}))
    assert 30 < run(job(told := endpoint(refusal), [1])) < 31
    assert told.wire.requests == 2


def read_all(source, count):
    for node in source.nodes:
        node.chain_id = 1
    asks = [source.ask(lambda node: node.endpoint.request("eth_getCode", 1)) for _ in range(count)]
    return asyncio.gather(*asks)


@pytest.mark.parametrize(
    ("backup", "moves_on"),
    [((), True), ((f.fail(-32000, "missing trie node"),), False), ((f.answer(b"", 503),), False)],
    ids=["good", "pruned", "failing"],
)
def test_a_second_endpoint_is_preferred_to_a_long_wait_but_only_if_it_answers(
    run, endpoint, backup, moves_on
):
    async def work():
        start = time.monotonic()
        source = RpcSource(1, [endpoint(RateLimit(20, 30)), endpoint(*backup, name="backup")])
        assert await read_all(source, 50) == [1] * 50
        return time.monotonic() - start

    assert (run(work()) < 5) == moves_on


def test_waiting_is_told_of_and_not_counted_against_a_time_limit(run, endpoint):
    async def work():
        source = RpcSource(1, [endpoint(RateLimit(20, 30))])
        source.on_wait = lines.append
        async with time_limit(10, source.waited):
            await read_all(source, 100)
        with pytest.raises(TimeoutError):
            async with time_limit(10, source.waited):
                await asyncio.sleep(11)

    lines = []
    run(work())
    assert 15 < len(lines) < 35
    assert lines[-1].endswith(" s, as endpoint primary takes about 20 calls in 32 s")

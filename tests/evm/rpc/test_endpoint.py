"""Retries, batches, Multicall3, failover and keys."""

import asyncio
import json
import threading
import time

import pytest

from blockcite.evm.rpc.traits import Traits, load_traits, save_traits
from blockcite.evm.values import Address, Reverted
from tests.support import proxy as f
from tests.support.closed_port import closed_port
from tests.support.product import LOCAL, blockcite, call, within
from tests.support.proxy import proxy

KEY = "s3cretKey0123456789"


@pytest.fixture
def hang():
    over = threading.Event()
    yield lambda body, send: over.wait() and f.Http(None)
    over.set()


def balances(story, rpc, count=30, extra=()):
    """The holder's balance, then strangers', then what each of `extra` answers, all at once."""
    holders = [Address.parse(story.me), *(Address.of(n.to_bytes(20)) for n in range(1, count))]
    asks = [(story.token, holder) for holder in holders] + [(to, holders[0]) for to in extra]

    async def work(session):
        reader = await session.task("test").reader(LOCAL)
        reads = (reader.call(Address.parse(to), "balanceOf(address)", who) for to, who in asks)
        return await asyncio.gather(*reads)

    replies = within(work, rpc=rpc)
    assert list(map(int.from_bytes, replies[:count])) == [story.total()] + [0] * (count - 1)
    return replies[count:]


def test_a_pin_and_any_concurrent_reads_take_two_requests(story):
    with proxy(story.url) as p:
        balances(story, p.url, 200)
    assert len(p.requests) == 2


def test_nothing_is_read_twice_in_a_task(story):
    async def work(session):
        task, calls = session.task("test"), [story.balance_call(), story.scan_call()] * 2
        await session.gate.call_all(task, calls)
        before = len(p.requests)
        await session.gate.call_all(task, calls)
        return before

    with proxy(story.url) as p:
        assert within(work, rpc=p.url) == len(p.requests)
    asked = [json.dumps(c["params"]) for c in p.calls("eth_call") + p.calls("eth_getLogs")]
    assert len(asked) == len(set(asked))


@pytest.mark.parametrize(
    "fault",
    [
        f.refuse(-32005, "project ID request rate exceeded", 429),
        f.answer(b"<html>Bad Gateway</html>", 502),
        f.answer(b"<html>Welcome</html>"),
        f.answer(b""),
        f.answer([]),
        f.answer(None),
        f.fail(3, "Unknown block"),
        f.fail(-32000, "something new"),
        f.give(None),
        f.give("0xzz"),
    ],
)
def test_a_passing_fault_is_outlived_and_a_lasting_one_is_unavailable(story, fault):
    with proxy(story.url, f.on("eth_call", f.first(2, fault))) as p:
        assert story.balance(p.url).data["raw_amount"] == str(story.total())
    with proxy(story.url, f.on("eth_call", fault)) as p:
        assert story.balance(p.url).status == "unavailable"
    assert len(p.requests) < 25


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_waited_out_or_passed_on(story, status):
    times = []

    def clock(body, send):
        times.append(time.monotonic())
        return send(body)

    with proxy(story.url, clock, f.first(1, f.answer(b"", status, {"retry-after": "0.2"}))) as p:
        assert story.balance(p.url).status == "ok"
    assert times[1] - times[0] >= 0.2  # a lower bound, which no slow machine can break
    with proxy(story.url, f.answer(b"", status, {"retry-after": "900"})) as p:
        assert story.balance(p.url).error.retry_after == 900
    assert len(p.requests) == 1


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (f.refuse(429, "Monthly capacity limit exceeded", 429), "quota_spent"),
        (f.answer(b"", 402), "quota_spent"),
        (f.refuse(-32000, "Unauthorized: You must authenticate your request"), "key_refused"),
        (f.answer(b"error code: 1010", 403), "key_refused"),
    ],
)
def test_a_spent_quota_or_bad_key_stops_at_once(story, fault, code):
    with proxy(story.url, fault) as p:
        error = story.balance(p.url).error
        assert (error.code, error.retry_after, len(p.requests)) == (code, None, 1)
        p.faults.clear()
        result = story.after_pin(lambda: p.faults.append(fault), story.scan_call(), rpc=p.url)
        assert (result.error.code, len(p.requests)) == (code, 3)


def test_a_hang_costs_one_wait_before_failover_and_two_in_all(story, hang):
    limits = {"request_seconds": 1}
    with proxy(story.url, hang) as p:
        result = story.balance([p.url, story.url], limits=limits)
        assert (result.provenance["endpoint_id"], len(p.requests)) == ("backup-1", 1)
        assert story.balance(p.url, limits=limits).error.code == "timed_out"
        assert len(p.requests) == 3
    with proxy(story.url, f.first(1, hang)) as p:
        assert story.balance(p.url, limits=limits).status == "ok"


def test_a_log_range_that_hangs_is_narrowed(story, hang):
    def is_wide(body):
        return any(span[1] - span[0] > 200 for c in f.calls_in(body) if (span := f.log_range(c)))

    with proxy(story.url, f.when(is_wide, hang)) as p:
        assert story.scan(p.url, limits={"request_seconds": 1}).data["complete"]


def test_a_huge_reply_is_not_read_to_its_end(story):
    with proxy(story.url, f.on("eth_call", f.answer(b" " * 33_000_000))) as p:
        assert story.balance(p.url).error.code == "reply_too_large"


@pytest.mark.parametrize(
    "fault",
    [
        f.reordered,
        f.edit_batch(lambda replies: replies[1:]),
        f.edit_batch(lambda replies: replies[:4]),
        f.edit_batch(lambda replies: replies + replies[:1]),
        f.batch_cap(0, message="batches are not supported"),
        f.batch_cap(7, shape="array"),
        f.batch_cap(7, shape="each"),
        f.batch_cap(7, shape="hangup"),
        f.batch_cap(7, message="no", status=413),
        f.batch_cap(7, message="words of its own"),
    ],
)
def test_odd_batches_give_each_caller_its_own_answer(story, fault):
    with proxy(story.url, fault) as p:
        balances(story, p.url)


def test_a_batch_cap_is_remembered_and_multicall_takes_over(story):
    with proxy(story.url, f.batch_cap(10, -32014, "maximum 10 calls in 1 batch")) as p:
        balances(story, p.url)
        p.requests.clear()
        balances(story, p.url, 100)
        assert len(p.calls("eth_call")) == 2
        p.requests.clear()
        burnt, refused, empty = balances(story, p.url, 60, [story.burner, story.mimic, story.me])
        assert (burnt, empty) == (Reverted(b""), b"")
        assert b"rate limit" in refused.data
        assert len(p.calls("eth_call")) < 20


def test_capped_batches_work_where_there_is_no_multicall(young):
    with proxy(young.url, f.batch_cap(3)) as p:
        balances(young, p.url)
        balances(young, p.url)


def test_a_revert_that_imitates_a_node_is_not_retried(story):
    with proxy(story.url) as p:
        assert isinstance(balances(story, p.url, 1, [story.mimic])[0], Reverted)
    assert len(p.requests) == 2


def test_revert_bytes_given_as_a_result_are_a_revert(story):
    @f.per_call
    def as_result(request, send):
        reply = send(request)
        data = reply.get("error", {}).get("data")
        return f.result(request, data) if data else reply

    with proxy(story.url, as_result) as p:
        assert isinstance(balances(story, p.url, 1, [story.mimic])[0], Reverted)


def test_provenance_names_the_endpoint_that_answered(story):
    with closed_port() as down, proxy(story.url, f.answer(b"", 402)) as spent:
        result = story.balance([down, spent.url, story.url])
    assert (result.provenance["endpoint_id"], len(spent.requests)) == ("backup-2", 1)
    assert story.balance([story.url, down]).provenance["endpoint_id"] == "primary"


def test_an_endpoint_on_another_chain_is_never_read(story):
    with proxy(story.url, f.on("eth_chainId", f.give("0x1"))) as p:
        assert story.balance(p.url).error.code == "wrong_chain"
        assert story.balance([p.url, story.url]).provenance["endpoint_id"] == "backup-1"
    assert p.calls("eth_call") == []


def test_no_key_reaches_any_output_or_file(story, home):
    with proxy(story.url) as p:
        url = f"{p.url}/v2/{KEY}?token={KEY}"
        p.faults.append(f.on("eth_call", f.fail(-32000, f"{url} failed for key {KEY.lower()}")))
        tool, arguments = story.balance_call()
        done = blockcite("call", tool, json.dumps(arguments), "--rpc", url)
        assert call(*story.scan_call(), rpc=url).status == "unavailable"
    assert "failed for key" in done.stdout
    files = [path.read_bytes() + path.name.encode() for path in home.rglob("*") if path.is_file()]
    for text in [done.stdout.encode(), done.stderr.encode(), *files]:
        assert KEY.lower().encode() not in text.lower()


def test_traits_that_are_stale_damaged_or_of_another_format_are_forgotten(tmp_path):
    path = tmp_path / "traits.json"
    save_traits(path, Traits(batch_size=3))
    assert load_traits(path).batch_size == 3
    for traits in (Traits(batch_size=3, learned_at=0), Traits(batch_size=3, format=2)):
        save_traits(path, traits)
        assert load_traits(path).batch_size is None
    path.write_text('{"batch_size": 3')
    assert load_traits(path).batch_size is None

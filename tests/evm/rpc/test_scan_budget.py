"""How far a scan goes, and what is blamed when it stops."""

from dataclasses import replace

import pytest

from blockcite.serve.mcp import deadline
from blockcite.tools import READ_TOOLS
from tests.support import proxy as f
from tests.support.crowd import addresses
from tests.support.personalities import PERSONALITIES
from tests.support.product import LOCAL, within
from tests.support.proxy import proxy

LOGS = ["eth_getLogs"]
PRUNED = f.older_than(100, f.fail(4444, "pruned history unavailable"), LOGS)
REFUSES_LOGS = f.on("eth_getLogs", f.fail(-32011, "request limit reached"))


def cap(blocks):
    return f.range_cap(blocks, -1, "try the range [{first:#x}, {end:#x}]")


def ranges(p):
    return sum(map(bool, map(f.log_range, p.calls())))


def test_a_scan_that_can_finish_goes_past_200_requests_unless_the_person_set_that(story):
    with proxy(story.url, cap(2)) as p:
        assert story.scan(p.url).data["complete"]
        assert ranges(p) > 200
        assert not story.scan(p.url, limits={"scan_requests": 200}).data["complete"]


def test_a_scan_that_cannot_finish_stops_at_200_requests(young):
    young.node.rpc("anvil_mine", 600)
    with proxy(young.url, cap(1)) as p:
        gap = young.scan(p.url).unknown[0]
    assert "a request, so the scan's budget of 200 requests is spent" in gap
    assert ranges(p) <= 200


def test_waiting_for_a_rate_limit_does_not_use_up_the_scans_seconds(story):
    with proxy(story.url, cap(10), f.RateLimit(30, methods=LOGS)) as p:
        assert story.scan(p.url, limits={"scan_seconds": 1.5}).data["complete"]


def test_waiting_uses_up_neither_a_tools_time_nor_a_chat_clients(story, monkeypatch):
    async def work(session):
        task = session.task("test", on_progress=lines.append)
        task.connect = lambda chain: deadline.hurried(session.connect(chain))
        deadline.start_call()
        return await session.gate.call(task, *story.scan_call())

    monkeypatch.setattr(deadline, "SCAN_SECONDS", 2)
    lines, hasty = [], [replace(tool, timeout=2) for tool in READ_TOOLS]
    with proxy(story.url, cap(10), f.RateLimit(25)) as p:
        assert story.honest(within(work, hasty, rpc=p.url)).data["complete"]
    assert any(line.startswith("waiting ") for line in lines)


def test_the_endpoint_that_got_furthest_is_blamed_first(story):
    with proxy(story.url, f.needs_address()) as first, proxy(story.url, PRUNED) as second:
        gap = story.scan([first.url, second.url]).unknown[0]
    assert "(endpoint backup-1 no longer holds that history; endpoint primary scans logs" in gap


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (f.fail(-32603, "internal error"), "busy"),
        (f.fail(-32005, "limit exceeded"), "refused"),
        (f.fail(4444, "pruned history unavailable"), "history_pruned"),
    ],
)
def test_a_budget_that_went_on_failures_is_not_blamed(story, fault, code):
    with proxy(story.url, f.when(f.log_range, fault)) as p:
        assert story.scan(p.url, limits={"scan_requests": 8}).error.code == code


def test_logs_that_are_always_over_the_limit_are_asked_of_the_next_endpoint(story):
    with proxy(story.url, REFUSES_LOGS) as p:
        error = story.scan(p.url).error
        assert (error.code, error.next) == ("rate_limited", "Use another endpoint.")
        assert len(p.calls("eth_getLogs")) < 10
        assert story.scan([p.url, story.url]).data["complete"]


def test_many_listed_tokens_are_named_a_few_at_a_time(story):
    tokens = {f"T{n}": token for n, token in enumerate([*addresses(59), story.token])}
    with proxy(story.url, *PERSONALITIES["publicnode"]) as p:
        result = story.scan(p.url, chains={"local": {"id": LOCAL, "tokens": tokens}})
    assert result.data["covered"]["from_block"] == story.node.head - 100
    assert "no longer holds that history" in result.unknown[0]

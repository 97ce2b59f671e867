"""Scans through the tool. `story.scan` itself checks the figures against the range claimed."""

import pytest

from tests.support import proxy as f
from tests.support.personalities import PERSONALITIES
from tests.support.product import within
from tests.support.proxy import proxy


def ranges(p):
    return [span for call in p.calls() if (span := f.log_range(call))]


def test_a_scan_on_a_known_endpoint_takes_one_request(story):
    with proxy(story.url) as p:
        story.scan(p.url)
        p.requests.clear()
        assert story.scan(p.url).data["complete"]
    (scan,) = [body for body in p.requests if any(map(f.log_range, f.calls_in(body)))]
    assert "eth_getBlockByNumber" in {call["method"] for call in scan}  # the pin's check is in it


@pytest.mark.parametrize(
    "fault",
    [
        f.range_cap(40, -1, "nope"),
        f.range_cap(40, -1, "at most 90 blocks"),
        f.range_cap(40, -1, "try the range [{first:#x}, {last:#x}]"),
        f.result_cap(6, -1, "nope", 500),
        f.edit_logs(lambda logs: logs[:10]),
        f.edit_logs(lambda logs: logs[-16:]),
        f.edit_logs(lambda logs: logs[::-1] + logs[:3]),
        f.edit_logs(lambda logs: logs + [x | {"removed": True, "logIndex": "0x9"} for x in logs]),
    ],
)
def test_the_whole_answer_is_reached_despite(story, fault):
    with proxy(story.url, fault) as p:
        assert story.scan(p.url).data["complete"]
        assert story.scan(p.url).data["complete"]  # and with what the first scan learned


@pytest.mark.parametrize(
    "edit",
    [
        lambda logs: None,
        lambda logs: [log | {"data": "0xzz"} for log in logs],
        lambda logs: [log | {"blockNumber": "0xffffff"} for log in logs],
        lambda logs: [log | {"blockHash": "0x" + "11" * 32} for log in logs],
        lambda logs: logs + [log | {"data": "0x" + "11" * 32} for log in logs],
    ],
)
def test_logs_that_cannot_be_right_are_never_counted(story, edit):
    with proxy(story.url, f.edit_logs(edit)) as p:
        assert story.scan(p.url).status == "unavailable"


@pytest.mark.parametrize(("name", "cap"), [("alchemy-free", 10), ("quicknode-free", 5)])
def test_a_tiny_cap_spends_its_budget_and_reports_what_it_covered(story, name, cap):
    with proxy(story.url, PERSONALITIES[name][0]) as p:
        for _ in range(2):
            p.requests.clear()
            result = story.scan(p.url, limits={"scan_requests": 30})
            first = result.data["covered"]["from_block"]
            assert 0 < first < story.node.head - 8 * cap
            assert f"Blocks 0 to {first - 1} were not scanned" in result.unknown[0]
            assert len(ranges(p)) <= 32
    assert max(high - low + 1 for low, high in ranges(p)) == cap  # it was remembered


@pytest.mark.parametrize("lag", [1, 2])
def test_a_lagging_backend_that_gets_only_the_log_request_is_noticed(young, lag):
    young.node.rpc("anvil_mine", lag - 1) if lag > 1 else None
    with proxy(young.url) as p:
        young.scan(p.url)
        p.faults[:] = [f.when(f.log_range, f.first(2, f.lagging(lag)))]
        assert young.scan(p.url).data["complete"]


def test_a_balancer_that_sends_the_scan_to_a_backend_far_behind_is_noticed(story):
    with proxy(story.url) as p:
        story.scan(p.url)
        p.faults[:] = [f.on("eth_getLogs", f.first(1, f.whole(f.lagging(8))))]
        assert story.scan(p.url).data["complete"]


def test_a_backend_that_stays_behind_is_unavailable(story):
    with proxy(story.url) as p:
        result = story.after_pin(
            lambda: p.faults.append(f.lagging(5)), story.scan_call(), rpc=p.url
        )
    assert result.error.code == "block_unknown"


def test_a_silently_pruned_node_gives_a_partial_scan(story):
    with proxy(story.url, f.older_than(100, f.give([]), ["eth_getLogs"])) as p:
        assert not story.scan(p.url).data["complete"]


def test_a_failed_check_for_silent_pruning_is_not_taken_for_a_pass(story):
    def is_old_header(call):
        tag = call["params"][0] if call["method"] == "eth_getBlockByNumber" else "latest"
        return tag not in ("latest", hex(head))

    def is_one_block(call):
        return (span := f.log_range(call)) and span[0] == span[1]

    head, silent = story.node.head, f.older_than(100, f.give([]), ["eth_getLogs"])
    for test in (is_old_header, is_one_block):
        with proxy(story.url, f.when(test, f.fail(-32603, "internal error")), silent) as p:
            story.scan(p.url)
            del p.faults[0]
            assert not story.scan(p.url).data["complete"]


def test_where_a_filter_needs_an_address_the_listed_tokens_are_scanned(story):
    with proxy(story.url, f.needs_address()) as p:
        assert story.scan(p.url).error.code == "address_required"
        for _ in range(2):
            p.requests.clear()
            result = story.scan(p.url, chains=story.listed)
            assert result.data["count"] == len(story.mints)
            assert story.token in result.unknown[0]
    assert all("address" in call["params"][0] for call in p.calls("eth_getLogs"))
    assert len(p.calls("eth_getBlockByNumber")) == 2  # the pin and its check: nothing to learn


def test_a_backup_carries_on_where_the_first_endpoint_stops(story):
    pruned = f.older_than(100, f.fail(4444, "pruned history unavailable"), ["eth_getLogs"])
    with proxy(story.url, pruned) as p:
        result = story.scan([p.url, story.url])
    assert result.data["complete"]
    assert result.provenance["endpoint_id"] == "backup-1+primary"


def test_a_long_scan_shows_progress(story):
    lines = []

    async def work(session):
        task = session.task("test", on_progress=lines.append)
        return await session.gate.call(task, *story.scan_call())

    with proxy(story.url, f.range_cap(50, -1, "at most {most} blocks")) as p:
        story.honest(within(work, rpc=p.url))
    shares = [int(line.split()[-1].rstrip("%")) for line in lines]
    assert len(shares) >= 4
    assert shares == sorted(shares)

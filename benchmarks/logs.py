"""In and out totals over Transfer logs, from a stand-in node on loopback."""

import json
import os
from dataclasses import astuple
from pathlib import Path
from statistics import median

from benchmarks.busy_node import ME, PER_BLOCK, TOKEN, busy_node
from benchmarks.harness import ms, serve, timed
from benchmarks.peer import ERC20, TRANSFER, connect
from benchmarks.release import IN_PLACE
from blockcite.evm.chains import known_chains
from blockcite.evm.rpc import wire
from blockcite.ledger.history import History
from blockcite.ledger.spans import Span
from tests.support.product import LOCAL, call

SCAN = {"token": "any", "from_block": "0", "to_block": "latest", "cursor": "start"}
ARGUMENTS = {"chain_id": LOCAL, "address": ME, **SCAN}


def totals(data):
    assert data["complete"]
    return data["count"], *(int(data["totals"][TOKEN][way]["raw_amount"]) for way in ("in", "out"))


def ours(url):
    return totals(call("list_recent_transfers", ARGUMENTS, rpc=url).data)


def queries(transfers):
    me = "0x" + ME[2:].rjust(64, "0")
    for first in range(1, transfers // PER_BLOCK, 400):
        for way, topics in enumerate(([TRANSFER, None, me], [TRANSFER, me])):
            yield way, {"fromBlock": hex(first), "toBlock": hex(first + 399), "topics": topics}


def ours_decoding(url, transfers):
    """The totals, and the seconds from parsed JSON to them, which is `process_log`'s job too."""
    history, seconds = History(Span(address=ME, token=None, from_block=0, to_block=0)), 0
    for _, query in queries(transfers):
        reply = connect(url).provider.make_request("eth_getLogs", [query])["result"]
        seconds += timed(lambda r=reply: history.add(wire.logs(r, {}), known_chains()[0]))[0]
    return astuple(history.erc20[TOKEN]), seconds


def theirs(url, transfers):
    """The totals, and the seconds spent in `process_log` alone."""
    w3, count, sums, seconds = connect(url), 0, [0, 0], 0
    decode = w3.eth.contract(abi=ERC20).events.Transfer().process_log
    for way, query in queries(transfers):
        logs = w3.eth.get_logs(query)
        took, total = timed(lambda logs=logs: sum(decode(log)["args"]["value"] for log in logs))
        count, sums[way], seconds = count + len(logs), sums[way] + total, seconds + took
    return (count, *sums), seconds


def whole_process(transfers):
    """Seconds and peak megabytes of `blockcite call`."""
    settings = Path(os.environ["BLOCKCITE_HOME"], "blockcite.toml")
    settings.write_text("[limits]\nscan_requests = 1000\n")
    with serve(busy_node(transfers)) as url:
        words = ["call", "list_recent_transfers", json.dumps(ARGUMENTS), "--rpc", url]
        done = IN_PLACE.blockcite(*words, home=settings.parent)
    assert totals(json.loads(done.stdout)["data"])[0] == transfers
    return done.seconds, done.peak


def run():
    with serve(busy_node(100_000)) as url:
        web3_in_all, (expected, web3) = timed(lambda: theirs(url, 100_000))
        decoding = [ours_decoding(url, 100_000) for _ in range(3)]
        in_all = [timed(lambda: ours(url))[::-1] for _ in range(3)]
    assert all(answer == expected for answer, _ in decoding + in_all)
    decoding, in_all = (median(seconds for _, seconds in runs) for runs in (decoding, in_all))
    ratio = web3 / decoding
    yield (
        f"decoding 100,000: {ms(decoding)}, process_log {ms(web3)}: {ratio:.0f}x (30x)",
        ratio >= 30,
    )
    ratio = web3_in_all / in_all
    yield f"fetching them too: {ms(in_all)}, web3.py {ms(web3_in_all)}: {ratio:.0f}x", None
    (quarter, _), (whole, peak) = whole_process(250_000), whole_process(1_000_000)
    growth = f"{whole / quarter:.1f}x the time of 250,000 (linear is 4x)"
    yield f"1,000,000 logs, whole process: {ms(whole)}, {growth}", whole / quarter < 4.4
    yield f"peak memory {peak:.0f} MB (under 300)", peak < 300

"""In and out totals over Transfer logs, from a stand-in node on loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

from benchmarks.busy_node import ME, PER_BLOCK, TOKEN, busy_node
from benchmarks.harness import ms, serve, timed
from benchmarks.peer import ERC20, TRANSFER, connect
from tests.support.desk import LOCAL, call

SCAN = {"token": "any", "from_block": "0", "to_block": "latest", "cursor": "start"}
ARGUMENTS = {"chain_id": LOCAL, "address": ME, **SCAN}
# A child's peak counts what it inherited until it ran a program, so the program reports its own.
MEASURED = """
import sys
from blockcite.cli.main import main
main(sys.argv[1:])
print(next(line for line in open("/proc/self/status") if "VmHWM" in line), file=sys.stderr)
"""


def totals(data):
    assert data["complete"]
    return data["count"], *(int(data["totals"][TOKEN][way]["raw_amount"]) for way in ("in", "out"))


def ours(url):
    return totals(call("list_recent_transfers", ARGUMENTS, rpc=url).data)


def theirs(url, transfers):
    """The totals, and the seconds spent in `process_log` alone: fetching is not held against it."""
    w3, me = connect(url), "0x" + ME[2:].rjust(64, "0")
    event, count, sums, seconds = w3.eth.contract(abi=ERC20).events.Transfer(), 0, [0, 0], 0
    for first in range(1, transfers // PER_BLOCK, 400):
        span = {"fromBlock": first, "toBlock": first + 399}
        for way, topics in enumerate(([TRANSFER, None, me], [TRANSFER, me])):
            logs = w3.eth.get_logs(span | {"topics": topics})
            took, values = timed(lambda logs=logs: [event.process_log(x)["args"]["value"] for x in logs])
            count, sums[way], seconds = count + len(values), sums[way] + sum(values), seconds + took
    return (count, *sums), seconds


def whole_process(transfers):
    """Seconds and peak megabytes of `blockcite call`."""
    settings = Path(os.environ["BLOCKCITE_HOME"], "blockcite.toml")
    settings.write_text("[limits]\nscan_requests = 1000\n")
    with serve(busy_node(transfers)) as url:
        words = ["call", "list_recent_transfers", json.dumps(ARGUMENTS), "--rpc", url]
        command = [sys.executable, "-c", MEASURED, *words]
        took, done = timed(lambda: subprocess.run(command, capture_output=True, check=True))
    assert totals(json.loads(done.stdout)["data"])[0] == transfers
    return took, int(done.stderr.split()[-2]) / 1024


def run():
    with serve(busy_node(100_000)) as url:
        expected, web3 = theirs(url, 100_000)
        runs = [timed(lambda: ours(url)) for _ in range(5)]
    assert all(answer == expected for _, answer in runs)
    took = median(seconds for seconds, _ in runs)
    yield f"100,000 logs: blockcite {ms(took)}, HTTP and the gate included", None
    yield f"web3.py process_log alone {ms(web3)}: {web3 / took:.0f}x (30x)", web3 / took >= 30
    (quarter, _), (whole, peak) = whole_process(250_000), whole_process(1_000_000)
    growth = f"{whole / quarter:.1f}x the time of 250,000 (linear is 4x)"
    yield f"1,000,000 logs, whole process: {ms(whole)}, {growth}", whole / quarter < 4.4
    yield f"peak memory {peak:.0f} MB (under 300)", peak < 300

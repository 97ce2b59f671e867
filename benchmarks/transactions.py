"""`explain_transaction` on real transactions: what it decodes, and how many rounds it takes."""

import json
from collections import Counter
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import far_away
from tests.support.anvil import run_anvil
from tests.support.product import within
from tests.support.recorded import CHAINS, REAL, SETS, recording

WITH_STATE = "pevm-19929064"
WETH = "0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2"


def explained(url, recorded, hashes):
    async def work(session):
        asked = ({"chain_id": recorded.chain_id, "tx_hash": each} for each in hashes)
        calls = [("explain_transaction", arguments) for arguments in asked]
        return await session.gate.call_all(session.task("benchmark"), calls)

    results = within(work, rpc=url, chain=CHAINS[recorded.chain_id])
    assert not any(result.error for result in results)
    return results


def decoding():
    """The table was made with only the hashes that end in an even digit in view."""
    counts = {"studied": Counter(), "held out": Counter()}
    for recorded in map(recording, SETS):
        with recorded.node() as node:
            for result in explained(node.url, recorded, recorded.txs):
                tx_hash, data = result.arguments["tx_hash"], result.data
                counts["held out" if int(tx_hash, 16) % 2 else "studied"].update(
                    transactions=1,
                    logs=len(recorded.receipts[tx_hash]["logs"]),
                    undecoded=data["left_out"]["undecoded"],
                    calls=bool(data["selector"]),
                    unnamed=bool(data["selector"] and not data["function"]),
                )
    for name, n in counts.items():
        share = n["undecoded"] / n["logs"]
        yield (
            f"{name}, {n['transactions']} transactions: {share:.1%} of {n['logs']} logs undecoded "
            f"(under 25%), {n['unnamed'] / n['calls']:.0%} of calls unnamed",
            share < 0.25,
        )


def with_weths_decimals(recorded):
    """The set has only the slots that its block touched, and WETH's decimals are in slot 2."""
    alloc = deepcopy(recorded.fields["alloc"])
    alloc[WETH]["storage"][f"0x{2:064x}"] = f"0x{18:064x}"
    return alloc


def rounds():
    """Each on an endpoint that is new, with the pin, on the block's real contracts."""
    recorded = recording(WITH_STATE)
    with TemporaryDirectory() as folder:
        genesis = Path(folder, "genesis.json")
        blank = {"config": {"chainId": 1}, "gasLimit": "0x1c9c380", "difficulty": "0x0"}
        genesis.write_text(json.dumps(blank | {"alloc": with_weths_decimals(recorded)}))
        with run_anvil("--init", str(genesis)) as state:
            for traces in (True, False):
                tally = Counter()
                for tx_hash in recorded.txs:
                    with (
                        recorded.node(traces=traces, state=state.url) as node,
                        far_away(node.url, 0.05) as (url, count),
                    ):
                        explained(url, recorded, [tx_hash])
                        tally[count()[1]] += 1
                spread = ", ".join(f"{n} in {took}" for took, n in sorted(tally.items()))
                kind = "with" if traces else "without"
                yield f"rounds {kind} traces: {spread} (at most 4)", max(tally) <= 4


def run():
    if not REAL.is_dir():
        yield "skipped: it needs the recorded transactions in ../shared/recorded/real", None
        return
    yield from decoding()
    yield from rounds()

"""`profile --from` and `verify` of long lists, on anvil. It waits out the tools' rate limits."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.release import IN_PLACE
from tests.support.anvil import run_anvil
from tests.support.crowd import addresses, give_tokens


def with_fresh_rates(*args):
    done = IN_PLACE.blockcite(*args)
    return f"{done.seconds:,.0f} s and {done.peak:.0f} MB"


def run():
    for count, tokens in ((25, 200), (1000, 1), (10_000, 1)):
        with run_anvil() as node, TemporaryDirectory() as folder:
            listed, saved = Path(folder, "list.txt"), Path(folder, "report.json")
            listed.write_text("\n".join(holders := addresses(count)))
            give_tokens(node, holders, tokens)
            made = with_fresh_rates("profile", "--from", listed, "--rpc", node.url, "--out", saved)
            checked = with_fresh_rates("verify", saved, "--rpc", node.url)
            lines = json.loads(saved.read_bytes())["evidence"]
            size = f"{len(lines):,} lines, {saved.stat().st_size / 10**6:.0f} MB"
        held = sum(line["tool"] == "get_erc20_balance" for line in lines)
        yield (
            f"{count:,} addresses of {tokens} tokens: {size}; profile {made}, verify {checked}",
            held == count * tokens,
        )

"""`profile` of 100 addresses with 45 tokens each, the whole process, against the release."""

import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.release import RELEASE, version
from tests.support.anvil import run_anvil
from tests.support.crowd import addresses, give_tokens

HOLDERS, TOKENS, ROUNDS = 100, 45, 5


def balances_in(saved):
    lines = json.loads(saved.read_bytes())["evidence"]
    held = (line for line in lines if line["tool"] == "get_erc20_balance")
    return {(line["subject"], line["arguments"]["token"]): line["value"] for line in held}


def run():
    with (
        run_anvil() as node,
        TemporaryDirectory() as folder,
        version() as today,
        version(RELEASE) as release,
    ):
        listed, saved = Path(folder, "list.txt"), Path(folder, "report.json")
        listed.write_text("\n".join(holders := addresses(HOLDERS)))
        tokens = give_tokens(node, holders, TOKENS)
        held = {(holder, t): str(n + 1) for n, holder in enumerate(holders) for t in tokens}
        runs = {today: [], release: []}
        for code in [today, release] * ROUNDS:
            command = ("profile", "--from", listed, "--rpc", node.url, "--out", saved)
            runs[code].append(code.blockcite(*command))
            assert balances_in(saved) == held
    cpu, cpu_then = (median(each.cpu for each in runs[code]) for code in (today, release))
    peak, peak_then = (median(each.peak for each in runs[code]) for code in (today, release))
    ratio = cpu_then / cpu
    yield f"{cpu:.1f} s of CPU, against {cpu_then:.1f} s: {ratio:.1f}x (3x)", ratio >= 3
    ratio = peak_then / peak
    yield f"{peak:.0f} MB, against {peak_then:.0f} MB: {ratio:.1f}x (2x)", ratio >= 2

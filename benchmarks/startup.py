"""`blockcite call`, the whole process."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ms, race
from tests.support.anvil import run_anvil
from tests.support.product import LOCAL


def exit_code(*command):
    return subprocess.run(command, capture_output=True, check=True).returncode


def run():
    with run_anvil() as node:
        arguments = json.dumps({"chain_id": LOCAL, "address": node.accounts[0], "block": "latest"})
        ours = [
            Path(sys.executable).with_name("blockcite"),
            "call",
            "get_native_balance",
            arguments,
        ]
        took = race(
            9,
            ours=lambda: exit_code(*ours, "--rpc", node.url),
            web3=lambda: exit_code(sys.executable, "-c", "import web3"),
        )
    share = took["ours"] / took["web3"]
    yield f"blockcite {ms(took['ours'])}", None
    yield (
        f"import web3 {ms(took['web3'])}: blockcite takes {share:.2f} of it (under 0.5)",
        share < 0.5,
    )

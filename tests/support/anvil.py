"""A real node on loopback, and real contracts to put on it."""

import fcntl
import json
import os
import re
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import eth_abi
import requests
from eth_utils import keccak, to_checksum_address

ROOT = Path(__file__).parents[2]
NODE_MODULES = ROOT / "node_modules"


def foundry(program):
    found = list(NODE_MODULES.glob(f"@foundry-rs/{program}-*/bin/{program}"))
    assert found, f"{program} is not installed: run scripts/test, or `npm install`"
    return str(found[0])


@cache
def compiled(folder):
    """The creation code of our own contracts in `contracts/<folder>`, by name."""
    if folder == "demo":
        return json.loads((ROOT / "src/blockcite/local/contracts.json").read_text())
    script = ROOT / "scripts/compile_contracts.js"
    inputs = [script, NODE_MODULES / ".package-lock.json", *sorted(ROOT.glob("contracts/*/*.sol"))]
    digest = keccak(b"".join(path.name.encode() + path.read_bytes() for path in inputs)).hex()
    # solc takes seconds, so the workers of a run share what it gives, as later runs do.
    (kept := NODE_MODULES / f".cache/contracts/{digest[:16]}").mkdir(parents=True, exist_ok=True)
    with (kept / f"{folder}.json").open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not file.seek(0, os.SEEK_END):
            file.write(subprocess.check_output(["node", script, ROOT / "contracts" / folder]))
        file.seek(0)
        return json.load(file)


def artifact(path):
    """The makers' own creation code, from their npm package."""
    code = json.loads((NODE_MODULES / path).read_text())["bytecode"]
    return (code["object"] if isinstance(code, dict) else code).removeprefix("0x")


def encode(signature, *args):
    """ABI arguments for `name(types)`, without the selector."""
    types = signature[signature.index("(") :]
    if types == "()":
        return b""
    return eth_abi.encode(
        [part.to_type_str() for part in eth_abi.grammar.parse(types).components], args
    )


def calldata(signature, *args):
    return keccak(text=signature)[:4] + encode(signature, *args)


class Anvil:
    def __init__(self, url):
        self.url, self._http = url, requests.Session()
        self._http.trust_env = False  # reading the environment is half of each request's cost
        self.accounts = [to_checksum_address(a) for a in self.rpc("eth_accounts")]

    def rpc(self, method, *params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = self._http.post(self.url, json=request, timeout=60).json()
        assert "error" not in reply, reply
        return reply["result"]

    def rpc_all(self, method, params):
        """One batch, which anvil works through in any order."""
        batch = [{"jsonrpc": "2.0", "id": 1, "method": method, "params": p} for p in params]
        replies = self._http.post(self.url, json=batch, timeout=60).json()
        assert not [reply for reply in replies if "error" in reply]

    @property
    def head(self):
        return int(self.rpc("eth_blockNumber"), 16)

    def transact(self, **fields):
        fields = {"from": self.accounts[0], "gas": hex(25_000_000)} | fields
        tx_hash = self.rpc("eth_sendTransaction", fields)
        while not (receipt := self.rpc("eth_getTransactionReceipt", tx_hash)):
            time.sleep(0.001)
        return receipt

    def deploy(self, code, types="()", *args):
        receipt = self.transact(data="0x" + code + encode(types, *args).hex())
        assert receipt["status"] == "0x1"
        return to_checksum_address(receipt["contractAddress"])

    def send(self, to, signature, *args, sender=None, value=0):
        data = "0x" + calldata(signature, *args).hex()
        sender = {"from": sender or self.accounts[0]}
        receipt = self.transact(to=to, data=data, value=hex(value), **sender)
        assert receipt["status"] == "0x1", signature
        return receipt

    def token(self, name, symbol, decimals):
        """One of the demo's plain tokens, which `accounts[0]` can `mint(address,uint256)`."""
        return self.deploy(
            compiled("demo")["Token"], "(string,string,uint8)", name, symbol, decimals
        )

    def v2_pool(self, token_a, amount_a, token_b, amount_b):
        """A funded pair from Uniswap's own bytecode. Returns the pair and its factory."""
        code = artifact("@uniswap/v2-core/build/UniswapV2Factory.json")
        factory = self.deploy(code, "(address)", self.accounts[0])
        self.send(factory, "createPair(address,address)", token_a, token_b)
        pair = self.cast("call", factory, "getPair(address,address)(address)", token_a, token_b)
        self.send(token_a, "mint(address,uint256)", pair, amount_a)
        self.send(token_b, "mint(address,uint256)", pair, amount_b)
        self.send(pair, "mint(address)", self.accounts[0])
        return pair, factory

    def cast(self, *args):
        """The second opinion: what Foundry's `cast` prints."""
        command = [foundry("cast"), *map(str, args), "--rpc-url", self.url]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


@contextmanager
def run_anvil(*flags):
    with TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        command = [foundry("anvil"), "--port", "0", "--cache-path", folder, "--hardfork", "prague"]
        node = subprocess.Popen([*command, *flags], stdout=log, stderr=log)
        try:
            while not (found := re.search(r"Listening on (\S+)\n", Path(log.name).read_text())):
                assert node.poll() is None, Path(log.name).read_text()
                time.sleep(0.01)
            yield Anvil(f"http://{found[1]}")
        finally:
            node.kill()
            node.wait()

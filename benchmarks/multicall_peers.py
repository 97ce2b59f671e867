"""The multicall libraries on PyPI, each in a process of its own, since their pins clash with ours.

Run as a program, in a peer's own environment, this file reads balances whenever it is asked to.
"""

import asyncio
import json
import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

REQUIREMENTS = ("multicall==0.15.2", "w3multicall==0.3.1", "dank-mids==4.20.216")
BALANCE_OF = "balanceOf(address)(uint256)"


@contextmanager
def installed():
    """The interpreter of a temporary environment that has them all."""
    with TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "bin/python")
        subprocess.run([python, "-m", "pip", "install", "-qq", *REQUIREMENTS], check=True)
        yield python


@contextmanager
def started(python, name, url, pairs):
    """A function that reads the balance of each (holder, token), `size` to a multicall."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python, "-I", __file__, name, url], **pipes) as peer:

        def read(size):
            print(size, file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        try:
            print(json.dumps(pairs), file=peer.stdin, flush=True)
            yield read
        finally:
            peer.kill()


def multicall(w3):
    from multicall import Call, Multicall
    from multicall.multicall import batcher

    def read(pairs, size):
        batcher.step = size
        calls = [
            Call(token, [BALANCE_OF, holder], [(n, None)])
            for n, (holder, token) in enumerate(pairs)
        ]
        found = Multicall(calls, block_id=w3.eth.block_number, _w3=w3)()
        return [found[n] for n in range(len(pairs))]

    return read


def w3multicall(w3):
    from w3multicall.multicall import W3Multicall

    def read(pairs, size):
        def part(start):
            some = pairs[start : start + size]
            calls = [W3Multicall.Call(token, BALANCE_OF, holder) for holder, token in some]
            return W3Multicall(w3, calls=calls).call(block)

        block = w3.eth.block_number
        with ThreadPoolExecutor(20) as threads:
            return [n for found in threads.map(part, range(0, len(pairs), size)) for n in found]

    return read


def dank_mids(w3):
    os.environ["TYPEDENVS_SHUTUP"] = "1"
    os.environ["DANKMIDS_USE_FULL_REQUEST"] = "1"  # anvil wants every field of JSON-RPC
    from dank_mids import instances, setup_dank_w3_from_sync

    dank, loop, chain_id = setup_dank_w3_from_sync(w3), asyncio.get_event_loop(), w3.eth.chain_id

    async def read(pairs, size):
        block = await dank.eth.block_number
        for controller in instances[chain_id]:
            controller.batcher.step = size
        calls = [{"to": token, "data": f"0x70a08231{holder[2:]:0>64}"} for holder, token in pairs]
        replies = await asyncio.gather(*(dank.eth.call(call, block) for call in calls))
        return list(map(int.from_bytes, replies))

    return lambda pairs, size: loop.run_until_complete(read(pairs, size))


PEERS = {peer.__name__: peer for peer in (multicall, w3multicall, dank_mids)}


def _loopback_only(event, arguments):
    if event == "socket.getaddrinfo" or event == "socket.connect":
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        assert host == "127.0.0.1", f"a peer reached for {host}"


def _serve(name, url):
    sys.addaudithook(_loopback_only)
    answers, sys.stdout = sys.stdout, sys.stderr  # a library may print
    from multicall.constants import MULTICALL3_BYTECODE
    from web3 import Web3

    w3 = Web3(Web3.HTTPProvider(url), middleware=[])
    multicall3 = "0xcA11bde05977b3631167028862bE2a173976CA11"
    w3.provider.make_request("anvil_setCode", [multicall3, MULTICALL3_BYTECODE])
    w3.provider.make_request("evm_mine", [])
    read, pairs = PEERS[name](w3), json.loads(input())
    for size in sys.stdin:
        print(json.dumps(read(pairs, int(size))), file=answers, flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])

"""10,000 balances through `blockcite.connect`, 50 ms added to each request, batches of 100."""

import os
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory
from unittest.mock import patch

import blockcite
from benchmarks import multicall_peers
from benchmarks.harness import far_away, ms, race, timed
from benchmarks.peer import ERC20, batched, connect
from blockcite.evm.rpc.coalesce import pieces
from blockcite.evm.values import Address
from tests.support.anvil import run_anvil
from tests.support.crowd import addresses, give_tokens

SEPOLIA = 11155111
"""The peers know only public chains, so anvil takes the id of one."""
BATCH = 100
SIZES = (250, 500, 1000, 2500)
"""Of a peer's multicalls. Each peer runs with the one at which it is fastest."""


def ours(url, pairs):
    Address.of.cache_clear()  # a real caller's addresses are new to it
    Address.parse.cache_clear()
    with blockcite.connect("sepolia", url) as chain:
        calls = [{"holder": holder, "token": token, "block": "latest"} for holder, token in pairs]
        results = chain.call_all("get_erc20_balance", calls)
    return [int(result.data["raw_amount"]) for result in results]


def ours_on_a_new_endpoint(url, pairs):
    with TemporaryDirectory() as home, patch.dict(os.environ, BLOCKCITE_HOME=home):
        return ours(url, pairs)


def theirs(url, pairs):
    w3 = connect(url)
    block, tokens = w3.eth.block_number, {token for _, token in pairs}
    getters = {token: w3.eth.contract(token, abi=ERC20).functions.balanceOf for token in tokens}

    def ask(holder, token):
        return getters[token](holder).call(block_identifier=block)

    batches = ([partial(ask, *pair) for pair in some] for some in pieces(pairs, BATCH))
    return [balance for batch in batches for balance in batched(w3, batch)]


def at_its_best(read):
    read(SIZES[0])
    took = {size: min(timed(partial(read, size))[0] for _ in range(2)) for size in SIZES}
    return partial(read, min(took, key=took.get))


def run():
    with ExitStack() as stack:
        python = stack.enter_context(multicall_peers.installed())
        node = stack.enter_context(run_anvil("--chain-id", str(SEPOLIA)))
        url, count = stack.enter_context(far_away(node.url, 0.05, batch_cap=BATCH))
        tokens = give_tokens(node, holders := addresses(1000), 10, decimals=6)
        pairs = [(holder, token) for holder in holders for token in tokens]
        peers = {
            name: at_its_best(
                stack.enter_context(multicall_peers.started(python, name, url, pairs))
            )
            for name in multicall_peers.PEERS
        }
        took = race(
            5,
            ours=partial(ours, url, pairs),
            first=partial(ours_on_a_new_endpoint, url, pairs),
            web3=partial(theirs, url, pairs),
            **peers,
        )
        count()
        ours(url, pairs)
        requests, rounds = count()
    yield f"blockcite {ms(took['ours'])}, in {rounds} rounds and {requests} HTTP requests", None
    yield f"its first run on an endpoint {ms(took['first'])}", None
    ratio = took["web3"] / took["ours"]
    yield f"web3.py batch_requests {ms(took['web3'])}: {ratio:.1f}x (20x)", ratio >= 20
    for name in sorted(peers, key=took.get):
        ratio, is_fastest = took[name] / took["ours"], name == min(peers, key=took.get)
        line = f"{name} {ms(took[name])}, {peers[name].args[0]:,} to a multicall: {ratio:.2f}x"
        yield (f"{line} (1x)", ratio >= 1) if is_fastest else (line, None)

"""500 ERC-20 balances through the gate, audit on, on loopback."""

from functools import partial

import requests

from benchmarks.harness import ms, race
from benchmarks.peer import ERC20, batched, connect
from blockcite.evm.values import Address, keccak
from tests.support.anvil import calldata, run_anvil
from tests.support.product import LOCAL, within

HOLDERS = [str(Address.of(keccak(n.to_bytes(2))[:20])) for n in range(500)]


def ours(url, token):
    async def work(session):
        task = session.task("benchmark", max_calls=500)
        await session.pin_main_chain(task)
        fixed = {"chain_id": LOCAL, "token": token, "block": "latest"}
        calls = [("get_erc20_balance", fixed | {"holder": holder}) for holder in HOLDERS]
        return await session.gate.call_all(task, calls)

    Address.of.cache_clear()  # a real caller's addresses are new to it
    return [int(result.data["raw_amount"]) for result in within(work, rpc=url)]


def theirs(url, token):
    w3 = connect(url)
    balance_of = w3.eth.contract(token, abi=ERC20).functions.balanceOf
    return batched(w3, [partial(balance_of, holder) for holder in HOLDERS])


def raw(url, batch):
    replies = sorted(requests.post(url, json=batch, timeout=30).json(), key=lambda r: r["id"])
    return [int(reply["result"], 16) for reply in replies]


def run():
    with run_anvil() as node:
        token = node.token("Dollar", "D", 6)
        for n, holder in enumerate(HOLDERS[::10]):
            node.send(token, "mint(address,uint256)", holder, n + 1)
        reads = [
            {"to": token, "data": "0x" + calldata("balanceOf(address)", h).hex()} for h in HOLDERS
        ]
        batch = [
            {"jsonrpc": "2.0", "id": n, "method": "eth_call", "params": [read, "latest"]}
            for n, read in enumerate(reads)
        ]
        took = race(
            9,
            ours=lambda: ours(node.url, token),
            web3=lambda: theirs(node.url, token),
            raw=lambda: raw(node.url, batch),
        )
    yield f"blockcite {ms(took['ours'])}", None
    ratio = took["web3"] / took["ours"]
    yield f"web3.py batch_requests {ms(took['web3'])}: {ratio:.1f}x (5x)", ratio >= 5
    yield (
        f"one raw batch {ms(took['raw'])}: blockcite takes {took['ours'] / took['raw']:.1f}x",
        None,
    )

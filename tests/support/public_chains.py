"""Stand-ins for a public chain: its id, its age, tokens at their real addresses, and its endpoints.

None was checked against the live service. The limits are those that its users report.
"""

from bisect import bisect_right
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from eth_utils import keccak

from blockcite.evm.chains import known_chains
from tests.support.anvil import compiled
from tests.support.personalities import personalities
from tests.support.proxy import (
    STATE_METHODS,
    RateLimit,
    ask,
    batch_cap,
    fail,
    on,
    per_call,
    proxy,
    range_cap,
    result,
)

CHAINS = {chain.name: chain for chain in known_chains()}
MULTICALL3 = "0xcA11bde05977b3631167028862bE2a173976CA11"
_TOKEN_SLOTS = range(3, 7)  # name, symbol, decimals and owner


def faults_of(url):
    host, known = urlsplit(url).hostname, personalities()
    by_host = {
        "publicnode.com": known["publicnode"],
        "drpc.org": known["drpc"],
        # Reported of its gateway for Base, and assumed of the others.
        "tenderly.co": (range_cap(1000, -32602, "block range exceeds the limit of {most}"),),
        "base.org": (
            batch_cap(10, -32014, "maximum 10 calls in 1 batch"),
            RateLimit(20, 30, ("eth_call",), -32016, "over rate limit", 429),
            on("eth_getLogs", fail(-32011, "request limit reached")),
        ),
        "optimism.io": known["optimism"],
        "arbitrum.io": (
            *known["arbitrum"],
            range_cap(30_000, -32000, "block range exceeds the limit of {most}"),
        ),
        "bnbchain.org": known["bsc-dataseed"],
        "avax.network": (
            range_cap(
                2048,
                -32000,
                "requested too many blocks from {first} to {last}, maximum is set to {most}",
            ),
        ),
        "gnosischain.com": known["nethermind"],
        "ethpandaops.io": known["geth"],
    }
    return next(faults for end, faults in by_host.items() if host.endswith(end))


@contextmanager
def endpoints(anvil, urls, age):
    """A proxy with the limits of each URL, in their order."""
    with ExitStack() as stack:
        yield [stack.enter_context(proxy(anvil.url, *faults_of(url), age)) for url in urls]


def move_to(anvil, address, contract, slots=()):
    anvil.rpc("anvil_setCode", address, anvil.rpc("eth_getCode", contract, "latest"))
    for slot in map(hex, slots):
        value = anvil.rpc("eth_getStorageAt", contract, slot, "latest")
        anvil.rpc("anvil_setStorageAt", address, slot, value)
    return address


def token_at(anvil, address, symbol, decimals=18):
    return move_to(anvil, address, anvil.token(symbol, symbol, decimals), _TOKEN_SLOTS)


def deploy_multicall(anvil):
    move_to(anvil, MULTICALL3, anvil.deploy(compiled("multicall")["Aggregator"]))


def aged(anvil, head, block_seconds, ago):
    """Shows anvil's few blocks as part of a chain of `head`, with empty ones between them.

    `ago` says how many blocks before the head some of them are. Each other follows the one before.
    """
    anvil.rpc("anvil_mine", 2)
    newest = anvil.rpc("eth_getBlockByNumber", "latest", False)
    ago, shown = ago | {anvil.head - 1: 1}, [0]
    for real in range(1, anvil.head + 1):
        shown.append(head - ago[real] if real in ago else shown[-1] + 1)
    assert shown == sorted(set(shown)) and shown[-1] == head

    def at_or_before(number):
        return bisect_right(shown, int(number, 16)) - 1

    def dated(header, number):
        time = int(newest["timestamp"], 16) - int((head - number) * block_seconds)
        return header | {"number": hex(number), "timestamp": hex(time)}

    def header(number, send):
        if shown[real := at_or_before(hex(number))] == number:
            return dated(ask(send, "eth_getBlockByNumber", hex(real), False), number)
        return dated(newest, number) | {"hash": "0x" + keccak(number).hex()}

    def logs(call, send):
        (query,) = call["params"]
        if "fromBlock" in query:
            first = at_or_before(hex(int(query["fromBlock"], 16) - 1)) + 1
            if first > (last := at_or_before(query["toBlock"])):
                return []
            query = query | {"fromBlock": hex(first), "toBlock": hex(last)}
        found = ask(send, "eth_getLogs", query)
        return [log | {"blockNumber": hex(shown[int(log["blockNumber"], 16)])} for log in found]

    @per_call
    def fault(call, send):
        method, params = call["method"], call["params"]
        if method == "eth_blockNumber":
            return result(call, hex(head))
        if method == "eth_getBlockByNumber":
            number = head if params[0] == "latest" else int(params[0], 16)
            return result(call, header(number, send) if number <= head else None)
        if method == "eth_getBlockByHash":
            found = ask(send, method, *params)
            return result(call, found and dated(found, shown[int(found["number"], 16)]))
        if method == "eth_getLogs":
            return result(call, logs(call, send))
        if method in STATE_METHODS and str(params[-1]).startswith("0x"):
            call = call | {"params": [*params[:-1], hex(at_or_before(params[-1]))]}
        return send(call)

    return fault

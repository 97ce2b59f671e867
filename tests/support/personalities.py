"""Stand-ins for real clients and providers: their reported limits, in their reported words.

    with proxy(anvil.url, *PERSONALITIES["alchemy-free"]) as p: ...

None was checked against the live service. `personalities(scale)` divides the large limits, so
that a short chain meets them.
"""

from tests.support.proxy import (
    STATE_METHODS,
    batch_cap,
    every,
    fail,
    give,
    needs_address,
    older_than,
    on,
    range_cap,
    refuse,
    reordered,
    result_cap,
    when,
)

_LOGS = ("eth_getLogs",)
_ALCHEMY = (
    "ou can make eth_getLogs requests with up to a {most} block range. Based on your parameters, "
    "this block range should work: [{first:#x}, {end:#x}]"
)
_ALCHEMY_FREE = f"Under the Free tier plan, y{_ALCHEMY}. Upgrade to PAYG for expanded block range."
_INFURA = (
    "query returned more than {most} results. Try with this block range [{first:#x}, {end:#x}]"
)
_CLOUDFLARE = "Invalid eth_getLogs request. 'fromBlock'-'toBlock' range too large. Max range: "
_ARCHIVE = "Archive requests require a personal token"
_BLOCKED = "Request blocked. Details: blocked parameter: params.0.address.#"


def _names_ten_contracts(call):
    return call["method"] == "eth_getLogs" and len(call["params"][0].get("address", ())) >= 10


def personalities(scale=1):
    def n(limit):
        return max(limit // scale, 12)

    trie = older_than(128, fail(-32000, "missing trie node 5f3c (path ) state is not available"))
    return {
        "geth": (batch_cap(n(1000), shape="array"), trie),
        "reth": (
            range_cap(n(100_000), -32602, "query exceeds max block range {most}"),
            result_cap(
                n(20_000),
                -32602,
                "query exceeds max results {most}, retry with the range {first}-{end}",
            ),
            older_than(n(10_064), fail(-32603, "state at block #1 is pruned")),
        ),
        "reth-silently-pruned": (older_than(n(10_064), give([]), _LOGS),),
        "nethermind": (
            batch_cap(n(1024), -32005, "Batch size limit exceeded"),
            result_cap(
                n(20_000), -32005, "Too many logs requested. Max logs per response is {most}."
            ),
        ),
        "erigon": (
            batch_cap(n(100), -32000, "batch limit {most} exceeded: {size} requests given"),
            reordered,
            range_cap(
                n(1000),
                -32602,
                "query block range exceeds server limit, narrow your filter: {most}",
            ),
            result_cap(
                n(20_000), -32602, "query returns too many logs, narrow your filter: {most}"
            ),
        ),
        "alchemy": (range_cap(n(500), -32600, f"Y{_ALCHEMY}", 400),),
        "alchemy-free": (
            range_cap(10, -32600, _ALCHEMY_FREE, 400),
            every(41, fail(429, "Your app has exceeded its compute units per second capacity.")),
        ),
        "infura": (
            every(7, refuse(-32005, "project ID request rate exceeded", 429)),
            range_cap(n(10_000), -32602, "range {size} exceeds limit of {most}"),
            result_cap(n(10_000), -32005, _INFURA),
        ),
        "quicknode": (
            range_cap(n(10_000), -32614, "eth_getLogs is limited to a {most:,} range", 413),
        ),
        "quicknode-free": (
            range_cap(5, -32615, "eth_getLogs is limited to a {most} range", 413),
            every(53, fail(-32012, "credits limited to 6000/sec")),
        ),
        "publicnode": (
            needs_address(),
            when(_names_ten_contracts, fail(-32602, _BLOCKED)),
            range_cap(n(50_000), -32701, "exceed maximum block range: {most}"),
            older_than(100, fail(-32602, _ARCHIVE, 403), (*STATE_METHODS, *_LOGS)),
        ),
        "drpc": (
            batch_cap(
                3, 31, "Batch of more than 3 requests are not allowed on free tier", shape="each"
            ),
            range_cap(100, 35, "ranges over 10000 blocks are not supported on freetier", 400),
        ),
        "ankr": (range_cap(n(3000), -32600, "block range is too wide"),),
        "cloudflare": (
            every(9, refuse(-32046, "Cannot fulfill request")),
            range_cap(n(800), -32047, f"{_CLOUDFLARE}{n(800)}"),
        ),
        "bsc": (range_cap(n(5000), -32000, "exceed maximum block range: {most}"),),
        "bsc-dataseed": (on("eth_getLogs", fail(-32005, "limit exceeded")), trie),
        "base": (
            batch_cap(10, -32014, "maximum 10 calls in 1 batch"),
            range_cap(n(10_000), -32011, "no backend is currently healthy to serve traffic", 503),
        ),
        "optimism": (
            batch_cap(10, -32014, "too many RPC calls in batch request", 413),
            every(11, refuse(-32016, "over rate limit", 429)),
            range_cap(n(10_000), -32062, "Block range is too large"),
            result_cap(n(20_000), -32020, "backend response too large", 500),
        ),
        "arbitrum": (
            result_cap(n(10_000), -32000, "logs matched by query exceeds limit of {most}"),
            trie,
        ),
    }


PERSONALITIES = personalities()

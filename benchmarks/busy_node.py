"""A stand-in node with more logs than anvil can hold: one token, 50 transfers in every block."""

import json

from aiohttp import web

from benchmarks.peer import TRANSFER

ME, TOKEN = "0x" + "11" * 20, "0x" + "22" * 20
PER_BLOCK, MOST_LOGS = 50, 10_000


def _word(value):
    return f"0x{value:064x}"


def _template(places, side):
    """The logs of one block as JSON, with gaps for what differs between blocks."""
    logs = []
    for place in places:
        parties = [_word(int(ME, 16)), f"0x{'0' * 24}{place + 16:02x}{'3' * 22}@block@"]
        log = {
            "address": TOKEN,
            "topics": [TRANSFER, *(parties if side == 1 else reversed(parties))],
            "data": f"0x{'0' * 46}@block@{place:02x}",
            "blockNumber": "@number@",
            "blockHash": f"0x{'b' * 48}@block@",
            "transactionHash": f"0x{'c' * 46}{place:02x}@block@",
            "transactionIndex": hex(place),
            "logIndex": hex(place),
            "removed": False,
        }
        logs.append(json.dumps(log, separators=(",", ":")))
    return ",".join(logs).encode()


_BY_SIDE = {1: _template(range(0, PER_BLOCK, 2), 1), 2: _template(range(1, PER_BLOCK, 2), 2)}


def _logs(query):
    """Like Infura, it refuses a long list and suggests a range."""
    if "blockHash" in query:
        first = last = int(query["blockHash"][-16:], 16)
    else:
        first, last = max(int(query["fromBlock"], 16), 1), int(query["toBlock"], 16)
    most = 2 * MOST_LOGS // PER_BLOCK
    if last - first >= most:
        hint = f"Try with this block range [{hex(first)}, {hex(first + most - 1)}]"
        error = {"code": -32005, "message": f"query returned more than 10000 results. {hint}"}
        return b'"error":' + json.dumps(error).encode()
    template = _BY_SIDE[max(len(query["topics"]) - 1, 1)]
    blocks = (
        template.replace(b"@block@", b"%016x" % n).replace(b"@number@", b"0x%x" % n)
        for n in range(first, last + 1)
    )
    return b'"result":[%b]' % b",".join(blocks)


def busy_node(transfers):
    head = transfers // PER_BLOCK

    def answer(method, params):
        if method == "eth_getLogs":
            return _logs(params[0])
        result = {"eth_chainId": hex(31337), "eth_call": _word(6), "eth_getBalance": "0x0"}.get(
            method
        )
        if method == "eth_getBlockByNumber":
            n = head if params[0] == "latest" else int(params[0], 16)
            result = {"number": hex(n), "hash": f"0x{'b' * 48}{n:016x}", "timestamp": hex(12 * n)}
        return b'"result":' + json.dumps(result).encode()

    def reply(call):
        return b'{"jsonrpc":"2.0","id":%d,%b}' % (
            call["id"],
            answer(call["method"], call["params"]),
        )

    async def handle(request):
        calls = await request.json()
        body = b"[%b]" % b",".join(map(reply, calls)) if isinstance(calls, list) else reply(calls)
        return web.Response(body=body, content_type="application/json")

    return handle

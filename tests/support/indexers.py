"""What can tell where an address took part: an Etherscan-style indexer, and a node's traces.

lists = lists_of(history.mined, history.subject)
with account_indexer(history.subject, *spoiled(lists, history.first, history.last)) as server:
    call(..., chains={"local": {"indexer": {"url": server.url}}})
with proxy(anvil.url, ONLY_TRACES["ots"]) as front: ...
"""

import random
import time

from tests.support.histories import payments_in
from tests.support.proxy import error, per_call
from tests.support.services import NONE_FOUND, refusal, service

LONGEST_PAGE, WINDOW = 1000, 10_000
"""A longer page is cut without a word. Page numbers reach no further than the window."""

TRACE_FAMILIES = ("debug", "trace", "ots")
_TYPES = {"SELFDESTRUCT": "self-destruct"}


def only_traces(*families):
    """A proxy's fault: the trace methods of every other family do not exist."""

    @per_call
    def fault(call, send):
        family = call["method"].partition("_")[0]
        if family in TRACE_FAMILIES and family not in families:
            words = f"the method {call['method']} does not exist/is not available"
            return error(call, -32601, words)
        return send(call)

    return fault


NO_TRACES = only_traces()
ONLY_TRACES = {family: only_traces(family) for family in TRACE_FAMILIES}


def lists_of(mined, address):
    """By action, the true rows of an address. Like Etherscan's, they hold failures too."""
    lists = {"txlist": [], "txlistinternal": []}
    for each in mined:
        rows = [("txlist", _outer_row(each, mined[-1].header))]
        rows += [("txlistinternal", row) for row in _inner_rows(each)]
        for action, row in rows:
            if address in (row["from"], row["to"], row["contractAddress"]):
                lists[action].append(row)
    return lists


def _decimal(quantity):
    return str(int(quantity, 16))


def _place(mined):
    number, timestamp = (_decimal(mined.header[key]) for key in ("number", "timestamp"))
    return {"blockNumber": number, "timeStamp": timestamp, "hash": mined.tx["hash"]}


def _outer_row(mined, head):
    header, tx, receipt, _ = mined
    succeeded = int(receipt["status"], 16)
    return _place(mined) | {
        "blockHash": header["hash"],
        **{key: _decimal(tx[key]) for key in ("nonce", "transactionIndex", "value", "gas")},
        **{key: _decimal(receipt[key]) for key in ("cumulativeGasUsed", "gasUsed")},
        "from": tx["from"],
        "to": tx["to"] or "",
        "gasPrice": _decimal(receipt["effectiveGasPrice"]),
        "input": tx["input"],
        "methodId": tx["input"][:10],
        "functionName": "",
        "contractAddress": receipt["contractAddress"] or "",
        "txreceipt_status": str(succeeded),
        "confirmations": str(int(head["number"], 16) - int(header["number"], 16) + 1),
        "isError": str(1 - succeeded),
    }


def _inner_rows(mined):
    for frame, path, is_undone in payments_in(mined.trace):
        if not path:
            continue
        creates, target = frame["type"].startswith("CREATE"), frame.get("to") or ""
        yield _place(mined) | {
            "from": frame["from"],
            "to": "" if creates else target,
            "contractAddress": target if creates else "",
            **{key: _decimal(frame[key]) for key in ("value", "gas", "gasUsed")},
            "input": "",
            "type": _TYPES.get(frame["type"], frame["type"].lower()),
            "traceId": "_".join(map(str, (0, *path))),
            "isError": str(int(is_undone)),
            "errCode": "execution reverted" if "error" in frame else "",
        }


def without_blocks(lists, blocks):
    return {
        action: [row for row in rows if int(row["blockNumber"]) not in blocks]
        for action, rows in lists.items()
    }


def spoiled(lists, first, last, seed=0, *, omits=0.3, repeats=0.3, invents=3):
    """The lists with lies in them, and the strays: rows that are outside `first` to `last`.

    `omits` and `repeats` are shares of the true rows. `invents` counts the lies of each sort.
    """
    draw = random.Random(seed)

    def noise(size):
        return "0x" + draw.randbytes(size).hex()

    def moved(row, low, high):
        return row | {"blockNumber": str(draw.randint(low, high))}

    lies = (
        lambda row: moved(row, first, last) | {"hash": noise(32)},
        lambda row: moved(row, first, last),
        lambda row: row | {"from": noise(20)},
        lambda row: row | {"from": row["to"] or noise(20), "to": row["from"]},
        lambda row: row | {"value": str(int(row["value"]) + draw.randrange(1, 10**18))},
        lambda row: row | {"isError": str(1 - int(row["isError"]))},
    )
    told, strays = {}, {}
    for action, rows in lists.items():
        kept = [row for row in rows if draw.random() >= omits]
        kept += [row for row in kept if draw.random() < repeats]
        count = invents if rows else 0
        told[action] = kept + [lie(row) for lie in lies for row in draw.choices(rows, k=count)]
        outside = ((0, max(first - 1, 0)), (last + 1, last + 3), (10**9, 2 * 10**9))
        strays[action] = [
            moved(row, *span) for span in outside for row in draw.choices(rows, k=min(count, 1))
        ]
    return told, strays


def account_indexer(address, lists, strays=None, seconds=0):
    """Serves the lists of one address. `strays` are listed whatever range is asked for."""

    def answer(request):
        time.sleep(seconds)
        query = {key.lower(): value for key, value in request.query.items()}
        if query.get("module") != "account" or (action := query.get("action")) not in lists:
            return refusal("Error! Missing Or invalid Action name")
        size, page = int(query.get("offset", LONGEST_PAGE)), int(query.get("page", 1))
        if size * page > WINDOW:
            return refusal(
                "Result window is too large, "
                f"PageNo x Offset size must be less than or equal to {WINDOW}"
            )
        if action == "txlistinternal" and "txhash" in query:
            rows = [row for row in lists[action] if row["hash"] == query["txhash"]]
        elif query.get("address", "").lower() == address.lower():
            first, last = int(query.get("startblock", 0)), int(query.get("endblock", 2**62))
            rows = [row for row in lists[action] if first <= int(row["blockNumber"]) <= last]
            rows += (strays or {}).get(action, [])
        else:
            rows = []
        rows.sort(key=lambda row: int(row["blockNumber"]), reverse=query.get("sort") == "desc")
        size = min(size, LONGEST_PAGE)
        rows = rows[(page - 1) * size : page * size]
        return {"status": "1", "message": "OK", "result": rows} if rows else NONE_FOUND

    return service(answer, "/api")

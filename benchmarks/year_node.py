"""A stand-in archive node with no traces: a year of blocks, in a few of which one account acts."""

import asyncio
import random
from bisect import bisect_right
from collections import Counter
from itertools import accumulate

from aiohttp import web
from eth_utils import keccak

from tests.support.anvil import calldata, encode
from tests.support.histories import NATIVE, TRANSFER, Mined, rows_of
from tests.support.proxy import STATE_METHODS

ME, TOKEN, PAYER, MINER = ("0x" + byte * 20 for byte in ("11", "22", "33", "44"))
OPENING, YEAR = 1_000_000, 2_628_000
HEAD = OPENING + YEAR
DELAY, MOST_CALLS = 0.05, 100

_GENESIS_TIME, _BASE_FEE, _FIRST_NONCE = 1_700_000_000, 10**9, 7
_OPENING_BALANCES = {NATIVE: 10**22, TOKEN: 10**13}
_SHARES = {"sent": 40, "received": 35, "from_contract": 10, "token_out": 8, "token_in": 7}
_HASH_PREFIX = "0x" + "b" * 48
_CODE = dict.fromkeys((TOKEN, PAYER), "0x60806040")


class Refusal(Exception):
    """Its arguments are a JSON-RPC error's code and message."""


def _word(value):
    return f"0x{value:064x}"


def _topic(address):
    return _word(int(address, 16))


def _data(signature, *args):
    return "0x" + calldata(signature, *args).hex()


def _bloom(logs):
    bits = 0
    for item in (item for log in logs for item in (log["address"], *log["topics"])):
        digest = keccak(hexstr=item)
        for at in (0, 2, 4):
            bits |= 1 << int.from_bytes(digest[at : at + 2]) % 2048
    return f"0x{bits:0512x}"


def _empty_header(number):
    roots = ("sha3Uncles", "stateRoot", "transactionsRoot", "receiptsRoot", "mixHash")
    return dict.fromkeys(roots, _word(number)) | {
        "number": hex(number),
        "hash": f"{_HASH_PREFIX}{number:016x}",
        "parentHash": f"{_HASH_PREFIX}{max(number - 1, 0):016x}",
        "timestamp": hex(_GENESIS_TIME + 12 * number),
        "miner": MINER,
        "baseFeePerGas": hex(_BASE_FEE),
        "gasLimit": hex(30_000_000),
        "gasUsed": "0x0",
        "difficulty": "0x0",
        "nonce": "0x" + "00" * 8,
        "extraData": "0x",
        "logsBloom": _bloom([]),
        "uncles": [],
        "withdrawals": [],
        "transactions": [],
    }


def _matches(wanted, value):
    choices = [wanted] if isinstance(wanted, str) else wanted
    return not choices or value in [choice.lower() for choice in choices]


class Year:
    """`mined` has every transaction, and `rows` the true movements of `ME` after `OPENING`."""

    def __init__(self, active, seed=1):
        self._random, self._nonces = random.Random(seed), Counter({ME: _FIRST_NONCE})
        self._people = [self._noise(20) for _ in range(40)]
        numbers = sorted(self._random.sample(range(OPENING + 1, HEAD + 1), active))
        deeds = self._random.choices(list(_SHARES), list(_SHARES.values()), k=active)
        self._blocks = {n: self._block(n, deed) for n, deed in zip(numbers, deeds, strict=True)}
        self.mined = [each for block in self._blocks.values() for each in block]
        self.rows = rows_of(self.mined, ME, weth="")
        self._by_hash = {each.tx["hash"]: each for each in self.mined}
        self._logs = [log for each in self.mined for log in each.receipt["logs"]]
        self._sent_in = [row.block for row in self.rows if row.kind == "fee"]
        self._balances = {}
        for asset, opening in _OPENING_BALANCES.items():
            rows = [row for row in self.rows if row.asset == asset]
            running = accumulate((row.change_for(ME) for row in rows), initial=opening)
            self._balances[asset] = [row.block for row in rows], list(running)

    def balance(self, asset, number):
        blocks, running = self._balances[asset]
        return running[bisect_right(blocks, number)]

    def answer(self, method, params):
        if not (method.startswith("eth_") and hasattr(self, method)):
            raise Refusal(-32601, f"the method {method} does not exist/is not available")
        return getattr(self, method)(*params)

    # Making the blocks

    def _noise(self, size):
        return "0x" + self._random.randbytes(size).hex()

    def _block(self, number, deed):
        draw, header, block = self._random, _empty_header(number), []
        others = draw.choices(list(_SHARES), k=draw.randint(3, 7))
        acts = [(deed, ME), *((each, draw.choice(self._people)) for each in others)]
        draw.shuffle(acts)
        for deed, who in acts:
            block.append(self._transaction(header, block, deed, who))
        header["gasUsed"] = block[-1].receipt["cumulativeGasUsed"]
        header["logsBloom"] = _bloom([log for each in block for log in each.receipt["logs"]])
        header["transactions"] = [each.tx for each in block]
        return block

    def _transaction(self, header, earlier, deed, who):
        draw = self._random
        other, wei = draw.choice(self._people), draw.randrange(10**12, 10**18)
        sender, to = (who, other) if deed in ("sent", "token_out") else (other, who)
        place = {"blockHash": header["hash"], "blockNumber": header["number"]}
        place["transactionIndex"], tx_hash = hex(len(earlier)), self._noise(32)
        data, gas, logs, calls = "0x", 21_000, [], []
        if deed == "from_contract":
            frame = {"type": "CALL", "gas": hex(2300), "gasUsed": "0x0", "value": hex(wei)}
            calls = [frame | {"from": PAYER, "to": to}]
            to, wei, data, gas = PAYER, 0, _data("pay(address,uint256)", to, wei), 36_500
        elif deed.startswith("token"):
            units = draw.randrange(10**6, 10**9)
            log = {"address": TOKEN, "topics": [TRANSFER, _topic(sender), _topic(to)]}
            log |= {"data": _word(units), "transactionHash": tx_hash, "removed": False}
            index = sum(len(each.receipt["logs"]) for each in earlier)
            logs = [log | place | {"logIndex": hex(index)}]
            to, wei, data, gas = TOKEN, 0, _data("transfer(address,uint256)", to, units), 51_400
        tip = draw.randrange(10**9)
        shared = place | {"type": "0x2", "from": sender, "to": to}
        tx = shared | {
            "hash": tx_hash,
            "chainId": self.eth_chainId(),
            "nonce": hex(self._nonces[sender]),
            "value": hex(wei),
            "input": data,
            "gas": hex(gas * 5 // 4),
            "gasPrice": hex(_BASE_FEE + tip),
            "maxFeePerGas": hex(2 * _BASE_FEE + tip),
            "maxPriorityFeePerGas": hex(tip),
            "accessList": [],
            "r": self._noise(32),
            "s": self._noise(32),
            "v": "0x1",
            "yParity": "0x1",
        }
        self._nonces[sender] += 1
        receipt = shared | {
            "transactionHash": tx_hash,
            "status": "0x1",
            "gasUsed": hex(gas),
            "cumulativeGasUsed": hex(gas + sum(int(x.receipt["gasUsed"], 16) for x in earlier)),
            "effectiveGasPrice": tx["gasPrice"],
            "contractAddress": None,
            "logs": logs,
            "logsBloom": _bloom(logs),
        }
        trace = {"type": "CALL", "from": sender, "to": to, "value": hex(wei), "calls": calls}
        return Mined(header, tx, receipt, trace)

    # Answering

    def _find(self, at):
        """The number that a tag, a number, a hash or EIP-1898's object names, if there is one."""
        if isinstance(at, dict):
            at = at.get("blockHash") or at["blockNumber"]
        if len(at) == 66:
            number = int(at[-16:], 16) if at.startswith(_HASH_PREFIX) else HEAD + 1
        else:
            tags = {"earliest": 0, "finalized": HEAD - 64, "safe": HEAD - 32}
            tags |= {"latest": HEAD, "pending": HEAD}
            number = tags[at] if at in tags else int(at, 16)
        return number if number <= HEAD else None

    def _state(self, at):
        if (number := self._find(at)) is None:
            is_hash = "blockHash" in at or len(at) == 66
            raise Refusal(-32000, "header for hash not found" if is_hash else "header not found")
        return number

    def eth_chainId(self):
        return hex(31337)

    def eth_blockNumber(self):
        return hex(HEAD)

    def eth_getBlockByNumber(self, at, in_full):
        if (number := self._find(at)) is None:
            return None
        header = self._blocks[number][0].header if number in self._blocks else _empty_header(number)
        hashes = [tx["hash"] for tx in header["transactions"]]
        return header if in_full else header | {"transactions": hashes}

    eth_getBlockByHash = eth_getBlockByNumber

    def eth_getBlockReceipts(self, at):
        if (number := self._find(at)) is None:
            return None
        return [each.receipt for each in self._blocks.get(number, ())]

    def eth_getTransactionByHash(self, tx_hash):
        return self._by_hash[tx_hash].tx if tx_hash in self._by_hash else None

    def eth_getTransactionReceipt(self, tx_hash):
        return self._by_hash[tx_hash].receipt if tx_hash in self._by_hash else None

    def eth_getBalance(self, address, at):
        return hex(self.balance(NATIVE, self._state(at)) * (address.lower() == ME))

    def eth_getTransactionCount(self, address, at):
        nonce = _FIRST_NONCE + bisect_right(self._sent_in, self._state(at))
        return hex(nonce * (address.lower() == ME))

    def eth_getCode(self, address, at):
        self._state(at)
        return _CODE.get(address.lower(), "0x")

    def eth_call(self, request, at, *overrides):
        if overrides:
            raise Refusal(-32602, "too many arguments, want at most 2")
        if not request.get("to"):
            raise Refusal(-32000, "a call must name a contract")
        number, to = self._state(at), request["to"].lower()
        data = (request.get("data") or request.get("input") or "0x").lower()
        if to not in _CODE:
            return "0x"
        mine = _data("balanceOf(address)", ME)
        getters = {
            mine[:10]: _word(self.balance(TOKEN, number) * (data == mine)),
            _data("decimals()"): _word(6),
            _data("symbol()"): "0x" + encode("(string)", "USD").hex(),
            _data("name()"): "0x" + encode("(string)", "Dollar").hex(),
        }
        if to != TOKEN or data[:10] not in getters:
            raise Refusal(3, "execution reverted")
        return getters[data[:10]]

    def eth_getLogs(self, query):
        if "blockHash" in query:
            first = last = self._state({"blockHash": query["blockHash"]})
        else:
            first, last = (
                self._state(query.get(end, "latest")) for end in ("fromBlock", "toBlock")
            )
        topics = query.get("topics") or []
        return [
            log
            for log in self._logs
            if first <= int(log["blockNumber"], 16) <= last
            and _matches(query.get("address"), log["address"])
            and len(topics) <= len(log["topics"])
            and all(map(_matches, topics, log["topics"]))
        ]


def year_node(year):
    """A GET gives the counts since the last: `requests`, `state_reads`, and calls by method."""
    counts = Counter()

    def refused(call_id, code, message):
        return {"jsonrpc": "2.0", "id": call_id, "error": {"code": code, "message": message}}

    def reply(call):
        counts[call["method"]] += 1
        counts["state_reads"] += call["method"] in STATE_METHODS
        try:
            result = year.answer(call["method"], call.get("params", []))
        except Refusal as refusal:
            return refused(call["id"], *refusal.args)
        return {"jsonrpc": "2.0", "id": call["id"], "result": result}

    async def handle(request):
        if request.method == "GET":
            return web.json_response({name: counts.pop(name) for name in list(counts)})
        counts["requests"] += 1
        calls = await request.json()
        await asyncio.sleep(DELAY)
        if not isinstance(calls, list):
            return web.json_response(reply(calls))
        if len(calls) > MOST_CALLS:
            counts["refused_batches"] += 1
            words = f"batch limit {MOST_CALLS} exceeded: {len(calls)} requests given"
            return web.json_response(refused(None, -32000, words))
        return web.json_response([reply(call) for call in calls])

    return handle

"""A loopback proxy that makes a polite node misbehave.

    with proxy(anvil.url, batch_cap(10), delay(0.05)) as p:
        ...  # p.url; p.requests (parsed bodies); p.calls(method); p.faults (may be changed)

A fault is a function `(body, send) -> reply`, where `send(body)` asks whatever lies behind it and
a reply is JSON, bytes or an `Http`. One marked `@per_call` meets each call of a batch alone.
"""

import itertools
import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

STATE_METHODS = (
    "eth_getBalance",
    "eth_getTransactionCount",
    "eth_getCode",
    "eth_getStorageAt",
    "eth_call",
    "eth_getProof",
)


@dataclass
class Http:
    """A reply with its status and headers. A `body` of None drops the connection."""

    body: Any
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Proxy:
    url: str
    faults: list
    requests: list = field(default_factory=list)

    def calls(self, method=None):
        found = [call for body in self.requests for call in calls_in(body)]
        return [call for call in found if method in (None, call["method"])]


@contextmanager
def proxy(upstream_url, *faults):
    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

        def handle(self):
            self.upstream = HTTPConnection(urlsplit(upstream_url).netloc, timeout=60)
            with suppress(ConnectionError):  # a client may give up on a slow or huge reply
                super().handle()
            self.upstream.close()

        def finish(self):
            with suppress(ConnectionError):
                super().finish()

        def forward(self, body):
            self.upstream.request(
                "POST", "/", json.dumps(body).encode(), {"content-type": "application/json"}
            )
            return json.loads(self.upstream.getresponse().read())

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            front.requests.append(body)
            reply = through(front.faults, self.forward)(body)
            reply = reply if isinstance(reply, Http) else Http(reply)
            if reply.body is None:
                self.close_connection = True
                return
            content = reply.body if type(reply.body) is bytes else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in {"content-length": len(content), **reply.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            """Keeps the tests' stderr for the product's own words."""

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        front = Proxy(f"http://127.0.0.1:{server.server_port}", list(faults))
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield front
        finally:
            server.shutdown()


def through(faults, forward):
    def chain(faults, send):
        for fault in reversed(faults):
            send = partial(fault, send=send)
        return send

    singles = [fault for fault in faults if hasattr(fault, "per_call")]
    one = chain(singles, forward)

    def each(body):
        if not isinstance(body, list):
            return one(body)
        return [reply.body if isinstance(reply, Http) else reply for reply in map(one, body)]

    return chain([fault for fault in faults if fault not in singles], each if singles else forward)


def per_call(fault):
    fault.per_call = True
    return fault


def calls_in(body):
    return body if isinstance(body, list) else [body]


def result(call, value):
    return {"jsonrpc": "2.0", "id": call.get("id"), "result": value}


def error(call, code, message, status=200, headers=None, **more):
    fields = {"code": code, "message": message, **more}
    return Http({"jsonrpc": "2.0", "id": call.get("id"), "error": fields}, status, headers or {})


def ask(send, method, *params):
    """For a fault's own questions to the node."""
    return send({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}).get("result")


def log_range(call):
    """The first and last block of a log request by range, or None for any other call."""
    if call["method"] == "eth_getLogs" and "fromBlock" in (query := call["params"][0]):
        return int(query["fromBlock"], 16), int(query["toBlock"], 16)
    return None


def _is_list(reply):
    return isinstance(reply, dict) and isinstance(reply.get("result"), list)


def _head(send):
    return int(ask(send, "eth_blockNumber"), 16)


def _block_of(call, send):
    """The oldest block that a state or log request reads, if it names one that exists."""
    if call["method"] not in (*STATE_METHODS, "eth_getLogs"):
        return None
    at = call["params"][1 if call["method"] == "eth_call" else -1]  # an override may follow
    if isinstance(at, dict) and "blockHash" in at:
        at = (ask(send, "eth_getBlockByHash", at["blockHash"], False) or {}).get("number", "")
    at = at["fromBlock"] if isinstance(at, dict) else at
    return int(at, 16) if at.startswith("0x") else None


# When a fault strikes


def when(test, fault):
    def sometimes(body, send):
        return fault(body, send) if test(body) else send(body)

    return per_call(sometimes) if hasattr(fault, "per_call") else sometimes


def first(count, fault):
    counter = itertools.count()
    return when(lambda _: next(counter) < count, fault)


def every(period, fault):
    counter = itertools.count(1)
    return when(lambda _: next(counter) % period == 0, fault)


def on(method, fault):
    return when(lambda body: any(call["method"] == method for call in calls_in(body)), fault)


# Faults of a whole request


def delay(seconds):
    return lambda body, send: time.sleep(seconds) or send(body)


def answer(body, status=200, headers=None):
    return lambda _, send: Http(body, status, headers or {})


def refuse(code, message, status=200, headers=None):
    return lambda _, send: error({}, code, message, status, headers)


def batch_cap(most, code=-32600, message="batch too large", status=200, shape="object"):
    """`shape` is one `object`, an `array` of one error, an error for `each` call, or a `hangup`."""

    def fault(body, send):
        if not isinstance(body, list) or len(body) <= most:
            return send(body)
        words = message.format(most=most, size=len(body))
        each = [error(call, code, words).body for call in body]
        shapes = {"object": error({}, code, words).body, "array": each[:1], "each": each}
        return Http(None if shape == "hangup" else shapes[shape], status)

    return fault


def edit_batch(edit):
    return lambda body, send: edit(send(body)) if isinstance(body, list) else send(body)


reordered = edit_batch(lambda replies: replies[::-1])


@dataclass(eq=False)
class RateLimit:
    """At most `calls` in `seconds`, each call of a batch counted, and no Retry-After.

    `served` and `refused` count the calls that it applies to. A batch is refused item by item, with
    HTTP 200 if any of it was served, or with `whole_batch` by one error unless all of it fits.
    """

    calls: int
    seconds: float = 1
    methods: tuple[str, ...] = ()
    """The methods that are limited, if not all are."""
    code: int = -32005
    message: str = "rate limit exceeded"
    status: int = 200
    whole_batch: bool = False
    counts_refused: bool = False
    counts_requests: bool = False
    """An HTTP request costs one, whatever it holds."""
    window: str = "sliding"
    """Or `fixed`, or a token `bucket` that holds `calls`."""
    served: int = 0
    refused: int = 0

    def __post_init__(self):
        self._lock, self._spent = threading.Lock(), []
        self._tokens, self._filled_at = self.calls, time.monotonic()

    def __call__(self, body, send):
        calls = calls_in(body)
        limited = [call for call in calls if not self.methods or call["method"] in self.methods]
        with self._lock:
            over = limited[self._admit(len(limited)) :] if limited else []
            self.served += len(limited) - len(over)
            self.refused += len(over)
        if not over:
            return send(body)
        if self.whole_batch or self.counts_requests or not isinstance(body, list):
            call = {} if isinstance(body, list) else body
            return error(call, self.code, self.message, self.status)
        errors = [error(call, self.code, self.message).body for call in over]
        if not (rest := [call for call in calls if call not in over]):
            return Http(errors, self.status)
        replies = send(rest)
        return replies + errors if isinstance(replies, list) else replies

    def _admit(self, count):
        now, cost = time.monotonic(), 1 if self.counts_requests else count
        room = max(self._room(now), 0)
        taken = cost if cost <= room else 0 if self.whole_batch else room
        charged = cost if self.counts_refused else taken
        self._spent += [now] * charged
        self._tokens = max(self._tokens - charged, -self.calls)
        return count if taken == cost else taken

    def _room(self, now):
        if self.window == "bucket":
            refill = (now - self._filled_at) * self.calls / self.seconds
            self._tokens, self._filled_at = min(self._tokens + refill, self.calls), now
            return int(self._tokens)
        start = now - (now % self.seconds if self.window == "fixed" else self.seconds)
        self._spent = [moment for moment in self._spent if moment > start]
        return self.calls - len(self._spent)


# Faults of one call


def fail(code, message, status=200, **more):
    return per_call(lambda call, send: error(call, code, message, status, **more))


def give(value):
    return per_call(lambda call, send: result(call, value))


def range_cap(most, code, message, status=200):
    """`message` may use {most}, {size}, {first}, {last}, and {end}: a last block that would do."""

    @per_call
    def fault(call, send):
        low, high = log_range(call) or (0, 0)
        if (size := high - low + 1) <= most:
            return send(call)
        words = message.format(most=most, size=size, first=low, last=high, end=low + most - 1)
        return error(call, code, words, status)

    return fault


def result_cap(most, code, message, status=200):
    """`message` may use {most}, {first} and {end}."""

    @per_call
    def fault(call, send):
        reply = send(call)
        if not (log_range(call) and _is_list(reply) and len(reply["result"]) > most):
            return reply
        end = int(reply["result"][most]["blockNumber"], 16) - 1
        words = message.format(most=most, first=log_range(call)[0], end=end)
        return error(call, code, words, status)

    return fault


def edit_logs(edit):
    """Changes the list that a log request by range returns."""

    @per_call
    def fault(call, send):
        reply = send(call)
        return result(call, edit(reply["result"])) if log_range(call) and _is_list(reply) else reply

    return fault


def needs_address(code=-32701, message="Please specify an address in your request"):
    def lacks_one(call):
        return call["method"] == "eth_getLogs" and not call["params"][0].get("address")

    return when(lacks_one, fail(code, message))


def older_than(depth, fault, methods=STATE_METHODS):
    """Applies a per-call fault to reads more than `depth` blocks behind the head."""

    @per_call
    def pruned(call, send):
        block = _block_of(call, send) if call["method"] in methods else None
        return (
            fault(call, send) if block is not None and block < _head(send) - depth else send(call)
        )

    return pruned


def by_hash(call):
    return call["method"] in STATE_METHODS and isinstance(call["params"][-1], dict)


rejects_hash = when(by_hash, fail(-32602, "invalid argument 1: hex string without 0x prefix"))


@per_call
def ignores_hash(call, send):
    return send(call | {"params": [*call["params"][:-1], "latest"]} if by_hash(call) else call)


def lagging(blocks):
    """A backend that is behind, and drops the part of a log range past its head without a word."""

    @per_call
    def fault(call, send):
        head, params = _head(send) - blocks, call["params"]
        if call["method"] == "eth_getBlockByNumber":
            number = head if params[0] == "latest" else int(params[0], 16)
            block = ask(send, call["method"], hex(number), False) if number <= head else None
            return result(call, block)
        if span := log_range(call):
            query = params[0] | {"toBlock": hex(min(span[1], head))}
            return send(call | {"params": [query]}) if span[0] <= head else result(call, [])
        if (_block_of(call, send) or 0) > head:
            return error(call, -32000, "header not found")
        return send(call)

    return fault


def whole(fault):
    """A per-call fault as one of a whole request, so that `every` makes a load balancer of it."""
    return lambda body, send: through([fault], send)(body)

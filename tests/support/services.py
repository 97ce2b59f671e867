"""An indexer and a Sourcify server, on loopback.

    with indexer({tx_hash: [row(ALICE, BOB, 5)]}) as server:
        call(..., chains={"local": {"indexer": {"url": server.url}}})
    with sourcify({proxy: verified(abi, implementation), implementation: verified(abi)}) as server:
        call(..., sourcify=server.url)

In either table, an `Http` is sent as it is. So is each one put in `server.first`, before all else.
"""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tests.support.proxy import Http

NONE_FOUND = {"status": "0", "message": "No transactions found", "result": []}


class Request(NamedTuple):
    path: str
    query: dict


@dataclass
class Service:
    url: str
    requests: list = field(default_factory=list)
    first: list = field(default_factory=list)


@contextmanager
def service(answer, path=""):
    """`answer(request)` gives an `Http`, or the JSON of a 200."""

    class Handler(BaseHTTPRequestHandler):
        def handle(self):
            with suppress(ConnectionError):  # a client may give up on a slow or huge reply
                super().handle()

        def do_GET(self):
            url = urlsplit(self.path)
            front.requests.append(request := Request(url.path, dict(parse_qsl(url.query))))
            reply = front.first.pop(0) if front.first else answer(request)
            reply = reply if isinstance(reply, Http) else Http(reply)
            if reply.body is not None:
                body = reply.body if type(reply.body) is bytes else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                for header in ({"content-length": len(body)} | reply.headers).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *arguments):
            """Keeps the tests' stderr for the product's own words."""

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        front = Service(f"http://127.0.0.1:{server.server_port}{path}")
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield front
        finally:
            server.shutdown()


def row(sender, recipient, wei, **changes):
    """A row of `txlistinternal`, as Etherscan gives it."""
    parties = {"from": sender.lower(), "to": recipient.lower(), "contractAddress": ""}
    return parties | {"value": str(wei), "type": "call", "isError": "0", "errCode": ""} | changes


def refusal(words):
    """As Etherscan refuses, with HTTP 200. The header spares a test the wait for a rate limit."""
    return Http({"status": "0", "message": "NOTOK", "result": words}, headers={"retry-after": 0})


def indexer(by_hash, key=None):
    """By transaction hash: a list of rows, which is paged, or a whole reply, such as a real one."""

    def answer(request):
        query = request.query
        if key and query.get("apikey") != key:
            return refusal("Missing/Invalid API Key")
        if (query.get("module"), query.get("action")) != ("account", "txlistinternal"):
            return refusal("Error! Missing Or invalid Action name")
        if not isinstance(found := by_hash.get(query["txhash"], []), list):
            return found
        size, page = int(query.get("offset", 25)), int(query.get("page", 1))
        rows = found[(page - 1) * size : page * size]
        return {"status": "1", "message": "OK", "result": rows} if rows else NONE_FOUND

    return service(answer, "/api")


def verified(abi, *implementations):
    """Sourcify's reply for a contract. The ABI may be a list of declarations."""
    behind = [{"address": address} for address in implementations]
    proxy = {"isProxy": bool(behind), "implementations": behind}
    return {"match": "exact_match", "abi": abi, "proxyResolution": proxy}


def sourcify(by_address):
    """The same contracts on every chain. Any other is not verified."""

    def answer(request):
        if not (asked := re.fullmatch(r"/server/v2/contract/(\d+)/(0x\w{40})", request.path)):
            return Http({"customCode": "route_not_found"}, 404)
        known = {address.lower(): reply for address, reply in by_address.items()}
        absent = Http({"match": None, "chainId": asked[1], "address": asked[2]}, 404)
        return known.get(asked[2].lower(), absent)

    return service(answer, "/server")

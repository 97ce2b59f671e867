"""What stands between a socket and an ASGI app: checks of Host, Origin, size and rate."""

import math
import time
from collections.abc import Collection, Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blockcite.runtime import Rate


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ip_address(host).is_loopback)


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def refusal(status: int, why: str, headers: Mapping[str, str] | None = None) -> ASGIApp:
    return PlainTextResponse(why + "\n", status, headers)


def check_host(app: ASGIApp, names: Collection[str] = (), any_address: bool = False) -> ASGIApp:
    """Keep out other sites' pages, also when their DNS name is made to point at this machine.

    Host must be loopback, one of `names` or, with `any_address`, an IP address. An Origin must be
    that same host and port.
    """

    def is_ours(host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or name in names or (any_address and _is_address(name))

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers, answer = Headers(scope=scope), app
        host = headers.get("host", "").lower()
        if not is_ours(host):
            answer = refusal(421, "This server does not answer to that Host.")
        elif {o.lower() for o in headers.getlist("origin")} - {f"http://{host}", f"https://{host}"}:
            answer = refusal(403, "Requests from another Origin are refused.")
        await answer(scope, receive, send)

    return guarded


def limit_size(app: ASGIApp, most: int, too_large: ASGIApp | None = None) -> ASGIApp:
    """The app sees a body only once all of it is known to fit."""
    refuse = too_large or refusal(413, f"A request may have at most {most} bytes.")

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if int(Headers(scope=scope).get("content-length", 0)) > most:
            return await refuse(scope, receive, send)
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > most:
                return await refuse(scope, receive, send)
        waiting: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return await app(scope, replay, send)

    return guarded


def limit_rate(app: ASGIApp, rate: Rate) -> ASGIApp:
    """One allowance for all that passes here: wrap each caller's app to give each its own."""
    left, counted_at = float(rate.calls), time.monotonic()
    per_second = rate.calls / rate.seconds

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal left, counted_at
        now = time.monotonic()
        left, counted_at = min(rate.calls, left + (now - counted_at) * per_second), now
        if left < 1:
            return await too_often(rate, (1 - left) / per_second)(scope, receive, send)
        left -= 1
        return await app(scope, receive, send)

    return guarded


def too_often(rate: Rate, wait: float) -> ASGIApp:
    why = f"At most {rate.calls} requests in {rate.seconds:g} s. Wait, then retry."
    return refusal(429, why, {"Retry-After": str(math.ceil(wait))})

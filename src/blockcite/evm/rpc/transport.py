"""One HTTP exchange with an endpoint, bounded in time and size."""

import asyncio
import ssl
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pydantic_core

from blockcite.evm.bulk import collector_paused
from blockcite.evm.rpc.faults import Fault, Kind


@dataclass(frozen=True)
class Limits:
    request_seconds: float = 20
    reply_bytes: int = 32_000_000
    attempts: int = 5
    first_backoff: float = 0.25
    longest_wait: float = 20
    """An outage's Retry-After that is longer is passed on to the caller, not slept through."""
    shortest_window: float = 1
    """A rate limit is taken to count calls over this many seconds, until it shows otherwise."""
    scan_requests: int = 200
    requests_to_finish: int = 0
    """A scan that can finish within this many requests goes on past `scan_requests`. One with a
    third filter is given half as many again."""
    scan_seconds: float = 60


class HttpReply(NamedTuple):
    status: int
    retry_after: str
    body: Any
    """Parsed whatever the status, or the start of the text if it is not JSON."""


class Transport:
    def __init__(self, url: str, limits: Limits) -> None:
        self._url, self._limits = url, limits
        # Loading the trusted certificates costs a whole round trip's time. Plain HTTP needs none.
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if url.startswith("http://") else True
        headers = {"User-Agent": "blockcite", "Content-Type": "application/json"}
        self._http = httpx2.AsyncClient(headers=headers, timeout=None, verify=trust)

    async def post(self, payload: Any) -> HttpReply:
        content = pydantic_core.to_json(payload)
        body = bytearray()
        try:
            async with (
                asyncio.timeout(self._limits.request_seconds),
                self._http.stream("POST", self._url, content=content) as response,
            ):
                async for piece in response.aiter_bytes():
                    body += piece
                    if len(body) > self._limits.reply_bytes:
                        raise Fault(Kind.TOO_BIG)
        # The library's own messages quote the URL, so none of them is passed on.
        except (httpx2.ConnectError, httpx2.InvalidURL, httpx2.UnsupportedProtocol):
            raise Fault(Kind.DOWN) from None
        except TimeoutError:
            raise Fault(Kind.HUNG) from None
        except httpx2.HTTPError:
            raise Fault(Kind.BUSY) from None
        try:
            with collector_paused():
                parsed = pydantic_core.from_json(body, cache_strings="keys")
        except ValueError:
            parsed = body[:300].decode(errors="replace")
        return HttpReply(response.status_code, response.headers.get("retry-after", ""), parsed)

    async def close(self) -> None:
        await self._http.aclose()


def secrets_in(url: str) -> tuple[str, ...]:
    """The parts of a URL where providers put keys, longest first."""
    parts = urlsplit(url)
    found = [parts.hostname, parts.username, parts.password, *parts.path.split("/")]
    found += [value for _, value in parse_qsl(parts.query)]
    return tuple(sorted((part for part in found if part and len(part) >= 6), key=len, reverse=True))

"""One GET of JSON from a server, bounded in time and size. No redirect is followed."""

import asyncio
import logging
import ssl
from collections.abc import Callable, Mapping
from typing import TypeVar

import httpx2

from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.rpc.transport import HttpReply, Limits
from blockcite.runtime.errors import UsageError
from blockcite.runtime.reading import parse_json

T = TypeVar("T")

MAX_SECONDS = 10
MAX_WAIT = 3
"""A rate limit that asks for more seconds than this is not waited for."""
MAX_VALUES = 200_000

logging.getLogger("httpx2").setLevel(logging.WARNING)  # below that it logs each URL, with its key


class JsonServer:
    def __init__(self, url: str, limits: Limits, most_bytes: int) -> None:
        self._url, self._limits, self._most_bytes = url, limits, most_bytes
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if url.startswith("http://") else True
        self._http = httpx2.AsyncClient(
            headers={"User-Agent": "blockcite"}, timeout=None, verify=trust, follow_redirects=False
        )

    async def get(self, path: str, query: Mapping[str, str], read: Callable[[HttpReply], T]) -> T:
        """What `read` makes of the reply, or a `Fault`. A rate limit gets one more try."""
        try:
            return read(await self._reply(path, query))
        except Fault as fault:
            wait = self._limits.shortest_window if fault.retry_after is None else fault.retry_after
            if fault.kind is not Kind.RATE or wait > MAX_WAIT:
                raise
        await asyncio.sleep(wait)
        return read(await self._reply(path, query))

    async def _reply(self, path: str, query: Mapping[str, str]) -> HttpReply:
        content = bytearray()
        try:
            url = httpx2.URL(self._url).copy_merge_params(query)
            url = url.copy_with(path=url.path.rstrip("/") + path) if path else url
            async with (
                asyncio.timeout(min(self._limits.request_seconds, MAX_SECONDS)),
                self._http.stream("GET", url) as response,
            ):
                async for piece in response.aiter_bytes():
                    if len(content) + len(piece) > self._most_bytes:
                        raise Fault(Kind.TOO_BIG)
                    content += piece
        except TimeoutError:
            raise Fault(Kind.HUNG) from None
        # The library's own messages quote the URL, so none of them is passed on.
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError):
            raise Fault(Kind.DOWN) from None
        try:
            body = parse_json(bytes(content), "the reply", MAX_VALUES)
        except UsageError:
            body = None
        return HttpReply(response.status_code, response.headers.get("retry-after", ""), body)

    async def close(self) -> None:
        await self._http.aclose()

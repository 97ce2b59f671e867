"""One request to a model server, retried while its failure may pass."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import httpx2
import pydantic_core

from blockcite.agent.conversation import ModelError, Reply
from blockcite.evm.rpc.faults import parse_retry_after
from blockcite.evm.rpc.transport import secrets_in

_ATTEMPTS = 3
_LONGEST_WAIT = 30
_MAX_REPLY_BYTES = 4_000_000
_PASSING = {408, 429, 500, 502, 503, 504, 529}


@dataclass(frozen=True)
class ModelServer:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    key: str = field(repr=False)
    fields: Mapping[str, Any]
    """Sent with every request: the model's name, and whatever else the settings add."""

    async def ask(self, body: Mapping[str, Any], parse: Callable[[Any], Reply]) -> Reply:
        request = json.dumps({**body, **self.fields})
        for attempt in range(1, _ATTEMPTS + 1):
            status, wait, content = await self._post(request)
            if status not in _PASSING or attempt == _ATTEMPTS or (wait or 0) > _LONGEST_WAIT:
                break
            await asyncio.sleep(0.5 * attempt if wait is None else wait)
        detail = self._without_secrets(content.decode(errors="replace"))
        if status != 200:
            raise ModelError(f"its server answered HTTP {status}", status=status, detail=detail)
        try:
            reply = parse(pydantic_core.from_json(content))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            raise ModelError("its server's reply has an unknown shape", detail=detail) from None
        # Servers that count no tokens must not escape the cap on them.
        tokens = reply.tokens if reply.tokens > 0 else (len(request) + len(content)) // 4
        return replace(reply, tokens=tokens, request=body)

    def _without_secrets(self, text: str) -> str:
        """Servers echo the key and the path, and some gateways take their key in the path."""
        base_url = self.url.removesuffix("/chat/completions").removesuffix("/messages")
        for secret in filter(None, (self.key, *secrets_in(base_url))):
            text = text.replace(secret, "(key)")
        return re.sub(r"\w+://\S+", "(url)", text[:400])

    async def _post(self, request: str) -> tuple[int, float | None, bytes]:
        headers = {"content-type": "application/json", "user-agent": "blockcite", **self.headers}
        content = bytearray()
        try:
            # The loop's own cap on time bounds the wait for a slow local model.
            async with (
                httpx2.AsyncClient(timeout=httpx2.Timeout(None, connect=10)) as client,
                client.stream("POST", self.url, content=request, headers=headers) as response,
            ):
                async for piece in response.aiter_bytes():
                    content += piece
                    if len(content) > _MAX_REPLY_BYTES:
                        raise ModelError("its server's reply is too large", is_own=True)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise ModelError(f"its server cannot be reached ({type(error).__name__})") from None
        wait = parse_retry_after(response.headers.get("retry-after", ""))
        return response.status_code, wait, bytes(content)

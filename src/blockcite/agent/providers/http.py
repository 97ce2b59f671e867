"""One request to a model server, retried while its failure may pass."""

import asyncio
import json
import os
import re
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
import pydantic_core

from blockcite.agent.conversation import ModelError, Reply
from blockcite.agent.providers.advice import advice_for, may_pass
from blockcite.agent.providers.table import Provider
from blockcite.agent.usage import Usage
from blockcite.evm.rpc.faults import parse_retry_after
from blockcite.evm.rpc.transport import secrets_in
from blockcite.language import Phrase

_ATTEMPTS = 3
_LONGEST_WAIT = 30
_MAX_REPLY_BYTES = 4_000_000
_MAX_DETAIL = 600
_SHORTEST_KEY = 4  # a shorter one only stands in for a key, and is part of many words
_HELP = re.compile(r"https://([a-z]+\.)*(openai|anthropic|claude|google)\.(com|dev)/[\w/.#-]*,?")
"""A maker's own page, which an error may send the person to."""
_UNREACHABLE = (
    "Check that the server is running, --base-url, and the network. "
    "Behind a proxy, check HTTPS_PROXY and SSL_CERT_FILE."
)


@dataclass(frozen=True, kw_only=True)
class ModelServer:
    """The only holder of the key and the URL. What it raises or returns has neither."""

    provider: Provider
    base_url: str = field(repr=False)
    key: str = field(repr=False)
    key_variable: str
    model: str
    extra_body: Mapping[str, Any] = field(repr=False)

    async def chat(self, body: Mapping[str, Any], parse: Callable[[Any], Reply]) -> Reply:
        """One request for a chat completion."""
        request = json.dumps({**body, "model": self.model, **self.extra_body}).encode()
        content = await self.post("/chat/completions", request)
        try:
            reply = parse(pydantic_core.from_json(content))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            raise self.unknown_shape(content) from None
        return self.settled(reply, request, content)

    async def post(self, path: str, request: bytes) -> bytes:
        """The body of an HTTP 200, or else a `ModelError`."""
        for attempt in range(1, _ATTEMPTS + 1):
            status, wait, content = await self._post_once(path, request)
            if status == 200:
                return content
            words = content.decode(errors="replace")
            wait = _wait_named_in(words) if wait is None else wait
            if not may_pass(status, words) or attempt == _ATTEMPTS or (wait or 0) > _LONGEST_WAIT:
                break
            await asyncio.sleep(0.5 * attempt if wait is None else wait)
        advice = self._advice(status, words)
        if wait and may_pass(status, words):
            advice = Phrase(
                "{advice} It asks for a wait of {wait:.0f} s.", advice=advice, wait=wait
            )
        message = Phrase("its server answered HTTP {status}", status=status)
        raise ModelError(message, status=status, detail=self._reason_in(words), advice=advice)

    def unknown_shape(self, content: bytes) -> ModelError:
        """Gateways also send their errors this way, with HTTP 200."""
        words = content.decode(errors="replace")
        detail, advice = self._reason_in(words), self._advice(200, words)
        return ModelError("its server's reply has an unknown shape", detail=detail, advice=advice)

    def settled(self, reply: Reply, request: bytes, content: bytes) -> Reply:
        """With its cost and its request, and with nothing of what it said if it is unfinished."""
        # Servers that count no tokens must not escape the cap on them.
        read, written = len(request) // 4, len(content) // 4
        guess = Usage(total=read + written, input=read, output=written, is_estimate=True)
        usage = reply.usage if reply.usage.total else guess
        if failure := reply.failure:
            failure.detail = self.without_secrets(failure.detail)
            reply = Reply(failure=failure)
        return replace(reply, tokens=usage.total, usage=usage, request=json.loads(request))

    def without_secrets(self, text: str) -> str:
        """Servers echo the key and the path, and some gateways take their key in the path."""
        is_public = self.base_url == self.provider.hosted_url
        for secret in (self.key, *(() if is_public else secrets_in(self.base_url))):
            text = text.replace(secret, "(key)") if len(secret) >= _SHORTEST_KEY else text
        text = re.sub(r"[\w-]+\*{4,}[\w-]+", "(key)", text[:_MAX_DETAIL])  # a key, partly masked
        return re.sub(
            r"\w+://\S+", lambda url: url[0] if _HELP.fullmatch(url[0]) else "(url)", text
        )

    def _advice(self, status: int, words: str) -> str:
        return Phrase(advice_for(status, words), key=self.key_variable, model=self.model)

    def _reason_in(self, words: str) -> str:
        """The message of an error in JSON, or else all of it."""
        with suppress(ValueError, LookupError, TypeError):
            body = pydantic_core.from_json(words)
            error = (body[0] if isinstance(body, list) else body)["error"]
            # A gateway puts the reason of the server behind it under `metadata`.
            is_plain = isinstance(error, str) or "metadata" in error
            words = str(error if is_plain else error["message"])
        return self.without_secrets(words)

    def _url(self, path: str) -> str:
        parts = urlsplit(self.base_url)
        base = parts.path.rstrip("/").removesuffix(self.provider.version)
        return parts._replace(path=base + path).geturl()

    async def _post_once(self, path: str, request: bytes) -> tuple[int, float | None, bytes]:
        headers = {"content-type": "application/json", "user-agent": "blockcite"}
        headers |= self.provider.headers
        if self.key:
            headers[self.provider.key_header] = self.provider.key_scheme + self.key
        content, timeout = bytearray(), httpx2.Timeout(None, connect=10)
        named = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
        try:
            # The loop's own cap on time bounds the wait for a slow model.
            async with (
                httpx2.AsyncClient(timeout=timeout, verify=_trusted(*named)) as client,
                client.stream("POST", self._url(path), content=request, headers=headers) as reply,
            ):
                async for piece in reply.aiter_bytes():
                    content += piece
                    if len(content) > _MAX_REPLY_BYTES:
                        message = "its server's reply is too large"
                        raise ModelError(message, advice="Check --base-url.", is_own=True)
        # The last three come of a proxy or a certificate file that the environment names.
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as error:
            message = Phrase("its server cannot be reached ({kind})", kind=type(error).__name__)
            detail = self.without_secrets(str(error))
            raise ModelError(message, detail=detail, advice=_UNREACHABLE) from None
        wait = parse_retry_after(reply.headers.get("retry-after", ""))
        return reply.status_code, wait, bytes(content)


@lru_cache(maxsize=1)
def _trusted(*named_by_the_environment: str | None) -> ssl.SSLContext:
    """Loading the certificates for each request would take longer than a quick reply."""
    return httpx2.create_ssl_context()


def _wait_named_in(words: str) -> float | None:
    """Google names the wait in the body, and sends no Retry-After."""
    found = re.search(r'"retryDelay":\s*"([0-9]{1,9}(\.[0-9]+)?)s"', words)
    return float(found[1]) if found else None

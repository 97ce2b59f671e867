"""Lets a maker's SDK write a request and read the reply, while `ModelServer` carries them.

The SDK is given a made-up URL and key. So the credentials and headers that it finds in the
environment, its description of this machine and its own retries go nowhere, and its logs and
errors have no secret to show.
"""

import warnings
from collections.abc import Awaitable, Callable
from typing import TypeVar

import httpx2

from blockcite.agent.conversation import ModelError, Reply
from blockcite.agent.providers.http import ModelServer

T = TypeVar("T")

URL = "http://model.invalid"
KEY = "unused"

# Google's warns of each value that is newer than it is, in words meant for a programmer.
warnings.filterwarnings("ignore", category=UserWarning, module=r"google\.genai")


async def ask(
    server: ModelServer,
    send: Callable[[httpx2.AsyncClient], Awaitable[T]],
    parse: Callable[[T], Reply],
) -> Reply:
    """`send` makes one request with an SDK, which it gives that HTTP client, `URL` and `KEY`."""
    relay = _Relay(server)
    try:
        async with httpx2.AsyncClient(transport=relay) as client:
            reply = parse(await send(client))
    except Exception as error:  # each SDK has errors of its own, in which it wraps the relay's
        raise relay.explain(error) from None
    return server.settled(reply, relay.request, relay.content)


class _Relay(httpx2.AsyncBaseTransport):
    def __init__(self, server: ModelServer) -> None:
        self._server = server
        self._failure: ModelError | None = None
        self.request = self.content = b""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self.request = await request.aread()
        try:
            self.content = await self._server.post(request.url.path, self.request)
        except ModelError as error:
            self._failure = error
            raise
        return httpx2.Response(
            200, content=self.content, headers={"content-type": "application/json"}
        )

    def explain(self, error: Exception) -> ModelError:
        if self.request:
            return self._failure or self._server.unknown_shape(self.content)
        return ModelError(
            "its request could not be written",
            detail=self._server.without_secrets(str(error)),
            advice="Check --model, and extra_body in blockcite.toml.",
        )

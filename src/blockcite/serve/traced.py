"""A span for each HTTP request that a server answers."""

from collections.abc import Collection
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blockcite.runtime.tracing import note_status, span


def traced(app: ASGIApp, routes: Collection[str] = ()) -> ASGIApp:
    """No other path is named, as it may hold a secret."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "_OTHER"
        route = {"http.route": scope["path"]} if scope["path"] in routes else {}
        with span(" ".join([method, *route.values()]), "SERVER", Headers(scope=scope)) as started:
            if started is None:
                return await app(scope, receive, send)
            started.set_attributes({"http.request.method": method, **route})

            async def noting(message: Message) -> None:
                if message["type"] == "http.response.start":
                    note_status(started, message["status"], fails_from=500)
                await send(message)

            return await app(scope, receive, noting)

    return answer

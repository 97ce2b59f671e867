"""Streamable HTTP: who is calling, and the guards in front of each caller's server."""

import hashlib
import os
import socket
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from blockcite.runtime.errors import UsageError
from blockcite.serve.guards import check_host, is_loopback, limit_rate, limit_size, refusal
from blockcite.serve.mcp.callers import Caller
from blockcite.serve.mcp.server import build_server
from blockcite.session.settings import FILE_NAME, McpSettings, TokenSettings

PATH = "/mcp"
MAX_REQUEST_BYTES = 256_000
MAX_SESSIONS = 200
"""For one caller. Only clients of the older protocol open any."""
MIN_TOKEN = 16


def token_digests(tokens: Mapping[str, TokenSettings]) -> dict[str, str]:
    """Each token's name, by its SHA-256."""
    names: dict[str, str] = {}
    for name, token in tokens.items():
        digest = (token.token_sha256 or "").lower()
        if token.token_env:
            secret = os.environ.get(token.token_env, "").strip()
            if len(secret) < MIN_TOKEN or not secret.isascii():
                raise UsageError(
                    f"[mcp.tokens.{name}] the variable that token_env names must hold a token of "
                    f"at least {MIN_TOKEN} ASCII characters"
                )
            digest = _digest(secret)
        if names.setdefault(digest, name) != name:
            raise UsageError(f"[mcp.tokens] {names[digest]} and {name} have the same token")
    return names


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


async def serve_http(
    callers: Mapping[str | None, Caller], host: str, port: int, settings: McpSettings
) -> None:
    """`callers` are by their token's digest. The one under None needs no token."""
    if None in callers and (settings.hosts or not is_loopback(host)):
        raise UsageError(
            "serving beyond loopback needs bearer tokens: add [mcp.tokens.NAME] to "
            f"{FILE_NAME}, with token_env or token_sha256, and a role"
        )
    async with AsyncExitStack() as stack:
        apps = {}
        for digest, caller in callers.items():
            sessions = StreamableHTTPSessionManager(build_server(caller), max_sessions=MAX_SESSIONS)
            await stack.enter_async_context(sessions.run())
            sized = limit_size(sessions.handle_request, MAX_REQUEST_BYTES)
            apps[digest] = limit_rate(sized, settings.rate)
        names = {name.lower() for name in (host, *settings.hosts)}
        app = check_host(_by_token(apps, settings), names, any_address=not is_loopback(host))
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_level="warning", timeout_graceful_shutdown=2
        )
        family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        with socket.create_server((host, port), family=family, backlog=1024) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            url = f"http://{shown}:{listener.getsockname()[1]}{PATH}"
            print(f"Serving MCP at {url}", file=sys.stderr, flush=True)
            await uvicorn.Server(config).serve([listener])


def _by_token(apps: Mapping[str | None, ASGIApp], settings: McpSettings) -> ASGIApp:
    challenge = refusal(401, "Send a valid bearer token.", {"WWW-Authenticate": "Bearer"})
    stranger = limit_rate(challenge, settings.rate)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
        # Looked up by digest, so the time that it takes tells nothing about a token.
        digest = _digest(secret.strip()) if scheme.lower() == "bearer" and secret.strip() else None
        app = apps.get(None) or apps.get(digest, stranger)
        if scope["path"].rstrip("/") != PATH:
            app = refusal(404, f"MCP is served at {PATH}.")
        await app(scope, receive, send)

    return route

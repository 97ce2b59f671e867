"""Streamable HTTP: who is calling, and the guards in front of each caller's server."""

import hashlib
import os
import socket
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from blockcite.runtime import Gate, Rate
from blockcite.runtime.database import DATABASE_ERRORS, StateError
from blockcite.runtime.errors import UsageError
from blockcite.serve.guards import (
    check_host,
    is_loopback,
    limit_rate,
    limit_size,
    refusal,
    too_often,
)
from blockcite.serve.mcp.callers import Caller
from blockcite.serve.mcp.server import build_server
from blockcite.serve.process import orderly_stop
from blockcite.serve.traced import traced
from blockcite.session.session import Session
from blockcite.session.settings import FILE_NAME, McpSettings, TokenSettings

PATH, HEALTH = "/mcp", "/health"
MAX_REQUEST_BYTES = 256_000
MAX_SESSIONS = 200
"""For one caller. Only clients of the older protocol open any."""
MIN_TOKEN = 16
_NOT_CACHED = {"Cache-Control": "no-store"}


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
    callers: Mapping[str | None, Caller], host: str, port: int, session: Session
) -> None:
    """`callers` are by their token's digest. The one under None needs no token."""
    settings, gate = session.settings.mcp, session.gate
    is_a_replica = gate.state.server is not None
    if None in callers and (settings.hosts or not is_loopback(host)):
        raise UsageError(
            "serving beyond loopback needs bearer tokens: add [mcp.tokens.NAME] to "
            f"{FILE_NAME}, with token_env or token_sha256, and a role"
        )
    async with AsyncExitStack() as stack:
        apps = {}
        for digest, caller in callers.items():
            # An older client's session would live in one replica, and its next request may not.
            sessions = StreamableHTTPSessionManager(
                build_server(caller), max_sessions=MAX_SESSIONS, stateless=is_a_replica
            )
            await stack.enter_async_context(sessions.run())
            sized = limit_size(sessions.handle_request, MAX_REQUEST_BYTES)
            if is_a_replica:
                sized = _limit_shared_rate(sized, gate, f"http/{caller.name}", settings.rate)
            apps[digest] = limit_rate(sized, settings.rate)
        names = {name.lower() for name in (host, *settings.hosts)}
        app = check_host(_by_token(apps, settings), names, any_address=not is_loopback(host))
        app = traced(_with_health(app, gate), routes=(PATH, HEALTH))
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_level="warning", timeout_graceful_shutdown=2
        )
        family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        with socket.create_server((host, port), family=family, backlog=1024) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            url = f"http://{shown}:{listener.getsockname()[1]}{PATH}"
            print(f"Serving MCP at {url}", file=sys.stderr, flush=True)
            with orderly_stop():
                await uvicorn.Server(config).serve([listener])


def _with_health(app: ASGIApp, gate: Gate) -> ASGIApp:
    """For a load balancer, which has no token and may send any Host."""

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["path"].rstrip("/") == HEALTH:
            try:
                gate.audit.check_takes_records()
                answer = JSONResponse({"status": "ok"}, 200, _NOT_CACHED)
            except DATABASE_ERRORS:
                answer = JSONResponse({"status": "unavailable"}, 503, _NOT_CACHED)
        await answer(scope, receive, send)

    return route


def _limit_shared_rate(app: ASGIApp, gate: Gate, key: str, rate: Rate) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        wait = 0.0
        with suppress(StateError):  # the call then says so, in a form that a client can read
            wait = gate.rates.spend(key, rate)
        await (too_often(rate, wait) if wait else app)(scope, receive, send)

    return guarded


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

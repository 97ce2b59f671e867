"""The server, and the guards in front of its pages.

Every user of a machine can reach loopback, so each run puts its pages under a secret path. A
cookie would not do: browsers send it to every other port of the same host. Since no other site
can know a form's address, the secret is also the token against forged requests.
"""

import hmac
import os
import secrets
import socket
import sys

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blockcite.report.render.html import STYLE
from blockcite.report.schema.limits import MAX_BYTES
from blockcite.runtime.database import StateError
from blockcite.runtime.errors import UsageError
from blockcite.runtime.outcomes import state_is_away
from blockcite.serve.guards import check_host, limit_size, refusal
from blockcite.serve.process import collect_often, orderly_stop
from blockcite.serve.traced import traced
from blockcite.serve.web.pages import approvals, audit, home, jobs, lab, reports, settings, upload
from blockcite.serve.web.preferences import Preferences
from blockcite.serve.web.research import Research
from blockcite.serve.web.site import HERE, LANGUAGE_COOKIE, Site, form_of, site_of
from blockcite.serve.web.trouble import CRASHED
from blockcite.session.session import Session

HOST = "127.0.0.1"
MAX_FORM_BYTES = 256_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "connect-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # with `no-referrer`, a form's Origin would be null
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def serve_web(session: Session, port: int) -> None:
    if session.settings.model:
        session.model()  # a wrong setting shows now, and not at the first question
    session.gate.audit.check_takes_records()
    collect_often()
    main_chain = session.chain or await session.pin_main_chain(session.task("web"))
    preferences, root = Preferences(session, main_chain), f"/{secrets.token_urlsafe(18)}/"
    site = Site(Research(session), preferences, root, main_chain)
    config = uvicorn.Config(
        build_app(site),
        lifespan="off",
        ws="none",
        log_level="warning",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise UsageError(f"port {port} cannot be used: {why}. --port 0 takes a free one") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print(f"http://{HOST}:{listener.getsockname()[1]}{site.root}", flush=True)
        print("Open that address, and keep it to yourself. Ctrl-C stops.", file=sys.stderr)
        try:
            with orderly_stop():
                await uvicorn.Server(config).serve([listener])
        finally:
            await site.research.jobs.cancel(*site.research.jobs.running())


def build_app(site: Site) -> ASGIApp:
    pages = (home, upload, jobs, reports, approvals, audit, lab, settings)
    routes = [
        *(route for page in pages for route in page.ROUTES),
        Route("/language", _choose_language, methods=["POST"]),
        Route("/report.css", Response(STYLE, media_type="text/css")),
        Mount("/static", StaticFiles(directory=HERE / "static")),
    ]
    app = Starlette(
        routes=[Mount(site.root.rstrip("/"), routes=routes)],
        exception_handlers=dict.fromkeys((UsageError, OSError, HTTPException, Exception), _failed)
        | {StateError: _state_is_away},
    )
    app.state.site = site
    return traced(_with_headers(check_host(_for_holder(app, site))))


def _for_holder(app: ASGIApp, site: Site) -> ASGIApp:
    def limited(most: int, why: str) -> ASGIApp:
        async def too_large(scope: Scope, receive: Receive, send: Send) -> None:
            await site.page(Request(scope), "base.html", 413, error=why)(scope, receive, send)

        return limit_size(app, most, too_large)

    root = site.root
    forms = limited(MAX_FORM_BYTES, "that is too much text for one form; send it in parts")
    uploads = limited(MAX_BYTES + MAX_FORM_BYTES, home.TOO_LARGE)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        path, headers = scope["path"], Headers(scope=scope)
        answer = uploads if path == f"{root}upload" else forms
        if not hmac.compare_digest(f"{path}/"[: len(root)].encode(), root.encode()):
            answer = refusal(403, "Open the address that `blockcite web` printed as it started.")
        elif scope["method"] not in ("GET", "HEAD") and "origin" not in headers:
            answer = refusal(403, "Only this page's own forms may post here.")
        await answer(scope, receive, send)

    return guarded


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, with_headers)

    return guarded


async def _choose_language(request: Request) -> Response:
    form = await form_of(request)
    response = site_of(request).go(form.get("back", ""))
    chosen = "zh" if form.get("language") == "zh" else "en"
    response.set_cookie(LANGUAGE_COOKIE, chosen, 365 * 86_400, httponly=True, samesite="strict")
    return response


async def _failed(request: Request, error: Exception) -> Response:
    status, why = 500, CRASHED
    if isinstance(error, UsageError | OSError):
        status, why = 400 if isinstance(error, UsageError) else 500, str(error)
    elif isinstance(error, HTTPException):
        status, why = error.status_code, "the page could not read that request"
        why = "there is no such page, or it is no longer kept" if status in (404, 405) else why
    return site_of(request).page(request, "base.html", status, error=why)


async def _state_is_away(request: Request, error: Exception) -> Response:
    assert isinstance(error, StateError)
    return site_of(request).page(request, "base.html", 503, error=state_is_away(error).explained())

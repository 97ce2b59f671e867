"""Where a person adds an endpoint or labels. Other pages have these forms too, and are led back."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from blockcite.runtime import ToolError
from blockcite.runtime.errors import UsageError
from blockcite.serve.web.site import form_of, site_of, whole_number
from blockcite.serve.web.trouble import advised


async def settings(request: Request, status: int = 200, **values: Any) -> Response:
    site = site_of(request)
    session = site.research.session
    return site.page(
        request,
        "settings.html",
        status,
        added=session.added_rpc,
        preferences=site.preferences,
        other_labels=len(session.labels.keys() - site.preferences.labels.keys()),
        **values,
    )


async def set_endpoint(request: Request) -> Response:
    site, form = site_of(request), await form_of(request)
    try:
        if "remove" in form:
            site.preferences.remove_endpoint(whole_number(form["remove"]))
        else:
            await site.preferences.add_endpoint(form.get("url", "").strip(), "keep" in form)
    except (ToolError, UsageError) as error:
        why = advised(error) if isinstance(error, ToolError) else str(error)
        return await settings(request, 400, error=why, typed=form, here="settings")
    return site.go(form.get("back", "settings"))


async def set_labels(request: Request) -> Response:
    site, form = site_of(request), await form_of(request)
    try:
        if "remove" in form:
            site.preferences.remove_label(form["remove"])
        else:
            site.preferences.add_labels(form.get("labels", ""))
    except UsageError as error:
        return await settings(request, 400, error=str(error), typed=form, here="settings")
    return site.go(form.get("back", "settings"))


ROUTES = [
    Route("/settings", settings),
    Route("/settings/endpoint", set_endpoint, methods=["POST"]),
    Route("/settings/labels", set_labels, methods=["POST"]),
]

"""Writes that wait for a person, approvals that are not used yet, and writes that were cut off."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from blockcite.runtime import Decision
from blockcite.runtime.approvals import current_user
from blockcite.runtime.errors import UsageError
from blockcite.serve.web.site import form_of, site_of

_LONGEST_REASON = 500


async def approvals(request: Request, status: int = 200, **values: Any) -> Response:
    """A request that was just decided keeps its place, so that no other moves under the pointer."""
    site = site_of(request)
    actions = site.research.session.gate.actions
    decided = request.path_params.get("id") or request.query_params.get("decided", "")
    return site.page(
        request,
        "approvals.html",
        status,
        requests=actions.approvals.unused(decided),
        writes=actions.write_log.unsettled(),
        is_settled="settled" in request.query_params,
        **values,
    )


async def decide(request: Request) -> Response:
    site, form, request_id = site_of(request), await form_of(request), request.path_params["id"]
    actions, jobs = site.research.session.gate.actions, site.research.jobs
    decision = Decision(form.get("decision") == "approve", _person(), _reason(form))
    asker = next((job.id for job in jobs.running() if request_id in job.requests), None)
    try:
        if form.get("decision") not in ("approve", "deny"):
            raise UsageError("say approve or deny")
        if actions.approvals.get(request_id).state == "pending" or not decision.approved:
            await actions.decide(request_id, decision, asker)
    except UsageError as error:
        return await approvals(request, 400, error=str(error), here="approvals")
    if form.get("job") in jobs.by_id:
        return site.go(f"jobs/{form['job']}")
    return site.go(f"approvals?decided={request_id}#request-{request_id}")


async def settle(request: Request) -> Response:
    site, form = site_of(request), await form_of(request)
    if form.get("happened") not in ("yes", "no"):
        raise UsageError("say whether it happened")
    actions, happened = site.research.session.gate.actions, form["happened"] == "yes"
    await actions.settle(request.path_params["id"], happened, _person(), _reason(form))
    return site.go("approvals?settled")


def _person() -> str:
    return f"{current_user()} (web page)"


def _reason(form: dict[str, str]) -> str:
    return form.get("reason", "")[:_LONGEST_REASON]


ROUTES = [
    Route("/approvals", approvals),
    Route("/approvals/{id}", decide, methods=["POST"]),
    Route("/writes/{id}", settle, methods=["POST"]),
]

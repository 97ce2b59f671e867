"""The pages of approvals, the audit log and lab runs."""

from itertools import islice
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from blockcite.evm.values import iso_time
from blockcite.lab.page import STYLE, run_page
from blockcite.lab.store import saved_runs
from blockcite.report.render.html import style_only_policy
from blockcite.runtime import Decision
from blockcite.runtime.approvals import current_user
from blockcite.runtime.audit_check import check_chain
from blockcite.serve.web.site import form_of, number_in, site_of

PAGE = 50
_FILTERS = ("tool", "status", "agent", "task")


async def approvals(request: Request) -> Response:
    site = site_of(request)
    actions = site.research.session.gate.actions
    requests = [(each, iso_time(int(each.expires))) for each in actions.approvals.pending()]
    writes = actions.write_log.unsettled()
    return site.page(request, "approvals.html", requests=requests, writes=writes)


async def decide(request: Request) -> Response:
    site, form, request_id = site_of(request), await form_of(request), request.path_params["id"]
    if form.get("decision") not in ("approve", "deny"):
        raise HTTPException(400, "Say approve or deny.")
    actions, jobs = site.research.session.gate.actions, site.research.jobs
    by, reason = f"{current_user()} (web page)", form.get("reason", "")[:500]
    decision = Decision(form["decision"] == "approve", by, reason)
    actions.approvals.get(request_id)  # refuses one that was decided elsewhere, or has expired
    if not jobs.answer(request_id, decision):
        await actions.decide(request_id, decision)
    return site.go(f"jobs/{form['job']}" if form.get("job") in jobs.by_id else "approvals")


async def audit(request: Request) -> Response:
    site, query = site_of(request), request.query_params
    log, before = site.research.session.gate.audit, number_in(request, "before")
    filters = {name: query.get(name, "").strip() for name in _FILTERS}
    wanted = {name: value for name, value in filters.items() if value}
    newest = list(islice(log.newest(wanted, before), PAGE + 1))
    return site.page(
        request,
        "audit.html",
        filters=filters,
        records=newest[:PAGE],
        older=filters | {"before": newest[PAGE - 1]["seq"]} if newest[PAGE:] else None,
        chain=check_chain(log.rows()) if "check" in query else None,
    )


def _runs(request: Request) -> dict[str, Path]:
    return {path.stem: path for path in saved_runs(site_of(request).research.session.home)}


async def lab(request: Request) -> Response:
    return site_of(request).page(request, "lab.html", runs=list(_runs(request)))


async def lab_run(request: Request) -> Response:
    if not (path := _runs(request).get(request.path_params["name"])):
        raise HTTPException(404)
    policy = f"{style_only_policy(STYLE)}; frame-ancestors 'none'"
    return HTMLResponse(run_page(path), headers={"Content-Security-Policy": policy})


ROUTES = [
    Route("/approvals", approvals),
    Route("/approvals/{id}", decide, methods=["POST"]),
    Route("/audit", audit),
    Route("/lab", lab),
    Route("/lab/{name}", lab_run),
]

"""A job's page: what it waits for, the decisions that it needs, and why it failed."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from blockcite.serve.web.jobs import Job
from blockcite.serve.web.site import site_of


async def watch(request: Request) -> Response:
    site, job = site_of(request), _job(request)
    if job.leads_to:
        return site.go(job.leads_to)
    approvals = site.research.session.gate.actions.approvals
    requests = [r for id_ in job.requests for r in approvals.unused(id_) if r.id == id_]
    typed = job.order.fields() if job.order else {}
    written = site.research.written_by(job)
    return site.page(request, "job.html", job=job, requests=requests, typed=typed, written=written)


async def cancel(request: Request) -> Response:
    site, job = site_of(request), _job(request)
    await site.research.jobs.cancel(job)
    return site.go(f"jobs/{job.id}")


async def dismiss(request: Request) -> Response:
    site_of(request).research.jobs.dismiss(request.path_params["id"])
    return site_of(request).go("")


def _job(request: Request) -> Job:
    if job := site_of(request).research.jobs.by_id.get(request.path_params["id"]):
        return job
    raise HTTPException(404)


ROUTES = [
    Route("/jobs/{id}", watch),
    Route("/jobs/{id}/cancel", cancel, methods=["POST"]),
    Route("/jobs/{id}/dismiss", dismiss, methods=["POST"]),
]

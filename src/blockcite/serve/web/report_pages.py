"""The pages that make, show and verify reports."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from blockcite.evm.chains import Chain
from blockcite.local.demo_addresses import ALICE, DEMO_CHAIN, DEUR, POOL, SWAP_TX
from blockcite.report.render.html import report_context, report_html
from blockcite.report.render.markdown import report_markdown
from blockcite.report.schema import PinnedBlock, Report, load_report
from blockcite.runtime.errors import UsageError
from blockcite.serve.web.jobs import Job
from blockcite.serve.web.research import MADE, OPENED, Order
from blockcite.serve.web.site import Site, form_of, language_of, number_in, site_of

PAGE = 20
_EXAMPLES = {"holder": ALICE, "proxy": DEUR, "pool": POOL, "swap": SWAP_TX}


@dataclass(frozen=True)
class _Listed:
    id: str
    question: str
    pins: list[PinnedBlock]
    saved: str


async def home(request: Request, status: int = 200, **values: Any) -> Response:
    site, start = site_of(request), number_in(request, "from")
    store = site.research.store
    paths = [store.find(owner, id_) for owner in (MADE, OPENED) for id_ in store.ids(owner)]
    newest = sorted(filter(None, paths), key=lambda path: -path.stat().st_mtime_ns)
    chains = _chains(site)
    return site.page(
        request,
        "home.html",
        status,
        chains=chains,
        examples=_EXAMPLES if DEMO_CHAIN in chains else {},
        running=site.research.jobs.running(),
        reports=[_listed(path) for path in newest[start : start + PAGE]],
        opened=set(store.ids(OPENED)),
        older=start + PAGE if newest[start + PAGE :] else None,
        **values,
    )


def _chains(site: Site) -> list[Chain]:
    """Those that the role may read, with the one to offer first at the head."""
    allowed = site.research.session.task("web").chains.values()
    return sorted(allowed, key=lambda chain: chain.id != (site.main_chain or DEMO_CHAIN).id)


@lru_cache(maxsize=2000)
def _listed(path: Path) -> _Listed:
    saved = f"{datetime.fromtimestamp(path.stat().st_mtime, UTC):%Y-%m-%d %H:%M} UTC"
    try:
        report = load_report(path)
    except UsageError:  # its own page says why
        return _Listed(path.stem, path.name, [], saved)
    return _Listed(path.stem, report.question[:200], report.pins, saved)


async def start(request: Request) -> Response:
    site, form = site_of(request), await form_of(request)
    try:
        job = site.research.start(_order(request, form, form.get("chain", "")))
    except UsageError as error:
        return await home(request, 400, error=str(error), typed=form)
    return site.go(f"jobs/{job.id}")


def _order(request: Request, form: dict[str, str], chain_id: str) -> Order:
    for chain in _chains(site_of(request)):
        if str(chain.id) == chain_id:
            return Order(form.get("text", "").strip(), chain, language_of(request), "prove" in form)
    raise UsageError("that chain is not on the allow-list; name it with `blockcite web --chain`")


async def watch(request: Request) -> Response:
    site, job = site_of(request), _job(request)
    return site.go(job.leads_to) if job.leads_to else site.page(request, "job.html", job=job)


async def cancel(request: Request) -> Response:
    site, job = site_of(request), _job(request)
    await site.research.jobs.cancel(job)
    return site.go(f"jobs/{job.id}")


def _job(request: Request) -> Job:
    if job := site_of(request).research.jobs.by_id.get(request.path_params["id"]):
        return job
    raise HTTPException(404)


def _saved(request: Request) -> tuple[str, Report, str]:
    """The id that the path names, its report, and its owner."""
    if found := site_of(request).research.find(request.path_params["id"]):
        return found[0].stem, load_report(found[0]), found[1]
    raise HTTPException(404)


async def show(request: Request, status: int = 200, **values: Any) -> Response:
    site, (report_id, report, owner) = site_of(request), _saved(request)
    check = site.research.checks.get(report_id)
    verdict = check.verdict if check else None
    session = site.research.session
    context = report_context(report, session.known, verdict, session.labels)
    about = {"report_id": report_id, "check": check, "from_file": owner == OPENED}
    asked = site.research.asked.get(report_id)
    return site.page(request, "report.html", status, **context, **about, asked=asked, **values)


async def download(request: Request) -> Response:
    (report_id, report, _), session = _saved(request), site_of(request).research.session
    renderers: dict[str, Callable[[], str]] = {
        "json": report.to_json,
        "html": lambda: report_html(report, session.known, session.labels),
        "md": lambda: report_markdown(report, session.known, session.labels),
    }
    if (suffix := request.path_params["suffix"]) not in renderers:
        raise HTTPException(404)
    saved_as = {"Content-Disposition": f'attachment; filename="report-{report_id}.{suffix}"'}
    return Response(renderers[suffix](), 200, saved_as, "application/octet-stream")


async def verify(request: Request) -> Response:
    site, (report_id, report, _) = site_of(request), _saved(request)
    job = site.research.verify(report_id, report, "offline" in await form_of(request))
    return site.go(f"jobs/{job.id}")


async def follow_up(request: Request) -> Response:
    site, (report_id, report, _), form = site_of(request), _saved(request), await form_of(request)
    chain_id = report.pins[0].chain_id if report.pins else (site.main_chain or DEMO_CHAIN).id
    try:
        job = site.research.start(_order(request, form, str(chain_id)), (report_id, report))
    except UsageError as error:
        return await show(request, 400, error=str(error), typed=form)
    return site.go(f"jobs/{job.id}")


async def upload(request: Request) -> Response:
    site = site_of(request)
    try:
        async with request.form(max_files=1, max_fields=4) as form:
            file, offline = form.get("report"), "offline" in form
            if not isinstance(file, UploadFile):
                raise UsageError("choose a report's JSON file")
            report = _loaded(await file.read())
    except UsageError as error:
        return await home(request, 400, error=str(error))
    report_id = site.research.store.save(OPENED, report).stem
    return site.go(f"jobs/{site.research.verify(report_id, report, offline).id}")


def _loaded(content: bytes) -> Report:
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "report.json").write_bytes(content)
        try:
            report = load_report(path)
            report.to_json()
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), "the file", 1)) from None
        except ValueError:  # as for a call's arguments, which load at any depth
            raise UsageError("the file holds values that no report can") from None
    return report


ROUTES = [
    Route("/", home),
    Route("/start", start, methods=["POST"]),
    Route("/upload", upload, methods=["POST"]),
    Route("/jobs/{id}", watch),
    Route("/jobs/{id}/cancel", cancel, methods=["POST"]),
    Route("/reports/{id}", show),
    Route("/reports/{id}/report.{suffix}", download),
    Route("/reports/{id}/verify", verify, methods=["POST"]),
    Route("/reports/{id}/follow-up", follow_up, methods=["POST"]),
]

"""A report's page: to read it, check it, save it, and go on from it at the same block."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from blockcite.evm.values import block_hash_in
from blockcite.report.render.checks import Method
from blockcite.report.render.html import report_context, report_html
from blockcite.report.render.ledger_csv import is_a_ledger, ledger_csv
from blockcite.report.render.ledger_query import LedgerQuery
from blockcite.report.render.markdown import report_markdown
from blockcite.report.render.names import Labels
from blockcite.report.render.trace_graph import first_reached
from blockcite.report.schema import Report
from blockcite.runtime.errors import UsageError
from blockcite.serve.web.orders import Kind, Order
from blockcite.serve.web.pages.home import begin, listed
from blockcite.serve.web.saved import Notes, Saved
from blockcite.serve.web.site import form_of, language_of, site_of, whole_number


@dataclass(frozen=True)
class _Opened:
    saved: Saved
    report: Report
    notes: Notes
    labels: Labels


def _opened(request: Request) -> _Opened:
    """The report that the path names."""
    research = site_of(request).research
    if (saved := research.reports.find(request.path_params["id"])) is None:
        raise HTTPException(404)
    notes = research.reports.notes(saved)
    return _Opened(saved, saved.load(), notes, notes.labels | research.session.labels)


async def show(request: Request, status: int = 200, **values: Any) -> Response:
    site, opened, asked = site_of(request), _opened(request), request.query_params
    session, reports, notes = site.research.session, site.research.reports, opened.notes
    context = report_context(
        opened.report,
        session.known,
        opened.labels,
        notes.standing(),
        language=language_of(request),
        at=f"{site.root}reports/{opened.saved.id}",
    )
    query = {name: asked[name] for name in asdict(LedgerQuery()) if asked.get(name)}
    parent = reports.find(notes.order.parent) if notes.order else None
    writes = {name for name, tool in session.gate.tools.items() if tool.effect != "read"}
    return site.page(
        request,
        "report.html",
        status,
        **context,
        saved=opened.saved,
        notes=notes,
        parent=parent and listed(reports, parent),
        writes=[call for call in opened.report.calls if call.tool in writes],
        has_rows=is_a_ledger(opened.report),
        query=query,
        queried=asked.get("of", ""),
        first_row=whole_number(asked.get("from")),
        **values,
    )


async def download(request: Request) -> Response:
    opened, known = _opened(request), site_of(request).research.session.known
    report, labels, checks = opened.report, opened.labels, opened.notes.standing()
    renderers: dict[str, Callable[[], str]] = {
        "json": report.to_json,
        "html": lambda: report_html(report, known, labels, checks),
        "md": lambda: report_markdown(report, known, labels, checks),
    }
    if is_a_ledger(report):  # with the byte-order mark that Excel wants
        renderers["csv"] = lambda: "\ufeff" + ledger_csv(report, labels, checks)
    if (suffix := request.path_params["suffix"]) not in renderers:
        raise HTTPException(404)
    saved_as = {"Content-Disposition": f'attachment; filename="report-{opened.saved.id}.{suffix}"'}
    return Response(renderers[suffix](), 200, saved_as, "application/octet-stream")


async def verify(request: Request) -> Response:
    site, opened, form = site_of(request), _opened(request), await form_of(request)
    try:
        hashes = hashes_in(form.get("trust", ""))
        method = Method.TRUSTED if hashes else Method.PROOFS if "offline" in form else Method.SOURCE
        job = site.research.verify(opened.saved, opened.report, [method], hashes)
    except UsageError as error:
        here = f"reports/{opened.saved.id}"
        return await show(request, 400, error=str(error), typed=form, here=here)
    return site.go(f"jobs/{job.id}")


def hashes_in(text: str) -> list[str]:
    hashes = list(map(block_hash_in, re.findall(r"[^\s,;，；]+", text)))
    if None in hashes:
        raise UsageError("a trusted block hash is 0x and 64 hex digits")
    return list(filter(None, hashes))


async def follow_up(request: Request) -> Response:
    return await begin(request, _following(request, _opened(request), await form_of(request)))


async def open_address(request: Request) -> Response:
    opened, target = _opened(request), request.path_params["target"]
    return await _begin_once(request, opened, {"text": target})


async def follow_further(request: Request) -> Response:
    """A trace of what left an address, from the block in which the money came to it."""
    opened, target = _opened(request), request.path_params["target"]
    if (block := first_reached(opened.report, target)) is None:
        raise HTTPException(404)
    fields = {"text": target, "kind": Kind.TRACE, "since": str(block)}
    return await _begin_once(request, opened, fields)


async def _begin_once(request: Request, opened: _Opened, fields: dict[str, str]) -> Response:
    """A link may be followed again and again, and leads to the same report."""
    if not re.fullmatch("0x([0-9a-fA-F]{40}|[0-9a-f]{64})", fields["text"]):
        raise HTTPException(404)
    site, order = site_of(request), _following(request, opened, fields)
    if job := site.research.jobs.alike(order, language_of(request)):
        return site.go(f"jobs/{job.id}")
    return await begin(request, order)


def _following(request: Request, opened: _Opened, fields: dict[str, str]) -> Order:
    """On the chain where the report names that text, if it has several."""
    report, text = opened.report, fields.get("text", "")
    chain_ids = [line.chain_id for line in report.evidence if line.chain_id and text in line.claim]
    chain_ids += [pin.chain_id for pin in report.pins] + [site_of(request).chains()[0].id]
    own = {
        "chain": str(chain_ids[0]),
        "parent": opened.saved.id,
        "prove": "on" if report.proofs else "",
    }
    return Order.of(fields | own)


ROUTES = [
    Route("/reports/{id}", show),
    Route("/reports/{id}/report.{suffix}", download),
    Route("/reports/{id}/verify", verify, methods=["POST"]),
    Route("/reports/{id}/follow-up", follow_up, methods=["POST"]),
    Route("/reports/{id}/open/{target}", open_address),
    Route("/reports/{id}/follow/{target}", follow_further),
]

"""The first page: the form that starts work, and the list of jobs and reports."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from blockcite.language import Phrase
from blockcite.local import demo_addresses as demo
from blockcite.report.render.checks import Checks
from blockcite.report.render.view import minute_at
from blockcite.report.schema import Report
from blockcite.report.schema.limits import MAX_BYTES
from blockcite.runtime.errors import UsageError
from blockcite.serve.web.orders import Kind, Order
from blockcite.serve.web.saved import Saved, SavedReports
from blockcite.serve.web.site import form_of, language_of, site_of, whole_number

PAGE = 20
TOO_LARGE = Phrase(
    "the file is larger than the page takes, {most} MB; check it with `blockcite verify`",
    most=MAX_BYTES // 10**6,
)
_LONGEST_LINK = 4000
_ON_DEMO = Order(chain=str(demo.CHAIN_ID), prove="on").fields()
_EXAMPLES: dict[str, dict[str, str]] = {
    "holder": {"text": demo.ALICE},
    "proxy": {"text": demo.DEUR},
    "pool": {"text": demo.POOL},
    "swap": {"text": demo.SWAP_TX},
    "statement": {"text": demo.ALICE, "kind": Kind.STATEMENT, "since": "2026-02-01"},
    "trace": {"text": demo.SWAP_TX, "kind": Kind.TRACE},
}


@dataclass(frozen=True)
class Listed:
    saved: Saved
    head: Report | None
    """Without its long lists. None if it cannot be read, and then its own page says why."""
    kind: str
    state: str
    checks: Checks
    parent: str
    time: str


async def home(request: Request, status: int = 200, **values: Any) -> Response:
    site, start = site_of(request), whole_number(request.query_params.get("from"))
    reports = site.research.reports
    newest = reports.newest()
    examples = {name: _ON_DEMO | fields for name, fields in _EXAMPLES.items()}
    return site.page(
        request,
        "home.html",
        status,
        **{"typed": Order.of(request.query_params).fields()} | values,
        examples=examples if demo.DEMO_CHAIN in site.chains() else {},
        reports=[listed(reports, each) for each in newest[start : start + PAGE]],
        start=start,
        newer=max(start - PAGE, 0) if start else None,
        older=start + PAGE if newest[start + PAGE :] else None,
        most_bytes=MAX_BYTES,
        too_large=TOO_LARGE,
    )


def listed(reports: SavedReports, saved: Saved) -> Listed:
    notes = reports.notes(saved)
    head, kind, state = _summary(saved)
    return Listed(
        saved=saved,
        head=head,
        kind=kind,
        state="incomplete" if notes.trouble else state,
        checks=notes.standing(),
        parent=notes.order.parent if notes.order else "",
        time=minute_at(saved.kept.saved_at),
    )


@lru_cache(maxsize=2000)
def _summary(saved: Saved) -> tuple[Report | None, str, str]:
    """Its head, its kind and its state."""
    try:
        report = saved.load()
    except UsageError:
        return None, "damaged", ""
    lists = dict.fromkeys(("evidence", "calls", "findings", "gaps", "unknown", "parts"), ())
    texts = dict.fromkeys(("conclusion", "template"), "")
    states = {None: "", False: "incomplete", True: "complete" if report.evidence else "empty"}
    head = report.model_copy(update={**lists, **texts, "proofs": None})
    return head, _kind(report), states[report.complete]


def _kind(report: Report) -> str:
    if report.planner != "playbook":
        return "question"
    if report.recipe and report.recipe.name != "profile":
        return report.recipe.name
    if report.recipe and report.recipe.targets[1:]:
        return "list"
    by_tool = {
        "explain_transaction": "transaction",
        "inspect_token": "token",
        "get_positions": "wallet",
    }
    tools = {call.tool for call in report.calls}
    return next((kind for tool, kind in by_tool.items() if tool in tools), "profile")


async def start(request: Request) -> Response:
    form = await form_of(request)
    return await begin(request, Order.of(form), form.get("retries", ""))


async def begin(request: Request, order: Order, retries: str = "") -> Response:
    """An order that is refused comes back in the form. `retries` is the job that failed at it."""
    site = site_of(request)
    try:
        job = site.research.start(order, language_of(request))
    except UsageError as error:
        here = f"?{urlencode(order.fields())}"
        here = here if len(here) < _LONGEST_LINK else ""
        return await home(request, 400, error=str(error), typed=order.fields(), here=here)
    site.research.jobs.dismiss(retries)
    return site.go(f"jobs/{job.id}")


async def status(request: Request) -> Response:
    """The counts in every page's menu, for a page that keeps them fresh."""
    return site_of(request).page(request, "counts.html")


ROUTES = [Route("/", home), Route("/start", start, methods=["POST"]), Route("/counts", status)]

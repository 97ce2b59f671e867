"""A report that is dropped on the page. It is checked at once, in every way that it can be."""

import re

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from blockcite.report.render.checks import Method
from blockcite.report.schema import Report, parse_report
from blockcite.report.schema.limits import MAX_BYTES
from blockcite.runtime.errors import UsageError
from blockcite.serve.web.pages.home import TOO_LARGE, home
from blockcite.serve.web.pages.reports import hashes_in
from blockcite.serve.web.saved import OPENED, Notes
from blockcite.serve.web.site import site_of

_NO_REPORT = "the file is not JSON, so it is no report. Choose the file that was saved as JSON"


async def upload(request: Request) -> Response:
    site = site_of(request)
    async with request.form(max_files=1, max_fields=4) as form:
        typed = {name: str(form[name]) for name in ("trust", "offline") if name in form}
        try:
            if not isinstance(file := form.get("report"), UploadFile):
                raise UsageError("choose a report's JSON file")
            report, hashes = _loaded(await file.read()), hashes_in(typed.get("trust", ""))
        except UsageError as error:
            return await home(request, 400, error=str(error), typed=typed)
    methods = _methods(report, bool(hashes), is_offline="offline" in typed)
    saved = site.research.reports.save(OPENED, report, Notes())
    return site.go(f"jobs/{site.research.verify(saved, report, methods, hashes).id}")


def _methods(report: Report, has_hashes: bool, is_offline: bool) -> list[Method]:
    by_proofs = Method.TRUSTED if has_hashes else Method.PROOFS
    if is_offline:
        return [by_proofs]
    speaks_of_proofs = report.proofs or any(line.proof for line in report.evidence)
    return [by_proofs, Method.SOURCE] if speaks_of_proofs or has_hashes else [Method.SOURCE]


def _loaded(content: bytes) -> Report:
    if len(content) > MAX_BYTES:
        raise UsageError(TOO_LARGE)
    if not re.match(rb"[\xef\xbb\xbf\xff\xfe\0\s]*[\[{]", content):
        raise UsageError(_NO_REPORT)
    try:
        report = parse_report(content, "the file")
        report.to_json()
    except UsageError:
        raise
    except ValueError:  # as for a call's arguments, which load at any depth
        raise UsageError("the file holds values that no report can") from None
    return report


ROUTES = [Route("/upload", upload, methods=["POST"])]

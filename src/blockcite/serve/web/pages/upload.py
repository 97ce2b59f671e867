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
    try:
        async with request.form(max_files=1, max_fields=4) as form:
            file, hashes = form.get("report"), hashes_in(str(form.get("trust", "")))
            if not isinstance(file, UploadFile):
                raise UsageError("choose a report's JSON file")
            report, is_offline = _loaded(await file.read()), "offline" in form
    except UsageError as error:
        return await home(request, 400, error=str(error))
    has_proofs = report.proofs or any(line.proof for line in report.evidence)
    methods = [Method.TRUSTED if hashes else Method.PROOFS] * bool(
        has_proofs or is_offline or hashes
    )
    methods += [Method.SOURCE] * (not is_offline)
    saved = site.research.reports.save(OPENED, report, Notes())
    return site.go(f"jobs/{site.research.verify(saved, report, methods, hashes).id}")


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

"""The audit log: to search it by words, dates and number, and to check its hashes."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from blockcite.evm.dates import parse_when, resolve
from blockcite.language import Phrase
from blockcite.runtime.audit import AuditLog
from blockcite.runtime.audit_check import check_chain
from blockcite.runtime.errors import UsageError
from blockcite.runtime.untrusted import escape, to_safe_json
from blockcite.serve.web.site import site_of, whole_number

PAGE = 50
_EXACT = ("tool", "agent", "task")
_FILTERS = ("text", "number", "since", "until", "status", *_EXACT)
_PENDING = "pending_human_approval"


@dataclass(frozen=True)
class Record:
    """Anyone may have edited it, so no field is taken to have the type that it should."""

    fields: dict[str, Any]

    def text(self, name: str) -> str:
        value = self.fields.get(name) or ""
        return escape(value) if isinstance(value, str) else to_safe_json(value)

    @property
    def status(self) -> str:
        """To its caller, a write that needs a person is denied for now. Nobody has refused it."""
        status = self.text("status") or self.text("event")
        return "waiting" if _PENDING in (status, self.text("code")) else status

    def is_between(self, start: datetime | None, end: datetime | None) -> bool:
        with suppress(TypeError, ValueError):  # a damaged record must not drop out of sight
            made = datetime.fromisoformat(self.text("time"))
            return (start is None or start <= made) and (end is None or made < end)
        return True


async def audit(request: Request) -> Response:
    site, query = site_of(request), request.query_params
    log, before = site.research.session.gate.audit, whole_number(query.get("before"))
    filters = {name: text for name in _FILTERS if (text := query.get(name, "").strip())}
    try:
        number, error = _number(filters), None
        found = _search(log, {} if number else filters, before or (number and number + 1))
        newest = list(islice(found, PAGE + 1))
    except UsageError as refusal:
        number, error, newest = 0, str(refusal), []
    return site.page(
        request,
        "audit.html",
        400 if error else 200,
        error=error,
        filters=filters,
        number=number,
        records=newest[:PAGE],
        before=before,
        older=filters | {"before": newest[PAGE - 1].fields["seq"]} if newest[PAGE:] else None,
        chain=check_chain(log.rows()) if "check" in query else None,
    )


def _number(filters: Mapping[str, str]) -> int:
    """Of the record to go to, or 0."""
    text = filters.get("text", "")
    typed = filters.get("number") or (text if re.fullmatch("#[0-9]+", text) else "")
    if typed and not (number := whole_number(re.sub("[#, ]", "", typed))):
        raise UsageError("a record's number is a whole number, from 1 up")
    return number if typed else 0


def _search(log: AuditLog, filters: Mapping[str, str], before: int) -> Iterator[Record]:
    start, end = _moment(filters.get("since")), _moment(filters.get("until"), is_end=True)
    words = re.split(r"\s+|…|\.\.\.", filters.get("text", ""))  # an address may be shortened
    wanted = {name: filters[name] for name in _EXACT if name in filters}
    return (
        record
        for record in map(Record, log.newest(wanted, before, filter(None, words)))
        if filters.get("status", record.status) == record.status and record.is_between(start, end)
    )


def _moment(text: str | None, is_end: bool = False) -> datetime | None:
    """As an end, a date means through that day, and a time through that minute or second."""
    if not text:
        return None
    try:
        parsed = parse_when(text, UTC)
        units = ("days", "minutes", "seconds", "minutes")[min(text.count(":"), 3)]
        through = timedelta(**{units: is_end and isinstance(parsed, datetime)})
        return resolve(parsed, int(time.time())) + through
    except (ValueError, OverflowError) as error:
        raise UsageError(Phrase("{text} {fault}", text=text[:100], fault=str(error))) from None


ROUTES = [Route("/audit", audit)]

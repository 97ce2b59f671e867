"""Show, export or check the audit log."""

import re
from argparse import ArgumentParser, Namespace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from blockcite.cli._flags import count

if TYPE_CHECKING:
    from blockcite.runtime.audit import AuditLog

_FILTERS = ("tool", "status", "event", "agent", "role", "task")


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", title="actions", metavar="ACTION", required=True)
    show = actions.add_parser("show", help="the newest records, filtered")
    for name in _FILTERS:
        show.add_argument(f"--{name}", help=f"only records with this {name}")
    show.add_argument("--since", metavar="DATE", help="from this ISO date or time on, in UTC")
    show.add_argument("--last", metavar="N", type=count, default=50, help="how many (50)")
    show.add_argument("--json", action="store_true", help="print JSON Lines")
    actions.add_parser("export", help="every record, as JSON Lines")
    verify = actions.add_parser("verify", help="find an edited, removed or reordered record")
    verify.add_argument("file", metavar="FILE", type=Path, nargs="?", help="an export")
    verify.add_argument(
        "--head", metavar="HASH|REPORT", help="a head kept elsewhere, which shows a cut tail"
    )


async def run(args: Namespace) -> int:
    from blockcite.cli._state import audit_log, is_missing
    from blockcite.runtime.untrusted import to_safe_json

    if args.action == "verify":
        return _verify(args)
    with audit_log() as log:
        for record in log.records() if args.action == "export" else _chosen(log, args):
            print(to_safe_json(record) if getattr(args, "json", True) else _line(record))
    return 3 if args.action == "export" and is_missing() else 0  # an empty backup is none


def _verify(args: Namespace) -> int:
    from blockcite.cli._state import audit_log, audit_log_name
    from blockcite.runtime.audit_check import check_chain, exported_rows
    from blockcite.runtime.untrusted import escape

    if args.file:
        verdict = check_chain(exported_rows(args.file), _head(args.head))
    else:
        with audit_log() as log:
            verdict = check_chain(log.rows(), _head(args.head))
    if verdict.problem:
        print(f"FAILED: {verdict.problem}.")
        return 1
    if not verdict.records:
        print(escape(f"Nothing to verify: {args.file or audit_log_name()} holds no record."))
        return 3
    print(f"Verified: {verdict.records} records. The head is {verdict.head}")
    if not args.head:
        print("A cut tail would not show. Give --head, with a report or a head kept elsewhere.")
    return 0


def _chosen(log: "AuditLog", args: Namespace) -> list[dict[str, Any]]:
    from datetime import UTC, datetime

    from blockcite.runtime.errors import UsageError

    try:
        since = datetime.fromisoformat(args.since or "1970-01-01")
    except ValueError:
        raise UsageError("--since takes a date such as 2026-03-01") from None
    since = since if since.tzinfo else since.replace(tzinfo=UTC)
    wanted = {name: value for name in _FILTERS if (value := getattr(args, name))}

    def is_recent(record: dict[str, Any]) -> bool:
        try:
            return datetime.fromisoformat(record["time"]) >= since
        except (KeyError, TypeError, ValueError):  # a damaged record must not drop out of sight
            return True

    return list(islice(filter(is_recent, log.newest(wanted)), args.last))[::-1]


def _line(record: dict[str, Any]) -> str:
    from blockcite.runtime.untrusted import escape, to_safe_json

    head = " ".join(str(record.get(key)) for key in ("seq", "time", "agent", "tool", "status"))
    why = [f"{key}={record[key]}" for key in ("code", "request", "by", "reason") if record.get(key)]
    return escape(" ".join([head, *why, to_safe_json(record.get("arguments"))]))


def _head(given: str | None) -> str | None:
    from blockcite.report.parts.saved import open_report
    from blockcite.runtime.errors import UsageError

    if given is None or re.fullmatch(r"[0-9a-f]{64}", given := given.strip()):
        return given
    if head := open_report(given).head.audit_head:
        return head
    raise UsageError(f"{given} carries no audit head")

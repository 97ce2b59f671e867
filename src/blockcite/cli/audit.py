"""Show, export or check the audit log."""

import re
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from blockcite.cli._flags import count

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
    from blockcite.runtime.audit import AuditLog
    from blockcite.runtime.audit_check import check_chain, exported_rows
    from blockcite.runtime.untrusted import to_safe_json
    from blockcite.session.settings import state_folder

    with closing(AuditLog(state_folder() / "audit.db")) as log:
        if args.action != "verify":
            records = log.records() if args.action == "export" else _chosen(log.records(), args)
            for record in records:
                print(to_safe_json(record) if getattr(args, "json", True) else _line(record))
            return 0
        verdict = check_chain(
            exported_rows(args.file) if args.file else log.rows(), _head(args.head)
        )
    if verdict.problem:
        print(f"FAILED: {verdict.problem}.")
        return 1
    print(f"Verified: {verdict.records} records. The head is {verdict.head}")
    if not args.head:
        print("A cut tail would not show. Give --head, with a report or a head kept elsewhere.")
    return 0


def _chosen(records: Iterable[dict[str, Any]], args: Namespace) -> Iterable[dict[str, Any]]:
    from datetime import UTC, datetime

    from blockcite.runtime.errors import UsageError

    try:
        since = datetime.fromisoformat(args.since or "1970-01-01")
    except ValueError:
        raise UsageError("--since takes a date such as 2026-03-01") from None
    since = since if since.tzinfo else since.replace(tzinfo=UTC)
    wanted = {name: value for name in _FILTERS if (value := getattr(args, name))}.items()
    matching = (r for r in records if all(r.get(name) == value for name, value in wanted))

    def is_recent(record: dict[str, Any]) -> bool:
        try:
            return datetime.fromisoformat(record["time"]) >= since
        except (KeyError, TypeError, ValueError):  # a damaged record must not drop out of sight
            return True

    return deque(filter(is_recent, matching), args.last)


def _line(record: dict[str, Any]) -> str:
    from blockcite.runtime.untrusted import escape, to_safe_json

    head = " ".join(str(record.get(key)) for key in ("seq", "time", "agent", "tool", "status"))
    why = [f"{key}={record[key]}" for key in ("code", "request", "by", "reason") if record.get(key)]
    return escape(" ".join([head, *why, to_safe_json(record.get("arguments"))]))


def _head(given: str | None) -> str | None:
    from blockcite.report.schema import load_report
    from blockcite.runtime.errors import UsageError

    if given is None or re.fullmatch(r"[0-9a-f]{64}", given := given.strip()):
        return given
    if head := load_report(given).audit_head:
        return head
    raise UsageError(f"{given} carries no audit head")

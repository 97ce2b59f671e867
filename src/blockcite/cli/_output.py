"""Results to stdout, progress to stderr, and nothing unescaped to either."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from blockcite.runtime import Result, ToolError
from blockcite.runtime.untrusted import escape, to_safe_json

if TYPE_CHECKING:
    from blockcite.report.schema import Report
    from blockcite.session.session import Session


def tell(message: str) -> None:
    print(escape(message), file=sys.stderr, flush=True)


def tell_error(error: ToolError) -> None:
    tell(f"blockcite: {error.message}. {error.next}")
    if error.detail:
        tell(f"It said: {error.detail.quoted()}")


def call_line(result: Result) -> str:
    arguments = result.arguments if isinstance(result.arguments, dict) else {}
    usual = ("latest", "start", "any")
    values = [str(v) for k, v in arguments.items() if k != "chain_id" and v not in usual]
    about = "" if result.tool == "submit_answer" else " ".join(values)[:200]
    # A refused answer is reported without its reasons, which quote the numbers that were refused.
    why = f" ({result.error.code})" if result.error else ""
    return f"  {result.tool} {about}".rstrip() + f": {result.status.value}{why}"


def print_json(value: Any) -> None:
    print(to_safe_json(value, indent=2))


def is_for_a_person(args: Namespace) -> bool:
    return sys.stdout.isatty() and not (args.evidence or args.json)


def save(report: "Report", args: Namespace) -> None:
    if args.out:
        args.out.write_text(report.to_json(), encoding="utf-8")
        offline = " --offline" if report.proofs else ""
        tell(f"Saved. Check it with: blockcite verify {args.out}{offline}")


def deliver(report: "Report", args: Namespace, session: "Session", brief: bool = False) -> None:
    from blockcite.report.render.table import report_csv
    from blockcite.report.render.text import report_text

    save(report, args)  # first, so that a closed pipe cannot lose the report
    table = getattr(args, "csv", None)
    if table and table != "-":
        Path(table).write_text(report_csv(report), encoding="utf-8-sig")  # as Excel wants it
    if table == "-":
        print(report_csv(report), end="")
    elif args.json:
        print(report.to_json(), end="")
    elif is_for_a_person(args):
        from blockcite.report.render.terminal import report_screen

        print(report_screen(report, session.known, session.labels))
    else:
        print(report_text(report, sys.stdout.isatty() and not os.environ.get("NO_COLOR"), brief))

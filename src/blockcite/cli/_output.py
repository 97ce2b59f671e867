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


def tell(message: str) -> None:
    print(escape(message), file=sys.stderr, flush=True)


def tell_error(error: ToolError) -> None:
    tell(f"blockcite: {error.message}. {error.next}")
    if error.detail:
        tell(f"It said: {error.detail.quoted()}")


def show_call(result: Result) -> None:
    arguments = result.arguments if isinstance(result.arguments, dict) else {}
    usual = ("latest", "start", "any")
    values = [str(v) for k, v in arguments.items() if k != "chain_id" and v not in usual]
    about = "" if result.tool == "submit_answer" else " ".join(values)[:200]
    # A refused answer is reported without its reasons, which quote the numbers that were refused.
    why = f" ({result.error.code})" if result.error else ""
    tell(f"  {result.tool} {about}".rstrip() + f": {result.status.value}{why}")


def print_json(value: Any) -> None:
    print(to_safe_json(value, indent=2))


def deliver(report: "Report", args: Namespace, brief: bool = False) -> None:
    from blockcite.report.render.table import report_csv
    from blockcite.report.render.text import report_text

    if args.out:  # first, so that a closed pipe cannot lose the report
        args.out.write_text(report.to_json(), encoding="utf-8")
    table = getattr(args, "csv", None)
    if table and table != "-":
        Path(table).write_text(report_csv(report), encoding="utf-8-sig")  # as Excel wants it
    if table == "-":
        print(report_csv(report), end="")
    elif args.json:
        print(report.to_json(), end="")
    else:
        print(report_text(report, sys.stdout.isatty() and not os.environ.get("NO_COLOR"), brief))
    if args.out:
        offline = " --offline" if report.proofs else ""
        tell(f"Saved. Check it with: blockcite verify {args.out}{offline}")

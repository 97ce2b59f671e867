"""Results to stdout, progress to stderr, and nothing unescaped to either."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from blockcite.runtime import Result, ToolError
from blockcite.runtime.untrusted import escape, to_safe_json
from blockcite.runtime.writing import write_whole

if TYPE_CHECKING:
    from blockcite.report.parts import InParts
    from blockcite.report.render.names import Labels
    from blockcite.session.session import Session

_MOST_LINES_ON_A_SCREEN = 10_000
"""Of evidence. Beyond that a terminal gets the conclusion and the unknowns, with no tables."""


def tell(message: str) -> None:
    print(escape(message), file=sys.stderr, flush=True)


def tell_trouble(lines: Iterable[str]) -> None:
    for number, line in enumerate(lines):
        tell(line if number else f"blockcite: {line[0].lower()}{line[1:]}")


def tell_error(error: ToolError) -> None:
    tell(f"blockcite: {error.explained()}")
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


def _csv(report: "InParts", labels: "Labels") -> Iterable[str]:
    from blockcite.report.render.ledger_csv import is_a_ledger, ledger_csv
    from blockcite.report.render.table import csv_pieces

    return [ledger_csv(report.whole(), labels)] if is_a_ledger(report.head) else csv_pieces(report)


def save(report: "InParts", args: Namespace, labels: "Labels") -> None:
    if args.out:
        write_whole(args.out, report.to_json())
        offline = " --offline" if report.head.proofs else ""
        tell(f"Saved. Check it with: blockcite verify {args.out}{offline}")
    if (table := getattr(args, "csv", None)) and table != "-":
        save_csv(Path(table), _csv(report, labels))


def save_csv(path: Path, pieces: Iterable[str]) -> None:
    write_whole(path, chain(["\ufeff"], pieces))  # the byte-order mark that Excel wants


def deliver(report: "InParts", args: Namespace, session: "Session", brief: bool = False) -> None:
    """It is saved first, so that a closed pipe cannot lose it, and printed even if that fails."""
    try:
        save(report, args, session.labels)
    except OSError:
        with suppress(OSError):
            _print(report, args, session, brief)
        raise
    _print(report, args, session, brief)


def _print(report: "InParts", args: Namespace, session: "Session", brief: bool) -> None:
    from blockcite.report.render.text import Listed, report_lines

    if getattr(args, "csv", None) == "-":
        sys.stdout.writelines(_csv(report, session.labels))
    elif args.json:
        sys.stdout.writelines(report.to_json())
    elif is_for_a_person(args) and report.lines <= _MOST_LINES_ON_A_SCREEN:
        from blockcite.report.render.terminal import report_screen

        print(report_screen(report.whole(), session.known, session.labels))
    else:
        bold = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        evidence: Listed = "none" if is_for_a_person(args) else "brief" if brief else "all"
        lines = report_lines(report, bold=bold, evidence=evidence, labels=session.labels)
        sys.stdout.writelines(f"{line}\n" for line in lines)

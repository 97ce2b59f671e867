"""Answer "what is this address?" by a fixed playbook, with no model."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from blockcite.cli._flags import (
    add_chain_flags,
    add_report_flags,
    add_strict_flag,
    block_number,
    open_session,
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "addresses",
        metavar="ADDRESS",
        nargs="*",
        help="as pasted: bare, eth:0x…, an explorer's link, an ENS name, or a transaction's hash",
    )
    parser.add_argument(
        "--from", dest="file", metavar="FILE", type=Path, help="read them from a text or CSV file"
    )
    parser.add_argument(
        "--from-block", metavar="N", type=block_number, help="scan from here, not 30 days back"
    )
    parser.add_argument(
        "--since", metavar="BLOCK", type=block_number, help="show what changed after this block"
    )
    parser.add_argument(
        "--csv", metavar="FILE", nargs="?", const="-", help="print the evidence as CSV, or save it"
    )
    add_chain_flags(parser)
    add_report_flags(parser)
    add_strict_flag(parser)


async def run(args: Namespace) -> int:
    from blockcite.cli._output import deliver
    from blockcite.cli._progress import Progress
    from blockcite.session import jobs

    entries = _entries(args)
    async with open_session(args) as session:
        with Progress() as progress:
            task = session.task("profile", args.block, **progress.hooks)
            chain = await jobs.main_chain(session, task)
            targets = [jobs.target_of(text, chain, place) for place, text in entries]
            report = await jobs.profile(
                session, task, chain, targets, from_block=args.from_block, since=args.since
            )
            report = await jobs.prove(session, task, report) if args.prove else report
    deliver(report, args, session)
    return 0 if report.evidence and (report.complete or not args.strict) else 3


def _entries(args: Namespace) -> list[tuple[str, str]]:
    from blockcite.cli._address_file import read_entries
    from blockcite.runtime.errors import UsageError

    if args.csv and re.search(r"0x[0-9a-fA-F]{40}\W*$", args.csv):  # as in `--csv ADDRESS`
        args.addresses, args.csv = [args.csv, *args.addresses], "-"
    if args.csv == "-" and args.json:
        raise UsageError("--csv and --json cannot both print; save one, with --csv FILE or --out")
    if args.csv and args.file and Path(args.csv).resolve() == args.file.resolve():
        raise UsageError("--csv would overwrite the list given with --from")
    entries = [("", text) for text in args.addresses] + (
        read_entries(args.file) if args.file else []
    )
    if not entries:
        raise UsageError("give an address, or a file of them with --from FILE")
    return entries

"""Answer "what is this address?" by a fixed playbook, with no model."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from blockcite.cli._flags import add_chain_flags, add_report_flags, block_number, open_session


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


async def run(args: Namespace) -> int:
    from blockcite.agent.playbooks.profile import profile
    from blockcite.cli._output import deliver, show_call, tell, with_proofs
    from blockcite.evm.pasted import parse_pasted
    from blockcite.runtime.errors import UsageError

    entries = _entries(args)
    async with open_session(args) as session:
        task = session.task("profile", args.block, on_result=show_call, on_progress=tell)
        chain = await session.pin_main_chain(task)
        if chain is None:
            raise UsageError("say where to look, with --chain NAME or --rpc URL; try --chain demo")
        targets = []
        for place, text in entries:
            try:
                targets.append(parse_pasted(text, chain))
            except ValueError as error:
                raise UsageError(f"{place}: {text[:100]} {error}".removeprefix(": ")) from None
        report = await profile(session.gate, task, chain.id, targets, args.from_block, args.since)
        report = await with_proofs(report, session.gate, task, args)
    deliver(report, args)
    return 0 if report.evidence else 3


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

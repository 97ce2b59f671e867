"""Read a saved report's evidence again, or check its proofs, and then its conclusion."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from blockcite.cli._flags import add_chain_flags, open_session


def block_hash(text: str) -> str:
    if not re.fullmatch(r"(0x)?[0-9a-f]{64}", digits := text.strip().lower()):
        raise ArgumentTypeError("must be a block's hash, 0x and 64 hex digits")
    return f"0x{digits[-64:]}"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("report", metavar="REPORT", type=Path)
    parser.add_argument(
        "--offline", action="store_true", help="use only its proofs; --rpc then checks block hashes"
    )
    parser.add_argument(
        "--trust-hash",
        metavar="HASH",
        type=block_hash,
        action="append",
        help="offline: a block hash that you have from elsewhere; it can be repeated",
    )
    parser.add_argument("--strict", action="store_true", help="offline: unproven history exits 3")
    add_chain_flags(parser, block=False)
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")


async def run(args: Namespace) -> int:
    from dataclasses import asdict

    from blockcite.cli._output import print_json, tell
    from blockcite.report.render.text import verdict_text
    from blockcite.report.schema import load_report
    from blockcite.runtime.errors import UsageError
    from blockcite.verify.online import verify

    if (args.trust_hash or args.strict) and not args.offline:
        raise UsageError("--trust-hash and --strict go with --offline")
    if args.offline:
        args.rpc = args.rpc or ()  # not one from the environment or a file
    report = load_report(args.report)
    async with open_session(args) as session:
        gate, task = (
            session.gate,
            session.task("verify", on_progress=tell, role=session.person()),
        )
        if args.offline:
            from blockcite.verify.proofs.anchors import Anchors
            from blockcite.verify.proofs.offline import verify_offline

            given = args.trust_hash or args.rpc
            anchors = Anchors(args.trust_hash or (), online=bool(args.rpc)) if given else None
            verdict = await verify_offline(report, gate, task, session.known, anchors, args.strict)
        else:
            verdict = await verify(report, gate, task)
    if args.json:
        print_json({"verified": verdict.exit_code == 0, **asdict(verdict)})
    else:
        print(verdict_text(verdict))
    return verdict.exit_code

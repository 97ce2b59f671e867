"""Read a saved report's evidence again, and check its claims and its conclusion."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from blockcite.cli._flags import add_chain_flags, open_workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("report", metavar="REPORT", type=Path)
    add_chain_flags(parser, block=False)
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")


async def run(args: Namespace) -> int:
    from dataclasses import asdict

    from blockcite.cli._output import print_json, tell
    from blockcite.report.schema import load_report
    from blockcite.report.text import verdict_text
    from blockcite.report.verify import verify

    report = load_report(args.report)
    async with open_workspace(args) as workspace:
        verdict = await verify(report, workspace.gate, workspace.task("verify", on_progress=tell))
    if args.json:
        print_json({"verified": verdict.exit_code == 0, **asdict(verdict)})
    else:
        print(verdict_text(verdict))
    return verdict.exit_code

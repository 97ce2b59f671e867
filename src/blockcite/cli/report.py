"""Render a saved report as one self-contained page, or as Markdown for a ticket."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from blockcite.cli._flags import add_tools_flag, own_tools


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("report", metavar="REPORT", type=Path)
    parser.add_argument("--format", choices=["html", "markdown"], required=True)
    parser.add_argument("--out", metavar="FILE", type=Path, help="save it, rather than print it")
    add_tools_flag(parser)


async def run(args: Namespace) -> int:
    from blockcite.local.demo_addresses import DEMO_CHAIN
    from blockcite.report.render.html import report_html
    from blockcite.report.render.markdown import report_markdown
    from blockcite.report.schema import load_report
    from blockcite.runtime.errors import UsageError
    from blockcite.session.settings import load_settings

    own_tools(args.tools)  # a tool's file may define the measures that word its facts
    report = load_report(args.report)
    if args.out and args.out.exists() and args.out.samefile(args.report):
        raise UsageError("--out would overwrite the report, which `verify` needs; name a new file")
    settings, render = load_settings(), report_html if args.format == "html" else report_markdown
    chains = {chain.id: chain for chain in [*settings.chain_table().values(), DEMO_CHAIN]}
    text = render(report, chains, settings.read_labels())
    if args.out:
        args.out.write_text(text, encoding="utf-8")
    else:
        print(text, end="")
    return 0

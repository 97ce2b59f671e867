"""Show the tools."""

import textwrap
from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="every tool, as a model reads it")
    listing.add_argument("--json", action="store_true", help="print definitions with schemas")


async def run(args: Namespace) -> int:
    from blockcite.cli._output import print_json
    from blockcite.tools import READ_TOOLS

    if args.json:
        print_json([tool.definition() | {"group": tool.group} for tool in READ_TOOLS])
        return 0
    for tool in READ_TOOLS:
        print(f"{tool.name}({', '.join(tool.parameters)})  [{tool.group}]")
        print(
            textwrap.fill(tool.description, 96, initial_indent="  ", subsequent_indent="  "),
            end="\n\n",
        )
    return 0

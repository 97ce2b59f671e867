"""Run one SELECT over the stored transfers, and print its result as JSON."""

from argparse import ArgumentParser, Namespace

from blockcite.cli._flags import add_chain_flags, open_session


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="one SELECT over `transfers` and `tokens`")
    add_chain_flags(parser)
    parser.add_argument("--json", action="store_true", help="the result is JSON in any case")


async def run(args: Namespace) -> int:
    from blockcite.cli._output import print_json, tell

    async with open_session(args) as session:
        task = session.task("sql", args.block, role=session.person(), on_progress=tell)
        if session.settings.database is None:
            await session.pin_main_chain(task)
        result = await session.gate.call(task, "query_database", {"sql": args.query})
    print_json(result.to_json())
    return 1 if result.error else 0

"""Answer "what is this address?" by a fixed playbook, with no model."""

from argparse import ArgumentParser, Namespace

from blockcite.cli._flags import add_chain_flags, add_report_flags, block_number, open_workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("addresses", metavar="ADDRESS", nargs="+")
    parser.add_argument(
        "--from-block", metavar="N", type=block_number, help="scan from here, not 30 days back"
    )
    add_chain_flags(parser)
    add_report_flags(parser)


async def run(args: Namespace) -> int:
    from blockcite.agent.playbook import profile
    from blockcite.cli._output import deliver, show_call, tell
    from blockcite.evm.values import Address
    from blockcite.runtime.errors import UsageError

    addresses = []
    for text in args.addresses:
        try:
            addresses.append(Address.parse(text.strip()))
        except ValueError as error:
            raise UsageError(f"{text[:80]} {error}") from None
    async with open_workspace(args) as workspace:
        task = workspace.task("profile", args.block, on_result=show_call, on_progress=tell)
        chain = await workspace.pin_main_chain(task)
        if chain is None:
            raise UsageError("say where to look, with --chain NAME or --rpc URL; try --chain demo")
        report = await profile(
            workspace.gate, task, chain.id, list(dict.fromkeys(addresses)), args.from_block
        )
    deliver(report, args)
    return 0 if report.evidence else 3

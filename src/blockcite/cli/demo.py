"""Run the whole flow on an embedded chain: no network, key or model is needed."""

from argparse import ArgumentParser, Namespace

from blockcite.cli._flags import add_report_flags, open_workspace


def configure(parser: ArgumentParser) -> None:
    add_report_flags(parser)
    parser.set_defaults(chain="demo", rpc=())  # whatever ETH_RPC_URL holds for other programs


async def run(args: Namespace) -> int:
    from blockcite.agent.playbook import profile
    from blockcite.cli._output import deliver, tell
    from blockcite.evm.pasted import Target
    from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DEUR, POOL, SWAP_TX
    from blockcite.report.text import verdict_text
    from blockcite.report.verify import verify

    show = tell if args.json else print
    tell("Profiling two holders, a proxy and a swap on the demo chain. No model is used.")
    async with open_workspace(args) as workspace:
        gate = workspace.gate
        targets = (ALICE, BOB, DEUR, Target("transaction", SWAP_TX))
        report = await profile(gate, workspace.task("demo"), CHAIN_ID, targets, None)
        deliver(report, args)
        verdict = await verify(report, gate, workspace.task("demo"))
    show("")
    show(f"Reading every line again: {verdict_text(verdict, every_line=False)}")
    show(f"Try it yourself: blockcite profile {POOL} --chain demo")
    return verdict.exit_code

"""The jobs that every front end offers: to profile, to ask, to prove and to verify."""

from collections.abc import Sequence
from dataclasses import replace

from blockcite.agent import ask as asking
from blockcite.agent.loop import Run
from blockcite.agent.playbooks import profile as playbook
from blockcite.agent.playbooks.profile.again import profile_again
from blockcite.agent.prompt import Brief
from blockcite.evm.chains import Chain
from blockcite.evm.pasted import Target, parse_pasted
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.report.schema import Report
from blockcite.report.schema.verdict import Verdict
from blockcite.runtime.errors import UsageError
from blockcite.session.session import Session
from blockcite.verify import online


async def main_chain(session: Session, task: ChainTask) -> Chain:
    """The chain that the person named, which `task` then has pinned."""
    if chain := await session.pin_main_chain(task):
        return chain
    raise UsageError("say where to look, with --chain NAME or --rpc URL; try --chain demo")


def target_of(pasted: str, chain: Chain, place: str = "") -> Target:
    """`place` says where it was pasted, for the message if it is no target."""
    try:
        return parse_pasted(pasted, chain)
    except ValueError as error:
        raise UsageError(f"{place}: {pasted[:100]} {error}".removeprefix(": ")) from None


async def profile(
    session: Session,
    task: ChainTask,
    chain: Chain,
    targets: Sequence[Address | Target],
    *,
    from_block: int | None = None,
    since: int | None = None,
) -> Report:
    return await playbook.profile(session.gate, task, chain.id, targets, from_block, since)


async def ask(
    session: Session,
    task: ChainTask,
    question: str,
    *,
    earlier: Report | None = None,
    brief: Brief | None = None,
) -> Run:
    """A follow-up keeps the pins of the `earlier` report. Raises `StaleReport` if that fails."""
    model, gate = session.model(), session.gate
    is_on_chain = any("chain_id" in tool.parameters for tool in gate.tools.values())
    if is_on_chain and not (earlier or task.pins):
        await session.pin_main_chain(task)
    return await asking.ask(
        model, gate, task, question, session.caps(), earlier=earlier, brief=brief
    )


async def prove(session: Session, task: ChainTask, report: Report) -> Report:
    """`task` is the one that made the report."""
    from blockcite.verify.proofs.prove import prove  # py-evm is slow to import

    task.on_progress("Collecting proofs")
    return await prove(report, session.gate, task)


async def verify(
    session: Session,
    task: ChainTask,
    report: Report,
    *,
    offline: bool = False,
    strict: bool = False,
    trusted_hashes: Sequence[str] = (),
    asks_endpoint: bool = False,
) -> Verdict:
    """Offline, block hashes are held to `trusted_hashes`, and to the endpoint if it is asked."""
    if not offline:
        verdict = await online.verify(report, session.gate, task, playbook=profile_again)
        if not any(line.proof == "proven" for line in report.evidence):
            return verdict
    from blockcite.verify.proofs.anchors import Anchors
    from blockcite.verify.proofs.offline import check_marks, verify_offline

    if not offline:
        return await check_marks(verdict, report, session.gate, replace(task), session.known)
    anchors = Anchors(trusted_hashes, asks_endpoint) if trusted_hashes or asks_endpoint else None
    return await verify_offline(
        report, session.gate, task, session.known, anchors, strict, playbook=profile_again
    )

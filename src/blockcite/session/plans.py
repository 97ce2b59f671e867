"""What the jobs that follow a plan share."""

from collections.abc import Awaitable
from typing import Any

from blockcite.agent.playbooks.plan import Plan, run_plan
from blockcite.evm.chains import Chain
from blockcite.evm.task import ChainTask
from blockcite.language import Phrase
from blockcite.report.schema import Report
from blockcite.runtime.errors import UsageError
from blockcite.session.jobs import target_of
from blockcite.session.session import Session


def address_or_name(pasted: str, chain: Chain, wanted: str = "an address") -> str:
    kind, value = target_of(pasted, chain)
    if kind == "transaction":
        message = Phrase(
            "{tx_hash} is a transaction; give {wanted} or ENS name",
            tx_hash=value,
            wanted=wanted,
        )
        raise UsageError(message)
    if kind == "name" and not chain.ens_resolver:
        message = Phrase(
            "{name} is an ENS name, and {chain} has no ENS; give the address",
            name=value,
            chain=chain.name,
        )
        raise UsageError(message)
    return value


async def planned_report(
    session: Session,
    task: ChainTask,
    plan: Plan,
    call: dict[str, Any],
    with_proofs: bool,
    may_repin: bool = False,
) -> Report:
    def make(task: ChainTask, first: int | None = None) -> Awaitable[Report]:
        return run_plan(plan, session.gate, task, call)

    if not with_proofs:
        return await make(task)
    from blockcite.session.proving import proven_profile  # py-evm is slow to import

    return await proven_profile(session.gate, task, call["chain_id"], make, may_repin)

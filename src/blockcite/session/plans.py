"""What the jobs that follow a plan share."""

from collections.abc import Awaitable
from typing import Any

from blockcite.agent.playbooks.plan import Plan, run_plan
from blockcite.evm.chains import Chain
from blockcite.evm.task import ChainTask
from blockcite.report.schema import Report
from blockcite.runtime.errors import UsageError
from blockcite.session.jobs import target_of
from blockcite.session.session import Session


def address_or_name(pasted: str, chain: Chain, wanted: str = "an address") -> str:
    kind, value = target_of(pasted, chain)
    if kind == "transaction":
        raise UsageError(f"{value} is a transaction; give {wanted} or ENS name")
    if kind == "name" and not chain.ens_resolver:
        raise UsageError(f"{value} is an ENS name, and {chain.name} has no ENS; give the address")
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

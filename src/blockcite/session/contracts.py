"""The jobs on one contract: to read a view, and to list an event."""

from collections.abc import Sequence
from typing import Any

from blockcite.agent.playbooks.contracts.events import EVENTS
from blockcite.agent.playbooks.contracts.read import READ
from blockcite.evm.chains import Chain
from blockcite.evm.task import ChainTask
from blockcite.evm.when import pin_period
from blockcite.report.schema import Report
from blockcite.session.jobs import main_chain
from blockcite.session.plans import address_or_name, planned_report
from blockcite.session.session import Session


async def read(
    session: Session,
    task: ChainTask,
    address: str,
    function: str,
    arguments: Sequence[str],
    *,
    with_proofs: bool = False,
) -> Report:
    call = _call_on(address, await main_chain(session, task))
    call |= {"function": function, "arguments": list(arguments), "block": "latest"}
    return await planned_report(session, task, READ, call, with_proofs, may_repin=not task.pin_at)


async def events(
    session: Session,
    task: ChainTask,
    address: str,
    event: str,
    *,
    from_block: int | None = None,
    since: str | None = None,
    until: str | None = None,
    with_proofs: bool = False,
) -> Report:
    """With `until`, `task` then has the last block of the period pinned."""
    chain = await main_chain(session, task)
    call = _call_on(address, chain)
    first = await pin_period(task, chain.id, (from_block or 0) if since is None else since, until)
    call |= {"event": event, "from_block": str(first), "to_block": "latest"}
    return await planned_report(session, task, EVENTS, call, with_proofs)


def _call_on(pasted: str, chain: Chain) -> dict[str, Any]:
    return {"chain_id": chain.id, "address": address_or_name(pasted, chain, "a contract's address")}

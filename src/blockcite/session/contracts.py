"""The jobs on one contract: to read a view, and to list an event."""

from collections.abc import Awaitable, Sequence
from typing import Any

from blockcite.agent.playbooks.contracts.events import EVENTS
from blockcite.agent.playbooks.contracts.plan import Plan, run_plan
from blockcite.agent.playbooks.contracts.read import READ
from blockcite.evm.chains import Chain
from blockcite.evm.reader import Pin
from blockcite.evm.task import ChainTask
from blockcite.evm.when import block_since, block_until
from blockcite.report.schema import Report
from blockcite.runtime.errors import UsageError
from blockcite.session.jobs import main_chain, target_of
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
    return await _report(session, task, READ, call, with_proofs)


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
    call, reader = _call_on(address, chain), await task.reader(chain.id)
    first = (from_block or 0) if since is None else await block_since(reader, since)
    last = reader.block.number if until is None else await block_until(reader, until)
    if first > last:
        raise UsageError(
            f"the period has no block: it would start at {first}, and end at {last}. Start earlier"
        )
    if last < reader.block.number:
        task.pins[chain.id] = Pin(chain, reader.pin.source, await reader.ancestor(last))
    call |= {"event": event, "from_block": str(first), "to_block": "latest"}
    return await _report(session, task, EVENTS, call, with_proofs)


def _call_on(pasted: str, chain: Chain) -> dict[str, Any]:
    kind, value = target_of(pasted, chain)
    if kind == "transaction":
        raise UsageError(f"{value} is a transaction; give a contract's address or ENS name")
    if kind == "name" and not chain.ens_resolver:
        raise UsageError(f"{value} is an ENS name, and {chain.name} has no ENS; give the address")
    return {"chain_id": chain.id, "address": value}


async def _report(
    session: Session, task: ChainTask, plan: Plan, call: dict[str, Any], with_proofs: bool
) -> Report:
    def make(task: ChainTask, first: int | None = None) -> Awaitable[Report]:
        return run_plan(plan, session.gate, task, call)

    if not with_proofs:
        return await make(task)
    from blockcite.session.proving import proven_profile  # py-evm is slow to import

    may_repin = plan is READ and not task.pin_at  # events are proven from receipts, which last
    return await proven_profile(session.gate, task, call["chain_id"], make, None, may_repin)

"""The jobs that follow money: a statement of some addresses, and a trace."""

from collections.abc import Sequence
from datetime import UTC

from blockcite.agent.playbooks.money.statement import STATEMENT
from blockcite.agent.playbooks.money.trace import TRACE
from blockcite.evm.chains import Chain
from blockcite.evm.dates import parse_zone
from blockcite.evm.task import ChainTask
from blockcite.evm.when import pin_period
from blockcite.language import Phrase
from blockcite.report.schema import Report
from blockcite.runtime.errors import UsageError
from blockcite.session.jobs import main_chain, target_of
from blockcite.session.plans import address_or_name, planned_report
from blockcite.session.session import Session

MAX_ADDRESSES = 20


async def statement(
    session: Session,
    task: ChainTask,
    addresses: Sequence[str],
    *,
    since: str,
    until: str | None = None,
    timezone: str | None = None,
    with_proofs: bool = False,
    chain: Chain | None = None,
) -> Report:
    """With `until`, `task` then has the last block of the period pinned."""
    zone = parse_zone(timezone) if timezone else UTC
    chain = chain or await main_chain(session, task)
    targets = list(dict.fromkeys(address_or_name(each, chain) for each in addresses))
    if not 0 < len(targets) <= MAX_ADDRESSES:
        raise UsageError(Phrase("a statement is of 1 to {most} addresses", most=MAX_ADDRESSES))
    first = await pin_period(task, chain.id, since, until, zone)
    call = _call(chain, first) | {"address": targets}
    report = await planned_report(session, task, STATEMENT, call, with_proofs)
    assert report.recipe
    shown_in = report.recipe.model_copy(update={"timezone": str(zone) if timezone else None})
    return report.model_copy(update={"recipe": shown_in})


async def trace(
    session: Session,
    task: ChainTask,
    start: str,
    *,
    since: str | None = None,
    until: str | None = None,
    hops: int = 3,
    with_proofs: bool = False,
    chain: Chain | None = None,
) -> Report:
    """A transaction is followed from its own block, and needs no `since`."""
    chain = chain or await main_chain(session, task)
    kind, value = target_of(start, chain)
    if kind == "transaction" and since is None:
        since = str((await (await task.reader(chain.id)).unconfirmed(value)).block - 1)
    if since is None:
        raise UsageError("say from when to follow that address, with --since")
    target = value if kind == "transaction" else address_or_name(start, chain)
    call = _call(chain, await pin_period(task, chain.id, since, until))
    return await planned_report(
        session, task, TRACE, call | {"address": target, "hops": hops}, with_proofs
    )


def _call(chain: Chain, first: int) -> dict[str, object]:
    return {"chain_id": chain.id, "from_block": str(first), "to_block": "latest"}

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from blockcite.evm.identity import Identity, Kind, identify
from blockcite.evm.protocols.safe import Safe
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.measures import identity
from blockcite.measures.identity import Related, Relation
from blockcite.runtime import Fact, Output
from blockcite.runtime.facts import Measure, Value
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.provenance import Basis
from blockcite.tools.contract import chain_tool
from blockcite.tools.identity import IDENTITY
from blockcite.tools.identity.summary import summary
from blockcite.tools.parameters import (
    Account,
    BlockRef,
    ChainId,
)


@dataclass(frozen=True)
class PoolIdentity:
    kind: str
    token0: Address
    token1: Address
    genuine: bool | None


@dataclass(frozen=True)
class Inspection:
    kind: Kind
    nonce: int
    code_size: int
    delegate: Address | None
    proxy_standard: str | None
    implementation: Address | None
    admin: Address | None
    beacon: Address | None
    owner: Address | None
    paused: bool | None
    safe: Safe | None
    asset: Address | None
    pool: PoolIdentity | None
    powers: Mapping[str, list[str]]


@chain_tool(IDENTITY)
async def inspect_address(
    task: ChainTask, chain_id: ChainId, address: Account, block: BlockRef
) -> Output[Inspection]:
    """Reads what an address is (unused, account, proxy, Safe, token, NFT, vault, pool), its admin,
    owner and paused state, and mint, pause, block-list or upgrade selectors; no amounts, no safety
    verdict. One chain, one block. An unused address is ok; a failed read is unavailable.
    Three reads for an account, 20 to 50 for a contract.
    Use for "What is 0x… and who controls it?"; for supply use get_token_metadata.
    """
    reader = await task.reader(chain_id, block)
    found = await identify(reader, address)
    proxy, pool, owner = found.proxy, found.pool, found.controllers.get("owner")
    data = Inspection(
        kind=found.kind,
        nonce=found.nonce,
        code_size=found.code_size,
        delegate=found.delegate,
        proxy_standard=proxy.standard if proxy else None,
        implementation=proxy.implementation if proxy else None,
        admin=proxy.admin if proxy else None,
        beacon=proxy.beacon if proxy else None,
        owner=owner.address if owner else None,
        paused=found.paused,
        safe=found.safe,
        asset=found.asset,
        pool=PoolIdentity(pool.kind, pool.token0, pool.token1, pool.genuine) if pool else None,
        powers=found.powers,
    )
    facts = list(_facts(task, address, found))
    gaps = [note(address, text) for text in _caveats(task, address, found)]
    if found.safe and len(found.safe.owners) < found.safe.owner_count:
        text = task.say("Only the first owners of Safe {address} are listed.", address=address)
        gaps.append(Gap(GapKind.CUT_SHORT, address, text))
    return Output(data, facts, unknown=gaps)


def _facts(task: ChainTask, address: Address, found: Identity) -> Iterator[Fact]:
    yield _state(identity.Nature(address), summary(task, found))
    if found.delegate:
        yield _state(Related(address, Relation.DELEGATE), found.delegate)
    if found.proxy and found.proxy.implementation:
        yield _state(Related(address, Relation.IMPLEMENTATION), found.proxy.implementation)
    for role, controller in found.controllers.items():
        yield _state(Related(address, Relation(role)), controller.address)
        if owner := controller.owner:
            measure = Related(controller.address, Relation.OWNER)
            yield Fact.of(measure, owner.address, Basis.STATE, name=f"{role}_owner")
    if found.paused is not None:
        state = task.say("paused") if found.paused else task.say("not paused")
        yield _state(identity.Paused(address), state)
    if safe := found.safe:
        yield _state(identity.SafeThreshold(address), safe.threshold)
        yield _state(identity.SafeOwnerCount(address), safe.owner_count)
        for index, signer in enumerate(safe.owners):
            yield _state(identity.SafeOwner(address, index), signer)
    if found.asset:
        yield _state(Related(address, Relation.ASSET), found.asset)
    if found.pool:
        yield _state(Related(address, Relation.TOKEN0), found.pool.token0)
        yield _state(Related(address, Relation.TOKEN1), found.pool.token1)
    for power, signatures in found.powers.items():
        yield _state(identity.Power(address, power), ", ".join(signatures))


def _state(measure: Measure, value: Value) -> Fact:
    return Fact.of(measure, value, Basis.STATE)


def _caveats(task: ChainTask, address: Address, found: Identity) -> Iterator[str]:
    if found.kind == "unused":
        yield task.say(
            "{address} has no code, nonce or coin, but it may still hold tokens.", address=address
        )
    if not found.code_size or found.delegate:
        return
    yield task.say(
        "What {address} is rests on its own answers. Its selectors do not show who may call them, "
        "and a power that was not seen may still exist.",
        address=address,
    )
    if found.implementation_is_empty:
        yield task.say("The implementation of {address} has no code.", address=address)
    if found.proxy and not found.proxy.implementation:
        yield task.say("The beacon of {address} names no implementation.", address=address)
    if found.proxy and found.proxy.is_upgradeable and not (found.proxy.admin or found.proxy.beacon):
        yield task.say(
            "Proxy {address} records no admin, so who can upgrade it is not known.", address=address
        )
    if found.pool and found.pool.genuine is None:
        yield task.say(
            "No factory is known on this chain to confirm pool {address}.", address=address
        )
    if found.safe:
        yield task.say(
            "The modules of Safe {address} were not read; a module acts without signatures.",
            address=address,
        )

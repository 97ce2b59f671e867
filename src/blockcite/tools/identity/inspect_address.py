from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from blockcite.evm.identity import Identity, Kind, identify
from blockcite.evm.protocols.proxies import MAX_FACETS
from blockcite.evm.protocols.safe import Safe
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.measures import identity
from blockcite.measures.identity import Related, Relation
from blockcite.runtime import Fact, Output
from blockcite.runtime.facts import Measure, Value
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.provenance import Basis
from blockcite.runtime.result import Earlier
from blockcite.tools.contract import chain_tool
from blockcite.tools.gaps import hidden_code
from blockcite.tools.identity import IDENTITY
from blockcite.tools.identity.summary import summary
from blockcite.tools.parameters import (
    Account,
    BlockRef,
    ChainId,
)
from blockcite.tools.rules import extent_of, was_early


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
    """Null is not found, which does not show that there is none."""
    beacon: Address | None
    owner: Address | None
    paused: bool | None
    safe: Safe | None
    asset: Address | None
    pool: PoolIdentity | None
    powers: Mapping[str, list[str]]
    can_delegate: bool
    facets: list[Address]


@chain_tool(IDENTITY)
async def inspect_address(
    task: ChainTask, chain_id: ChainId, address: Account, block: BlockRef
) -> Output[Inspection]:
    """Reads what an address is (unused, account, proxy, Safe, token, NFT, vault, pool), its admin,
    owner and paused state, and mint, pause, block-list or upgrade selectors; no amounts, no safety
    verdict. One chain, one block. An unused address is ok; a failed read is unavailable.
    Three reads for an account, 20 to 50 for a contract.
    Use for "What is 0x…?"; for who can mint a token use inspect_token.
    """
    return await _inspected(task, chain_id, address, block, is_early=False)


async def _again(
    task: ChainTask, earlier: Earlier, chain_id: int, address: Address, block: str
) -> Output[Inspection]:
    return await _inspected(task, chain_id, address, block, was_early(earlier))


inspect_address = replace(inspect_address, replay=_again)


async def _inspected(
    task: ChainTask, chain_id: int, address: Address, block: str, is_early: bool
) -> Output[Inspection]:
    reader = await task.reader(chain_id, block)
    found = await identify(reader, address, is_early=is_early)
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
        can_delegate=found.can_delegate,
        facets=list(proxy.facets[:MAX_FACETS]) if proxy else [],
    )
    facts = [_state(identity.Nature(address), summary(task, found, is_early))]
    facts += _facts(task, address, found)
    gaps = [note(address, text) for text in _caveats(task, address, found)]
    if found.safe and len(found.safe.owners) < found.safe.owner_count:
        text = task.say("Only the first owners of Safe {address} are listed.", address=address)
        gaps.append(Gap(GapKind.CUT_SHORT, address, text))
    if proxy and proxy.facets[MAX_FACETS:]:
        text = task.say("Only the first facets of diamond {address} were read.", address=address)
        gaps.append(Gap(GapKind.CUT_SHORT, address, text))
    return Output(data, facts, reader.provenance(extent=extent_of(is_early)), unknown=gaps)


def _facts(task: ChainTask, address: Address, found: Identity) -> Iterator[Fact]:
    if found.delegate:
        yield _state(Related(address, Relation.DELEGATE), found.delegate)
    if found.proxy and found.proxy.implementation:
        yield _state(Related(address, Relation.IMPLEMENTATION), found.proxy.implementation)
    if found.proxy and not found.proxy.implementation:
        for facet in found.proxy.targets:
            measure = Related(address, Relation.FACET)
            yield Fact.of(measure, facet, Basis.STATE, name=f"facet:{facet}")
    if found.can_delegate and not (found.proxy or found.delegate):
        yield _state(identity.CanDelegate(address), True)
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
        yield _state(identity.Power(address, power, found.is_built_in), ", ".join(signatures))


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
    if found.proxy and found.proxy.beacon and not found.proxy.implementation:
        yield task.say("The beacon of {address} names no implementation.", address=address)
    if found.proxy and found.proxy.is_upgradeable and not (found.proxy.admin or found.proxy.beacon):
        yield task.say(
            "Proxy {address} records no admin where one is looked for, so who can upgrade it is "
            "unknown. It may still have one.",
            address=address,
        )
    if found.hides_target or (found.can_delegate and not found.proxy):
        yield hidden_code(task, address).text
    if found.pool and found.pool.genuine is None:
        yield task.say(
            "No factory is known on this chain to confirm pool {address}.", address=address
        )
    if found.safe:
        yield task.say(
            "The modules of Safe {address} were not read; a module acts without signatures.",
            address=address,
        )

from collections.abc import Mapping
from dataclasses import dataclass

from blockcite.evm.identity import Kind, identify
from blockcite.evm.protocols.safe import Safe
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.runtime import Output
from blockcite.tools.identity.wording import identity_facts, identity_unknowns
from blockcite.tools.parameters import Account, BlockRef, ChainId, chain_tool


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


@chain_tool("identity")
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
    facts = list(identity_facts(task, address, found))
    return Output(data, facts, reader.provenance(), list(identity_unknowns(task, address, found)))

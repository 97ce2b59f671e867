from collections.abc import Iterator
from dataclasses import replace

from blockcite.evm.assets import Asset
from blockcite.evm.chains import Chain
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.measures.balances import Balance, ItemCount, NftCount
from blockcite.measures.tokens import label_facts
from blockcite.runtime import Fact, Output
from blockcite.runtime.gaps import Limit, note
from blockcite.runtime.provenance import Basis
from blockcite.runtime.result import Earlier
from blockcite.tools.contract import SCAN_RATE, chain_tool
from blockcite.tools.holdings import HOLDINGS
from blockcite.tools.holdings.approvals import approval_facts
from blockcite.tools.holdings.wallet import Holdings, WalletReading
from blockcite.tools.parameters import Account, BlockRef, ChainId, FirstBlock
from blockcite.tools.rules import extent_of, was_early


@chain_tool(HOLDINGS, rate=SCAN_RATE, untrusted=["tokens.symbol", "tokens.name", "nfts.name"])
async def get_holdings(
    task: ChainTask, chain_id: ChainId, address: Account, from_block: FirstBlock, block: BlockRef
) -> Output[Holdings]:
    """Lists an address's ERC-20 balances (whole tokens), NFTs and standing approvals on one
    chain at one block; no ETH, prices or debt. Finds only known tokens and what moved since
    from_block. Nothing held is empty; a failed read is listed as unknown. Slow: scans logs.
    Use for "What does 0x… hold?"; for one known token use get_erc20_balance.
    """
    return await _held(task, chain_id, address, from_block, block, is_early=False)


async def _again(
    task: ChainTask, earlier: Earlier, chain_id: int, address: Address, from_block: str, block: str
) -> Output[Holdings]:
    return await _held(task, chain_id, address, from_block, block, was_early(earlier))


get_holdings = replace(get_holdings, replay=_again)


async def _held(
    task: ChainTask, chain_id: int, address: Address, from_block: str, block: str, is_early: bool
) -> Output[Holdings]:
    reader = await task.reader(chain_id, block)
    wallet = await WalletReading(task, reader, address, is_early).read(from_block)
    data = wallet.holdings
    unread = None if data.complete else "the scan or some of the reads did not finish"
    provenance = reader.provenance(covered=data.covered, unread=unread, extent=extent_of(is_early))
    text = task.say(
        "Positions inside protocols were not read. A token may stand for one, or for a debt: "
        "get_positions tells."
    )
    gaps = [*wallet.gaps, note(address, text, Limit.POSITIONS)]
    facts = list(_facts(reader.chain, address, data))
    return Output(data, facts, provenance, unknown=gaps, empty=wallet.is_empty, brief=["complete"])


def _facts(chain: Chain, holder: Address, data: Holdings) -> Iterator[Fact]:
    for held in data.tokens:
        balance = Balance(holder, Asset.of(chain, held.token, held.balance.decimals))
        raw = int(held.balance.raw_amount)
        yield Fact.of(balance, raw, Basis.STATE, name=f"balance:{held.token}")
    for nft in data.nfts:
        yield Fact.of(NftCount(holder, nft.collection), int(nft.count), Basis.STATE)
    for item in data.items:
        yield Fact.of(ItemCount(holder, item.collection, item.id), int(item.count), Basis.STATE)
    yield from approval_facts(chain, holder, [*data.approvals, *data.permits, *data.operators])
    for held in data.tokens:
        yield from label_facts(held.token, symbol=held.symbol, name=held.name)
    for nft in data.nfts:
        yield from label_facts(nft.collection, name=nft.name)

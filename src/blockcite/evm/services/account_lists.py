"""Where an indexer says that an address took part, by its lists for an account."""

import asyncio
import re
from typing import Any

from blockcite.evm.contents import Lead
from blockcite.evm.services.indexer import Indexer
from blockcite.evm.services.internal_moves import FIRST_PAGE, LONGEST_PAGE
from blockcite.evm.values import Address

_MOST_PAGES = 30


async def coin_leads_of(indexer: Indexer, address: Address, first: int, last: int) -> list[Lead]:
    lists = (_listed(indexer, each, address, first, last) for each in ("txlist", "txlistinternal"))
    sent, internal = await asyncio.gather(*lists, return_exceptions=True)
    if isinstance(sent, BaseException):
        raise sent
    return sent if isinstance(internal, BaseException) else sent + internal


async def token_leads_of(indexer: Indexer, address: Address, first: int, last: int) -> list[Lead]:
    return await _listed(indexer, "tokentx", address, first, last)


async def _listed(
    indexer: Indexer, action: str, address: Address, first: int, last: int
) -> list[Lead]:
    """Each page starts at the block where the last ended: page numbers stop at 10,000 rows."""
    leads: list[Lead] = []
    for _ in range(_MOST_PAGES):
        query = {"startblock": first, "endblock": last, "page": 1, "offset": LONGEST_PAGE}
        rows = await indexer.rows("account", action, address=address, sort="asc", **query)
        found = [lead for row in rows if (lead := lead_in(row)) and first <= lead.block <= last]
        leads += found
        # A provider may cut a page shorter than was asked, without saying so.
        if len(rows) < FIRST_PAGE or not found or found[-1].block == first:
            break
        first = found[-1].block
    return leads


def lead_in(row: Any) -> Lead | None:
    """Only its block and hash are taken. None for a row with no block."""
    if not isinstance(row, dict):
        return None
    block, tx_hash = str(row.get("blockNumber")), str(row.get("hash") or row.get("transactionHash"))
    if not re.fullmatch("[0-9]{1,18}", block):
        return None
    is_a_hash = re.fullmatch("0x[0-9a-fA-F]{64}", tx_hash)
    return Lead(int(block), tx_hash.lower() if is_a_hash else None)

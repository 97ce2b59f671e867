"""All the logs of one block, from its receipts, which no cap on `eth_getLogs` cuts short."""

import asyncio
from typing import Any

from blockcite.evm.rpc import wire
from blockcite.evm.rpc.endpoint import Endpoint
from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.values import Log

_MOST_RECEIPTS = 500
"""How many are asked for one by one, where a block's cannot be asked for at once."""


async def logs_of_block(endpoint: Endpoint, number: int, hashes: dict[int, str]) -> list[Log]:
    """They must agree with `hashes` on the block. Raises a `Fault` unless every receipt is had."""
    block, receipts = await asyncio.gather(
        endpoint.request("eth_getBlockByNumber", hex(number), False),
        receipts_at_once(endpoint, number),
    )
    try:
        sent = [wire.digest(tx_hash) for tx_hash in block["transactions"]]
        if not receipts and len(sent) <= _MOST_RECEIPTS:
            asks = (endpoint.request("eth_getTransactionReceipt", tx_hash) for tx_hash in sent)
            receipts = await asyncio.gather(*asks)
        if not sent or set(sent) - {wire.digest(each["transactionHash"]) for each in receipts}:
            raise Fault(Kind.GARBLED)
        return wire.logs([log for receipt in receipts for log in receipt["logs"]], hashes)
    except (LookupError, TypeError):
        raise Fault(Kind.GARBLED) from None


async def receipts_at_once(endpoint: Endpoint, number: int) -> Any:
    """Empty where the endpoint does not give them so."""
    try:
        return await endpoint.request("eth_getBlockReceipts", hex(number), attempts=2)
    except Fault:
        return []

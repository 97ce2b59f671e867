"""Many calls in one request, through Multicall3, for endpoints that cap their batches."""

import asyncio

from blockcite.evm import abi
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.coalesce import Coalescer, Pending, pieces
from blockcite.evm.rpc.faults import PASSING, Fault, Kind
from blockcite.evm.rpc.node import Node
from blockcite.evm.values import Address, Block

MULTICALL3 = Address.parse("0xcA11bde05977b3631167028862bE2a173976CA11")
_AGGREGATE3 = abi.selector("aggregate3((address,bool,bytes)[])")
_GROUP = 64
_GAS = 10_000_000

Call = Pending[tuple[Address, bytes]]


class Multicall:
    """Answers with a call's return data, or with None where the call must be made on its own."""

    def __init__(self, node: Node, at: Block) -> None:
        self._node, self._at = node, at
        self._deployed: asyncio.Future[bool] | None = None
        self._coalescer = Coalescer(self._send_all)

    async def call(self, to: Address, data: bytes) -> bytes | None:
        reply: bytes | None = await self._coalescer.submit((to, data))
        return reply

    async def _send_all(self, calls: list[Call]) -> None:
        if len(calls) > (self._node.endpoint.traits.batch_size or 1):
            self._deployed = self._deployed or asyncio.ensure_future(self._is_deployed())
            if await self._deployed:
                await asyncio.gather(*map(self._send, pieces(calls, _GROUP)))
        for call in calls:
            call.settle(None)

    async def _is_deployed(self) -> bool:
        try:
            code = wire.data(await self._node.state("eth_getCode", MULTICALL3, at=self._at))
        except Fault:
            return False
        return _AGGREGATE3 in code

    async def _send(self, calls: list[Call]) -> None:
        if len(calls) < 2:
            return
        program = "0x" + static_program(encode_aggregate3([call.ask for call in calls])).hex()
        try:
            reply = await self._node.state(
                "eth_call", {"data": program, "gas": hex(_GAS)}, at=self._at
            )
            results = decode_aggregate3(wire.data(reply), len(calls))
        except Fault as fault:
            if fault.kind not in (Kind.REVERT, Kind.TOO_BIG, Kind.BUSY):
                if fault.kind not in PASSING:
                    self._deployed = asyncio.ensure_future(asyncio.sleep(0, False))
                return
            results = None
        if results is None:  # a gas burner took the others down with it: halve until it is alone
            await asyncio.gather(*map(self._send, pieces(calls, (len(calls) + 1) // 2)))
            return
        for call, result in zip(calls, results, strict=True):
            call.settle(result)


def static_program(calldata: bytes) -> bytes:
    """Creation code that STATICCALLs Multicall3 and returns its reply. It is never deployed.

    Called directly, Multicall3 lets one sub-call change what the next one reads: a hostile token
    could move real tokens to the holder just before the holder's balance is read.
    """
    size = len(calldata).to_bytes(2).hex()
    program = (
        f"61{size} 610034 6000 39"  # copy the calldata, which follows these 0x34 bytes
        f"6000 6000 61{size} 6000 73{MULTICALL3[2:]} 5a fa 50"  # STATICCALL with all the gas
        "3d 6000 6000 3e 3d 6000 f3"  # return whatever came back
    )
    return bytes.fromhex(program) + calldata


def encode_aggregate3(calls: list[tuple[Address, bytes]]) -> bytes:
    offsets, items, offset = [], [], 32 * len(calls)
    for to, data in calls:
        items.append(to.word + abi.word(1) + abi.word(96) + abi.tail(data))
        offsets.append(abi.word(offset))
        offset += len(items[-1])
    return b"".join([_AGGREGATE3, abi.word(32), abi.word(len(calls)), *offsets, *items])


def decode_aggregate3(reply: bytes, count: int) -> list[bytes | None] | None:
    """Each sub-call's return data, or None for one that failed. None if the reply is no list."""
    if abi.uint(reply, 0) != 32 or abi.uint(reply, 1) != count:
        return None
    results = []
    for index in range(count):
        item = 2 + (abi.uint(reply, 2 + index) or 0) // 32
        succeeded = abi.uint(reply, item) == 1
        results.append(abi.dynamic(reply, item + 1, base=item) if succeeded else None)
    return results

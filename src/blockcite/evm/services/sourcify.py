"""Verified contracts' ABIs from a Sourcify server, by its API v2."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import TypeAdapter

from blockcite.evm.abi.catalog import Catalog
from blockcite.evm.abi.json_abi import signatures_in
from blockcite.evm.hints import FoundAbis
from blockcite.evm.rpc.faults import Fault, Kind, classify
from blockcite.evm.rpc.transport import HttpReply, Limits
from blockcite.evm.services.http import JsonServer
from blockcite.evm.values import Address

MAX_ROUNDS = 3
"""The contracts, their implementations, and the implementations of those."""
MAX_IN_A_ROUND = 32
MAX_IMPLEMENTATIONS = 200
MAX_AT_ONCE = 8
MAX_SECONDS = 15
MAX_BYTES = 1_000_000
MAX_REMEMBERED = 1000

_ADDRESSES = TypeAdapter(list[Address])


class _Contract(NamedTuple):
    catalog: Catalog | None = None
    """None if it is not verified."""
    implementations: Sequence[Address] = ()
    is_whole: bool = True
    """False where it may have other implementations."""


class Sourcify:
    def __init__(self, url: str, limits: Limits) -> None:
        self._server = JsonServer(url, limits, MAX_BYTES)
        self._slots = asyncio.Semaphore(MAX_AT_ONCE)
        self._remembered: dict[tuple[int, Address], _Contract] = {}

    async def abis(self, chain_id: int, contracts: Sequence[Address]) -> FoundAbis:
        """A proxy is unread if an implementation is. What was read of it is given all the same."""
        found: dict[Address, _Contract] = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_SECONDS):
                await self._gather(chain_id, contracts, found)
        catalogs: dict[Catalog, None] = {}
        unread = []
        for address in dict.fromkeys(contracts):
            parts = [found.get(each) for each in _with_implementations(address, found)]
            catalogs |= {part.catalog: None for part in parts if part and part.catalog}
            if not all(part and part.is_whole for part in parts):
                unread.append(address)
        return FoundAbis(list(catalogs), unread)

    async def _gather(
        self, chain_id: int, wanted: Sequence[Address], found: dict[Address, _Contract]
    ) -> None:
        """Fills `found` as it goes, so that a time limit leaves what has come."""

        async def fetch(address: Address) -> None:
            with suppress(Fault):
                found[address] = await self._look_up(chain_id, address)

        tried: set[Address] = set()
        for _ in range(MAX_ROUNDS):
            wanted = [address for address in dict.fromkeys(wanted) if address not in tried]
            found |= {a: known for a in wanted if (known := self._remembered.get((chain_id, a)))}
            new = [address for address in wanted if address not in found][:MAX_IN_A_ROUND]
            tried.update(wanted)
            await asyncio.gather(*map(fetch, new))
            wanted = [each for a in wanted if a in found for each in found[a].implementations]

    async def _look_up(self, chain_id: int, address: Address) -> _Contract:
        path, query = f"/v2/contract/{chain_id}/{address}", {"fields": "abi,proxyResolution"}
        async with self._slots:
            contract = await self._server.get(path, query, _contract)
        if contract.is_whole:
            self._remembered[chain_id, address] = contract
            if len(self._remembered) > MAX_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
        return contract

    async def close(self) -> None:
        await self._server.close()


def _with_implementations(address: Address, found: dict[Address, _Contract]) -> list[Address]:
    reached = dict.fromkeys([address])
    for _ in range(MAX_ROUNDS):
        behind = [each for a in reached if a in found for each in found[a].implementations]
        reached |= dict.fromkeys(behind)
    return list(reached)


def _contract(reply: HttpReply) -> _Contract:
    match reply.status, reply.body:
        # Any other 404 comes from a wrong URL, and says nothing of the contract.
        case (404, {"match": None}) | (400, {"customCode": "unsupported_chain"}):
            return _Contract()
        case 200, {"abi": list() | None as abi}:  # a contract in Yul has none
            proxy = reply.body.get("proxyResolution") or {}
            try:
                listed = [each["address"].lower() for each in proxy.get("implementations") or ()]
                return _Contract(
                    Catalog(signatures_in(abi or ())),
                    _ADDRESSES.validate_python(listed[:MAX_IMPLEMENTATIONS]),
                    is_whole=not (
                        proxy.get("proxyResolutionError") or listed[MAX_IMPLEMENTATIONS:]
                    ),
                )
            except (AttributeError, KeyError, TypeError, ValueError):
                raise Fault(Kind.GARBLED) from None
    raise classify("", "", reply.status, reply.retry_after)

"""Reading who controls a token, who holds it and where it trades, each apart."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from typing import TypeVar

from blockcite.evm.identity import Identity
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError, or_error
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.measures.control import Officer, PowerHolder
from blockcite.measures.markets import LargeHolding, Mark, SupplyShare
from blockcite.runtime import Fact
from blockcite.runtime.gaps import Gap, GapKind
from blockcite.tools.control.controllers import Control
from blockcite.tools.control.holders import Holders, read_holders
from blockcite.tools.control.market import Market, pools_with_main_tokens, read_market

T = TypeVar("T")

MOST_HOLDERS = 10
_HOLDERS_SUSPECTED = 3
"""Of the largest. Whoever was given the first supply has often kept a power."""
_MOST_LEADS = 1000

Leads = defaultdict[Address, list[Address]]
"""By contract, the accounts that a report which is being checked names."""


class Search:
    """Its three parts stand or fail apart."""

    def __init__(
        self, task: ChainTask, reader: Reader, token: Address, identity: Identity, first: int
    ) -> None:
        self._task, self._reader, self._token, self._first = task, reader, token, first
        self._identity = identity
        self._named = [each.address for each in identity.controllers.values()]
        self._officers: Leads = defaultdict(list)
        self._holders: Leads = defaultdict(list)
        self.failures: list[Gap] = []

    def take_leads(self, claimed: Sequence[Fact]) -> None:
        """So that a report can be checked without all the logs that led to its lines."""
        for fact in claimed[:_MOST_LEADS]:
            match fact.measure:
                case PowerHolder(holder=account):
                    self._officers[self._token].append(account)
                case Officer(contract=contract, account=account):
                    self._officers[contract].append(account)
                case LargeHolding(holder=account):
                    self._holders[self._token].append(account)
                case SupplyShare(token=token, holder=account):
                    self._holders[token].append(account)

    async def run(self) -> tuple[Control | None, Holders | None, Market | None]:
        """A node's state may not outlast the scan, so the rest starts beside it."""
        control, holders, market = await asyncio.gather(
            self._control([]), self._largest(), self._market([], [])
        )
        if holders is None:
            return control, None, market
        pools = [each.address for each in holders.largest if each.mark is Mark.POOL]
        others = [x.address for x in holders.largest if x.mark in (Mark.ACCOUNT, Mark.CONTRACT)]
        more_control, more_market = await asyncio.gather(
            self._control(others[:_HOLDERS_SUSPECTED]), self._market(pools, others)
        )
        return more_control or control, holders, more_market or market

    async def _control(self, suspects: list[Address]) -> Control | None:
        token = self._token

        async def read() -> Control:
            leads = self._officers | {token: [*self._officers[token], *suspects]}
            return await Control.read(self._reader, token, self._identity, self._first, leads)

        async def twice() -> Control:
            """A check asks all whom the report names about every role, so proofs need that too."""
            self.take_leads(list((await read()).facts()))
            return await read()

        return await self._part(self._task.say("Who controls {token}", token=token), twice())

    async def _largest(self) -> Holders | None:
        reader, token = self._reader, self._token

        async def read() -> Holders:
            pools = await pools_with_main_tokens(reader, token)
            likely = [*self._named, *self._holders[token], *pools]
            return await read_holders(self._task, reader, token, self._first, MOST_HOLDERS, likely)

        return await self._part(self._task.say("Who holds {token}", token=token), read())

    async def _market(self, pools: list[Address], holders: list[Address]) -> Market | None:
        token, likely = self._token, [*self._named, *holders]
        read = read_market(
            self._task, self._reader, token, self._first, pools, likely, self._holders
        )
        return await self._part(self._task.say("Where {token} trades", token=token), read)

    async def _part(self, what: str, read: Awaitable[T]) -> T | None:
        if not isinstance(found := await or_error(read), ReadError):
            return found
        why = self._task.quote(found.message)
        text = self._task.say("{what} was not all read: {why}.", what=what, why=why)
        self.failures.append(Gap(GapKind.FAILED, self._token, text))
        return None

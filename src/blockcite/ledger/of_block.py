"""One holder's coin in one block: what the block shows, what traces add, and what is left over."""

import asyncio
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from blockcite.evm.chains import Chain
from blockcite.evm.contents import Contents, Entry
from blockcite.evm.inside import Frame
from blockcite.evm.reader import Pin
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Address, Block
from blockcite.ledger.movement import Kind, Movement, Seen
from blockcite.ledger.of_transaction import coin_movements, fee_movement, may_hide_coin

_WITHDRAWS_A_TOKEN = (100, 10200)
"""Gnosis and its testnet pay validators in GNO."""

Traces = Mapping[str, Sequence[Frame]]


class BlockRead(NamedTuple):
    movements: list[Movement]
    sent: list[str]
    """The holder's own transactions."""
    time: int


def spends_only_by_nonce(chain: Chain) -> bool:
    """Whether an account with no code can lose coin only by a transaction that steps its nonce.

    Arbitrum's tickets debit their sender with no step, and some other chains have a token or a
    precompile that moves the coin.
    """
    return chain.evm in ("ethereum", "op") and not chain.native_alias


def logs_the_coin(chain: Chain, header: Block) -> bool:
    has_eip_7708 = "blockAccessListHash" in header.header  # they came with the same fork
    return has_eip_7708 or bool(chain.native_alias) or chain.coin_logs in ("transfer", "other")


@dataclass
class BlockReader:
    pin: Pin
    holder: Address
    may_run_code: bool
    """If not, code can only pay it, and a block that adds up needs no trace."""
    uses_operations: bool = False
    lacks_traces: bool = field(default=False, init=False)
    """Set once a trace was wanted, and the endpoint gave none."""

    async def look(self, number: int, hashes: Collection[str]) -> Contents:
        """The block with the holder's transactions, and with those that a lead named."""

        def is_chosen(entry: Entry) -> bool:  # a creation may be that of the holder
            is_new = entry.to is None and self.may_run_code
            return self.holder in (entry.sender, entry.to) or entry.hash in hashes or is_new

        return await self.pin.source.contents(number, is_chosen)

    def speaks_for_itself(self, mine: Contents) -> bool:
        """Whether it shows movements, and no sign of more. Its balances then need not be read."""
        movements, chain = self._listed(mine, {}), self.pin.chain
        may_hide = self.may_run_code or any(may_hide_coin(tx, chain) for tx in mine.transactions)
        is_exact = all(each.seen is Seen.IN_BLOCK for each in movements)
        return bool(movements) and is_exact and not (may_hide or self._made(mine.header))

    async def read(self, mine: Contents, change: int | None, *, uses_traces: bool) -> BlockRead:
        """Its movements add up to `change`. With None, they are only those that the block shows."""
        contents = mine
        if change is not None and self._needs_every_receipt(mine, change):
            contents = await self.pin.source.contents(mine.header.number, lambda entry: True)
        movements = self._listed(contents, {})
        if change is not None:
            is_in_doubt = self.may_run_code or self._left(movements, change)
            traced = is_in_doubt and uses_traces and await self._traced(contents, mine, change)
            movements = traced or self._with_the_rest(movements, contents, change)
        numbered = [each._replace(position=index) for index, each in enumerate(movements)]
        sent = [tx.hash for tx in mine.transactions if tx.sender == self.holder]
        return BlockRead(numbered, sent, mine.header.timestamp)

    def _needs_every_receipt(self, mine: Contents, change: int) -> bool:
        is_logged = logs_the_coin(self.pin.chain, mine.header)
        return self._made(mine.header) or (
            is_logged and bool(self._left(self._listed(mine, {}), change))
        )

    def _made(self, header: Block) -> bool:
        return header.header.get("miner", "").lower() == self.holder.lower()

    def _left(self, movements: Sequence[Movement], change: int) -> int:
        return change - sum(each.change_for(self.holder) for each in movements)

    def _listed(self, contents: Contents, traces: Traces) -> list[Movement]:
        chain, header, found = self.pin.chain, contents.header, list[Movement | None]()
        for tx in contents.transactions:
            found += coin_movements(tx, chain, traces.get(tx.hash, ()))
            found.append(fee_movement(tx, chain, header))
        found += self._paid_by_the_chain(contents)
        return [m for m in found if m and self.holder in (m.sender, m.recipient)]

    def _paid_by_the_chain(self, contents: Contents) -> Iterator[Movement]:
        header = contents.header
        if self._made(header) and (tips := sum(_tip(tx, header) for tx in contents.transactions)):
            yield Movement(header.number, 0, None, None, None, self.holder, tips, Kind.REWARD)
        for to, wei in contents.withdrawals if self.pin.chain.id not in _WITHDRAWS_A_TOKEN else ():
            yield Movement(header.number, 0, None, None, None, to, wei, Kind.WITHDRAWAL)

    async def _traced(
        self, contents: Contents, mine: Contents, change: int
    ) -> list[Movement] | None:
        """First the holder's own transactions, and then any other whose trace names it.

        None unless they add up, as a trace is only a node's word.
        """
        source, number = self.pin.source, contents.header.number
        traces = await self._traces(mine.transactions)
        if self._left(self._listed(contents, traces), change):
            leads = await source.traced_leads(self.holder, number, number)
            self.lacks_traces |= leads is None
            known = {tx.hash for tx in mine.transactions}
            if more := {lead.tx_hash for lead in leads or () if lead.tx_hash}.difference(known):
                others = await self.look(number, known | more)
                traces |= await self._traces([tx for tx in others.transactions if tx.hash in more])
                contents = others if contents is mine else contents
        movements = self._listed(contents, traces)
        return None if self._left(movements, change) else movements

    async def _traces(self, transactions: Sequence[Transaction]) -> dict[str, Sequence[Frame]]:
        wanted = [tx for tx in transactions if may_hide_coin(tx, self.pin.chain)]
        found = await asyncio.gather(*map(self._trace, wanted))
        return {tx.hash: frames for tx, frames in zip(wanted, found, strict=True)}

    async def _trace(self, tx: Transaction) -> Sequence[Frame]:
        try:
            return await self.pin.source.trace(tx)
        except ReadError as error:
            if error.code == ChainCode.REORG:
                raise
        operations = await self.pin.source.operations(tx) if self.uses_operations else None
        # That list does not say what a revert undid. The balance does, unless the moves cancel.
        own = [op for op in operations or () if op.value and self.holder in (op.sender, op.to)]
        if operations is None or len({op.sender == self.holder for op in own}) > 1:
            self.lacks_traces = True
            return ()
        return [Frame(0, tx.sender, tx.to, tx.value, None), *operations]

    def _with_the_rest(
        self, movements: list[Movement], contents: Contents, change: int
    ) -> list[Movement]:
        """What the block does not show becomes one row, which names no other party."""
        if not (left := self._left(movements, change)):
            return movements
        part_fees = [n for n, m in enumerate(movements) if m.seen is Seen.IN_BALANCE]
        if left < 0 and part_fees and not self.may_run_code:
            at = part_fees[-1]
            whole = movements[at]._replace(amount=movements[at].amount - left)
            return [*movements[:at], whole, *movements[at + 1 :]]
        sender, to = (None, self.holder) if left > 0 else (self.holder, None)
        kind, number = self._kind_of_the_rest(left, contents), contents.header.number
        rest = Movement(number, 0, None, None, sender, to, abs(left), kind, Seen.IN_BALANCE)
        return [rest, *movements] if left > 0 else [*movements, rest]

    def _kind_of_the_rest(self, left: int, contents: Contents) -> Kind:
        header = contents.header
        if left > 0 and self._made(header) and int(header.header.get("difficulty", "0x0"), 16):
            return Kind.REWARD
        if left > 0 and any(
            t.sender == self.holder and t.minted is None for t in contents.transactions
        ):
            return Kind.DEPOSIT
        could_not_pay = left < 0 and not self.may_run_code and spends_only_by_nonce(self.pin.chain)
        return Kind.UNEXPLAINED if could_not_pay or contents.is_empty else Kind.TRANSFER


def _tip(tx: Transaction, header: Block) -> int:
    burnt = tx.gas_used * int(header.header.get("baseFeePerGas", "0x0"), 16)
    return max((tx.fees.get("execution") or 0) - burnt, 0)

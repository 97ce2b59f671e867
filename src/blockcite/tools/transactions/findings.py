"""Reading one transaction: all that is learned of it, before any of it is worded."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from blockcite.evm.abi.catalog import Catalog, Decoded, built_in
from blockcite.evm.chains import Chain
from blockcite.evm.hints import FoundAbis, Hints
from blockcite.evm.inside import Inside, Teller
from blockcite.evm.reader import Reader
from blockcite.evm.transactions import Move, Swap, Transaction, decode_swap
from blockcite.evm.values import Address, Block, Log
from blockcite.ledger import coin as coins
from blockcite.ledger.fees import Fee, fee_of, fee_transfers
from blockcite.ledger.token_events import (
    FUNGIBLE,
    TokenEvent,
    standard_events,
    token_events,
)
from blockcite.tools.transactions import rows
from blockcite.tools.transactions.approvals import (
    read_largest,
    read_signers,
    with_approvals_told_apart,
)
from blockcite.tools.transactions.calls import Call, inner_calls, own_call
from blockcite.tools.transactions.decoder import Decoder
from blockcite.tools.transactions.deeds import deeds_of
from blockcite.tools.transactions.delegations import DelegationRow, read_delegations
from blockcite.tools.transactions.flows import flows_of, net_changes
from blockcite.tools.transactions.inside import Inquiry
from blockcite.tools.transactions.operations import LoggedOperation, operations_of, vouched_for
from blockcite.tools.transactions.other_logs import (
    MAX_UNDECODED,
    UndecodedRow,
    kept_decoded,
    undecoded_rows,
)
from blockcite.tools.transactions.reasons import Reason, reasons_of
from blockcite.tools.transactions.scene import Deed, Scene
from blockcite.tools.transactions.tokens import Tokens
from blockcite.tools.transactions.verbs import Known

MAX_CALLS = 20
MAX_OPERATIONS = 20


@dataclass(frozen=True)
class Means:
    """What a reading may go by. One that is made again goes by what the first one did."""

    tellers: Collection[Teller] = ("trace", "indexer", "replay")
    abis: Catalog | None = None
    """In place of the settings' own."""
    is_early: bool = False
    """As reports before edition 3 cite it: logs by their shape alone, and coin as it was seen."""
    explains: Literal[1, 2] = 2
    """By rules 1, no allowance under 2^255 was unlimited outside Permit2."""


@dataclass(frozen=True)
class Findings:
    tx: Transaction
    chain: Chain
    header: Block
    is_early: bool
    operations: Sequence[LoggedOperation]
    vouched: Sequence[LoggedOperation]
    """Those whose log is the account's own, or its EntryPoint's."""
    calls: Sequence[Call]
    """Its own call first, if it has data, and then those inside."""
    made: Sequence[Call]
    """Those that the logs show to have stood."""
    events: Sequence[TokenEvent]
    swaps: Sequence[Swap]
    other_logs: Sequence[tuple[Log, Decoded | None]]
    inside: Inside
    tokens: Tokens
    decoder: Decoder
    unread_abis: Sequence[Address]
    delegations: Sequence[DelegationRow]

    @cached_property
    def fee(self) -> Fee:
        return fee_of(self.tx, self.chain, self.header)

    @cached_property
    def coin(self) -> coins.Coin:
        return coins.coin_by_inside(self.tx, self.chain, self.events, self.inside)

    @cached_property
    def reasons(self) -> list[Reason]:
        return list(reasons_of(self.tx, self.operations, self.inside, self.decoder))

    @cached_property
    def functions(self) -> list[tuple[Call, Decoded | None]]:
        return [(call, self.decoder.function(call.data)) for call in self.calls[: 1 + MAX_CALLS]]

    @cached_property
    def scene(self) -> Scene:
        tx, for_fee = self.tx, fee_transfers(self.tx, self.events)
        events = self.events[: len(self.events) - len(for_fee)]
        coin = coins.coin_as_seen(tx, self.chain, events) if self.is_early else self.coin
        return Scene(
            tx=tx,
            chain=self.chain,
            coin=coin,
            events=events,
            flows=list(flows_of(coin, events)),
            known=[Known(log, found) for log, found in self.other_logs if found and found.is_ours],
            operations=self.vouched,
            calls=self.made,
        )

    @cached_property
    def deeds(self) -> list[Deed]:
        return deeds_of(self.scene)

    @cached_property
    def net(self) -> list[tuple[Address, Address | None, int]]:
        """Of the coin and of fungible tokens, the sender's first."""
        scene, sinks = self.scene, coins.sinks_of(self.chain)
        changes = [
            (holder, good.token, change)
            for (holder, good), change in net_changes(scene.flows).items()
            if good.item is None and int(holder, 16)
            if good.token or (scene.coin.knows(holder) and holder not in sinks)
        ]
        return sorted(changes, key=lambda row: row[0] != self.tx.sender)

    @cached_property
    def net_rows(self) -> list[rows.NetRow]:
        return rows.net_rows(self.net, set(self.scene.actors), self.tokens)

    @cached_property
    def event_rows(self) -> list[tuple[TokenEvent, rows.EventRow]]:
        kept = rows.kept_events(self.events, self.tokens)
        return [(event, rows.event_row(event, self.tokens, not self.is_early)) for event in kept]

    @cached_property
    def swap_rows(self) -> list[rows.SwapRow]:
        return [rows.swap_row(swap, self.tokens) for swap in self.swaps[: rows.MAX_SWAPS]]

    @cached_property
    def moves(self) -> list[tuple[int, Move]]:
        """What code moved, by its place among all such moves. Logged transfers are events."""
        logged = {(e.sender, e.recipient, e.amount) for e in self.events if e.kind == "native"}
        return [each for each in enumerate(self.coin.inner) if each[1] not in logged]

    @cached_property
    def move_rows(self) -> list[tuple[int, Move]]:
        return rows.kept(self.moves, rows.MAX_MOVES, lambda x: (None, x[1].amount), lambda x: 0)

    @cached_property
    def operation_rows(self) -> list[LoggedOperation]:
        """Those that failed are kept first."""
        chosen = sorted(self.operations, key=lambda each: each.succeeded)[:MAX_OPERATIONS]
        return sorted(chosen, key=lambda each: each.log.position)

    @cached_property
    def _unlisted(self) -> list[tuple[Log, Decoded | None]]:
        """Swaps and operations have rows of their own."""
        listed = {swap.log for swap in self.swaps} | {each.log for each in self.operations}
        return [each for each in self.other_logs if each[0] not in listed]

    @cached_property
    def decoded(self) -> list[tuple[Log, Decoded]]:
        return [(log, found) for log, found in self._unlisted if found]

    @cached_property
    def decoded_rows(self) -> list[tuple[Log, Decoded]]:
        return kept_decoded(self.decoded)

    @cached_property
    def undecoded(self) -> list[UndecodedRow]:
        return undecoded_rows([log for log, found in self._unlisted if not found])

    @property
    def undecoded_rows(self) -> list[UndecodedRow]:
        return self.undecoded[:MAX_UNDECODED]

    @cached_property
    def cut(self) -> dict[str, int]:
        """By list, how many rows were left out for length."""
        return {
            "events": len(self.events) - len(self.event_rows),
            "swaps": len(self.swaps) - len(self.swap_rows),
            "net": len(self.net) - len(self.net_rows),
            "internal": len(self.moves) - len(self.move_rows),
            "operations": len(self.operations) - len(self.operation_rows),
            "calls": len(self.calls) - len(self.functions),
            "delegations": len(self.tx.authorizations or ()) - len(self.delegations),
            "decoded": len(self.decoded) - len(self.decoded_rows),
            "topics": len(self.undecoded) - len(self.undecoded_rows),
        }

    @property
    def left_out(self) -> dict[str, int]:
        always = ("events", "swaps", "net")
        cut = {name: count for name, count in self.cut.items() if count or name in always}
        return cut | {"undecoded": sum(row.count for row in self.undecoded)}


async def read_transaction(reader: Reader, hints: Hints, tx_hash: str, means: Means) -> Findings:
    """After the pin it takes a round for the receipt, and two for all that the receipt leads to."""
    tx, chain = await reader.unconfirmed(tx_hash), reader.chain
    operations = operations_of(tx)
    calls = [*filter(None, [own_call(tx)]), *inner_calls(tx, operations)]
    events = standard_events(tx, chain) if means.is_early else token_events(tx, chain)
    swaps = [swap for log in tx.logs if (swap := decode_swap(log))]
    listed = {event.log.position for event in events}
    ours = [(log, built_in().event(log)) for log in tx.logs if log.position not in listed]
    inquiry = Inquiry(
        reader=reader,
        hints=hints,
        tx=tx,
        coin=coins.coin_by_receipt(tx, chain, events),
        wraps=coins.wraps_in(events),
        fee=0 if tx.fee_token else fee_of(tx, chain).total,
        operations=operations,
        calls=calls,
        tellers=means.tellers,
    )

    async def abis() -> FoundAbis:
        if means.abis:
            return FoundAbis([means.abis])
        strangers = _strangers(tx, calls, [log for log, found in ours if not found])
        return await hints.abis(chain, strangers) if strangers else FoundAbis()

    tokens = Tokens(reader, tx.sender)
    inside, found, delegations, vouched, signers, (largest, _, _) = await asyncio.gather(
        inquiry.answer(),
        abis(),
        read_delegations(reader, tx),
        vouched_for(() if means.is_early else operations, tokens),
        read_signers(() if means.is_early else events, tx, tokens),
        asyncio.gather(
            read_largest(events if means.explains > 1 else (), reader),
            reader.transaction(tx_hash),
            tokens.read(_tokens_in(tx, events, operations), swaps[: rows.MAX_SWAPS]),
        ),
    )
    events = [replace(e, is_largest=True) if e.log in largest else e for e in events]
    believed = {None, *vouched}
    made = [c for c in calls if c.has_stood and not c.is_delegate and c.operation in believed]
    if not means.is_early:
        events = with_approvals_told_apart(events, tx, made, signers)
    decoder = Decoder(found.catalogs)
    return Findings(
        tx=tx,
        chain=chain,
        header=await reader.header(tx.block),
        is_early=means.is_early,
        operations=operations,
        vouched=vouched,
        calls=calls,
        made=made,
        events=list(map(tokens.as_it_is, events)),
        swaps=swaps,
        other_logs=[(log, known or decoder.event(log)) for log, known in ours],
        inside=inside,
        tokens=tokens,
        decoder=decoder,
        unread_abis=found.unread,
        delegations=delegations,
    )


def _strangers(tx: Transaction, calls: Sequence[Call], undecoded: Sequence[Log]) -> list[Address]:
    """The contracts whose ABI could tell more: of a function, of an error or of a log."""
    called = (
        call.to
        for call in calls[: 1 + MAX_CALLS]
        if call.data and not (tx.succeeded and call.has_stood and built_in().function(call.data))
    )
    return list(dict.fromkeys([*called, *(log.address for log in undecoded)]))


def _tokens_in(
    tx: Transaction, events: Sequence[TokenEvent], operations: Sequence[LoggedOperation]
) -> list[Address | None]:
    """Those of the first events and of the actors' own come first."""
    actors = {tx.sender, *(each.account for each in operations)}
    events = [event for event in events if event.kind != "erc1155"]
    own = [
        e for e in events if e.kind in FUNGIBLE and not actors.isdisjoint((e.sender, e.recipient))
    ]
    return [tx.fee_token, *(event.token for event in (*events[: rows.MAX_EVENTS], *own, *events))]

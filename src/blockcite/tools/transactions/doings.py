"""One actor's deeds. Each takes its part of the actor's net changes; the rest is told plainly."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from blockcite.evm import abi
from blockcite.evm.values import ZERO_ADDRESS, Address, Log
from blockcite.measures.actions import INCOMING, Verb
from blockcite.tools.transactions.calls import TRANSFER, TRANSFER_FROM
from blockcite.tools.transactions.flows import COIN, Flow, Good
from blockcite.tools.transactions.scene import FEW, MOST_EVENTS, Deed, Goods, Scene
from blockcite.tools.transactions.verbs import Known

_LARGEST_FEE = 0.05
"""Of what an actor gave. A payee's share that is larger is told as a payment of its own."""


class Doings:
    def __init__(self, scene: Scene, actor: Address, told: set[Log]) -> None:
        """`told` has the events that have become a deed already, and gains this actor's."""
        self._scene, self._actor, self._told = scene, actor, told
        self._rest = defaultdict(int, scene.goods_of(actor))
        self._has_named = False
        self._is_coin_known = scene.coin.knows(actor)
        self._unused = [flow for flow in scene.moved if self._is_sure(flow)]
        if not self._is_coin_known:
            own = (x for x in self._unused if (x.sender, x.good) == (actor, COIN))
            self._rest[COIN] = -sum(flow.amount for flow in own)

    def deeds(self) -> list[Deed]:
        deeds = [*self._spent_allowances(), *self._wraps()]
        named = [*filter(None, (self._named(*each) for each in self._scene.named_deeds))]
        self._has_named = bool(named)
        payments = list(self._payments()) if named or self._scene.trades or self._got else []
        if named and not (self._got and self._is_a_swap):
            self._attach_shares(named)
        rest = list(self._told_plainly())
        for deed in rest:
            deed.is_coin_at_most = not self._is_coin_known
        return [*deeds, *named, *rest, *payments]

    @property
    def _gave(self) -> Goods:
        return {good: -change for good, change in self._rest.items() if change < 0}

    @property
    def _got(self) -> Goods:
        return {good: change for good, change in self._rest.items() if change > 0}

    @property
    def _is_a_swap(self) -> bool:
        """A token that taxes transfers swaps its takings in the course of a plain one."""
        is_a_transfer = self._scene.tx.to in {good.token for good in self._gave}
        return not (is_a_transfer or self._scene.traded.isdisjoint(self._gave))

    def _is_sure(self, flow: Flow) -> bool:
        """Of coin that is not all known, only the transaction's own value is."""
        is_own_value = (flow.sender, flow.recipient, flow.amount) in self._scene.coin.outer
        return flow.good != COIN or self._is_coin_known or is_own_value

    def _take(self, flow: Flow) -> None:
        self._unused.remove(flow)
        if flow.sender == self._actor:
            self._rest[flow.good] += flow.amount
        elif flow.recipient == self._actor:
            self._rest[flow.good] -= flow.amount

    def _spent_allowances(self) -> Iterator[Deed]:
        for call in self._scene.calls:
            if (call.caller, call.data[:4]) == (self._actor, TRANSFER_FROM):
                owner, to = (abi.address(call.data[4:68], index) for index in (0, 1))
                asked = (call.to, owner, to)
                flows = (x for x in self._unused if (x.good.token, x.sender, x.recipient) == asked)
                if owner != self._actor and (flow := next(flows, None)):
                    self._take(flow)
                    yield Deed(self._actor, Verb.MOVED, {flow.good: flow.amount}, to, owner)

    def _wraps(self) -> Iterator[Deed]:
        chain = self._scene.chain
        wrapped = chain.wrapped or chain.tokens.get(f"W{chain.coin}")
        # Where it logs only a Transfer, a bridge mints and burns it the same way.
        if not (wrapped and (chain.wrapped or self._scene.tx.to == wrapped)):
            return
        for verb, sign, ends in (
            (Verb.WRAPPED, 1, (ZERO_ADDRESS, self._actor)),
            (Verb.UNWRAPPED, -1, (self._actor, ZERO_ADDRESS)),
        ):
            flows = [x for x in self._unused if x[:3] == (*ends, Good(wrapped))][:MOST_EVENTS]
            for flow in flows:
                self._take(flow)
            if total := sum(flow.amount for flow in flows):
                if self._is_coin_known or (sign > 0 and self._rest[COIN] <= -total):
                    self._rest[COIN] += sign * total
                yield Deed(self._actor, verb, {Good(wrapped): total})

    def _named(self, verb: Verb, event: Known) -> Deed | None:
        """The deed that an event names, if the actor had a transfer of an amount in it."""
        is_named = self._actor in event.parties
        is_a_swaps_step = self._scene.trades and verb is not Verb.BRIDGED
        is_anothers = any(party in self._scene.actors for party in event.parties)
        if event.log in self._told or (not is_named and (is_a_swaps_step or is_anothers)):
            return None
        main: Goods = {}
        beneficiary = None if verb in INCOMING else event.beneficiary
        for flow in self._flows_in(verb, event, is_named):
            is_repeat = list(main.values()).count(flow.amount) >= event.amounts.count(flow.amount)
            if not (main and (flow.good in main or is_repeat or ZERO_ADDRESS in flow[:2])):
                self._take(flow)
                main[flow.good] = flow.amount
                beneficiary = flow.recipient if verb in INCOMING else beneficiary
        if not main:
            return None
        self._told.add(event.log)
        is_another = beneficiary not in (self._actor, self._scene.tx.to, event.log.address)
        deed = Deed(self._actor, verb, main, event.log.address)
        return replace(deed, beneficiary=beneficiary) if is_another else deed

    def _flows_in(self, verb: Verb, event: Known, is_named: bool) -> list[Flow]:
        """The likeliest first: a debt's token is minted beside the loan, in the same amount."""
        if verb in INCOMING:
            ends = (self._actor, event.beneficiary if is_named else None)
            own = [flow for flow in self._unused if flow.recipient in ends]
        else:
            own = [flow for flow in self._unused if flow.sender == self._actor]
        amounts, parties = set(event.amounts), event.parties
        flows = [flow for flow in own if flow.amount in amounts and not flow.good.is_nft]
        if event.name in ("Mint", "Burn"):  # a token may log these of itself
            flows = [flow for flow in flows if flow.good.token != event.log.address]
        if verb is Verb.BRIDGED and not (flows or self._got):  # it may log the amount less a fee
            flows = own if len(own) == 1 and own[0].good in self._gave else []
        return sorted(flows, key=lambda x: (x.good.token not in parties, ZERO_ADDRESS in x[:2]))

    def _payments(self) -> Iterator[Deed]:
        """What went to others beside a trade or a deposit, and is no part of its price."""
        scene, actor = self._scene, self._actor
        asked = {
            _payment_in(call.to, call.value, call.data)
            for call in scene.calls
            if call.caller == actor
        }
        for flow in [x for x in self._unused if x.sender == actor and x[1:] in asked]:
            self._take(flow)
            yield Deed(actor, Verb.SENT, {flow.good: flow.amount}, flow.recipient)
        fungible = {good: gave for good, gave in self._gave.items() if good.item is None}
        for good, gave in fungible.items():
            net = scene.net.get(good, {})
            is_the_only_giver = all(change > 0 for who, change in net.items() if who != actor)
            paid = defaultdict[Address, int](int)
            for flow in self._unused:
                if flow.good == good and (is_the_only_giver or flow.sender == actor):
                    paid[flow.recipient] += flow.amount
            for payee, amount in paid.items():
                is_large = gave * _LARGEST_FEE < amount <= -self._rest[good]
                if is_large and payee in scene.payees and payee in net:
                    self._rest[good] += amount
                    self._unused = [x for x in self._unused if x[1:3] != (payee, good)]
                    yield Deed(actor, Verb.SENT, {good: amount}, payee)

    def _attach_shares(self, named: list[Deed]) -> None:
        """What was minted or burnt belongs with them. A token that counts a debt is left out."""
        is_a_loan = any(deed.verb in (Verb.BORROWED, Verb.REPAID) for deed in named)
        told = {good for deed in named for good in deed.main}
        for good, change in self._rest.items():
            if change and self._scene.is_minted_or_burnt(good) and good not in told:
                self._rest[good] = 0
                if not is_a_loan:
                    (named[0].got if change > 0 else named[0].gave)[good] = abs(change)

    def _told_plainly(self) -> Iterator[Deed]:
        actor, scene, gave, got = self._actor, self._scene, self._gave, self._got
        if self._is_a_swap and (got or not self._has_named):
            beneficiary = None if got else self._buyer(gave)
            got = scene.goods_of(beneficiary) if beneficiary else got
            yield Deed(actor, Verb.SWAPPED, gave, beneficiary=beneficiary, got=got)
        elif not (gave and got) or self._has_named:
            yield from self._transfers(gave, is_incoming=False)
            yield from self._transfers(got, is_incoming=True)
        elif all(good.item is not None and scene.is_minted_or_burnt(good) for good in got):
            yield Deed(actor, Verb.MINTED, got, gave=gave)
        else:
            yield Deed(actor, Verb.GAVE, gave, got=got)

    def _buyer(self, gave: Goods) -> Address | None:
        """Who got a swap's proceeds: a payee that the last swap names, or else the only one."""
        scene = self._scene
        gains = {payee: scene.goods_of(payee) for payee in sorted(scene.payees)[:MOST_EVENTS]}
        buyers = [payee for payee, got in gains.items() if got and gave.keys().isdisjoint(got)]
        named = [payee for payee in buyers if payee in scene.trades[-1].parties]
        is_the_only = scene.coin.is_whole and len(buyers) == 1
        return named[0] if named else buyers[0] if is_the_only else None

    def _transfers(self, goods: Goods, is_incoming: bool) -> Iterator[Deed]:
        by_party: defaultdict[Address | None, Goods] = defaultdict(dict)
        flows = defaultdict[Good, list[Flow]](list)
        for flow in self._unused:
            flows[flow.good].append(flow)
        for good, amount in goods.items():
            if good == COIN and not self._is_coin_known:
                tx = self._scene.tx
                yield Deed(self._actor, Verb.PAID, {good: amount}, tx.to or tx.created)
                continue
            for party, part in self._parties(good, amount, flows[good], is_incoming).items():
                by_party[party][good] = part
        for party, parts in by_party.items():
            if party == ZERO_ADDRESS and COIN not in parts:
                yield Deed(self._actor, Verb.MINTED if is_incoming else Verb.BURNED, parts)
            else:
                yield Deed(self._actor, Verb.RECEIVED if is_incoming else Verb.SENT, parts, party)

    def _parties(
        self, good: Good, amount: int, flows: list[Flow], is_incoming: bool
    ) -> dict[Address | None, int]:
        """Where it ended up or came from, past those that only passed it on. None is several."""
        sign, net = -1 if is_incoming else 1, self._scene.net.get(good, {})
        ends: dict[Address | None, int] = {h: sign * n for h, n in net.items() if sign * n > 0}
        # Others may have paid them too, and what another burns or mints is not the actor's doing.
        if sum(ends.values()) != amount or self._actor in ends or ZERO_ADDRESS in ends:
            direct = defaultdict[Address | None, int](int)
            for flow in flows:
                if flow.sender == self._actor:
                    direct[flow.recipient] += sign * flow.amount
                elif flow.recipient == self._actor:
                    direct[flow.sender] -= sign * flow.amount
            ends = {party: part for party, part in direct.items() if part > 0}
        return ends if len(ends) <= FEW else {None: sum(ends.values())}


def _payment_in(to: Address, value: int, data: bytes) -> tuple[Address | None, Good, int | None]:
    """To whom a call pays what, if it is a plain payment."""
    if data[:4] == TRANSFER:
        return abi.address(data[4:36]), Good(to), abi.uint(data[36:68])
    return to, COIN, 0 if data else value

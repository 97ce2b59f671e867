"""What a transaction did, for whom: the verbs that its events and its transfers agree on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from blockcite.evm import abi
from blockcite.evm.chains import Chain
from blockcite.evm.transactions import DEPOSITS, ZKSYNC_DEPOSIT, Transaction
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.measures.actions import INCOMING, Verb
from blockcite.tools.transactions.calls import TRANSFER_FROM, Call
from blockcite.tools.transactions.coin import Coin, sinks_of
from blockcite.tools.transactions.flows import COIN, Flow, Good, net_changes, shares
from blockcite.tools.transactions.operations import LoggedOperation
from blockcite.tools.transactions.token_events import TokenEvent
from blockcite.tools.transactions.verbs import Known, with_verbs

MOST_ACTORS = 20
_FEW = 3
_MOST_EVENTS = 200

Goods = dict[Good, int]


@dataclass
class Deed:
    actor: Address
    verb: Verb
    main: Goods
    other: Address | None = None
    owner: Address | None = None
    beneficiary: Address | None = None
    gave: Goods = field(default_factory=dict)
    got: Goods = field(default_factory=dict)
    is_coin_at_most: bool = False
    is_claimed: bool = False


@dataclass(frozen=True)
class Scene:
    tx: Transaction
    chain: Chain
    coin: Coin
    events: Sequence[TokenEvent]
    flows: Sequence[Flow]
    known: Sequence[Known]
    operations: Sequence[LoggedOperation]
    calls: Sequence[Call]

    @cached_property
    def actors(self) -> list[Address]:
        accounts = (each.account for each in self.operations)
        return list(dict.fromkeys([*accounts, self.tx.sender]))

    @cached_property
    def moved(self) -> list[Flow]:
        """Without what is empty, and the coin by which user operations pay for their gas."""
        tills = {each.log.address for each in self.operations if each.kind == "user_operation"}
        flows = (flow for flow in self.flows if flow.amount and flow.sender != flow.recipient)
        return [flow for flow in flows if flow.good != COIN or tills.isdisjoint(flow[:2])]

    @cached_property
    def net(self) -> dict[Good, dict[Address, int]]:
        by_good: defaultdict[Good, dict[Address, int]] = defaultdict(dict)
        for (holder, good), change in net_changes(self.moved).items():
            if good != COIN or self.coin.knows(holder):
                by_good[good][holder] = change
        return dict(by_good)

    @cached_property
    def named_deeds(self) -> list[tuple[Verb, Known]]:
        return with_verbs(self.known)[:_MOST_EVENTS]

    @cached_property
    def trades(self) -> list[Known]:
        return [each for each in self.known if each.is_trade][:_MOST_EVENTS]

    def goods_of(self, holder: Address) -> Goods:
        return {good: net[holder] for good, net in self.net.items() if holder in net}


def deeds_of(scene: Scene) -> list[Deed]:
    # Polygon's deposits come from the zero address.
    is_deposit = scene.tx.type in (*DEPOSITS, ZKSYNC_DEPOSIT) or scene.tx.sender == ZERO_ADDRESS
    if is_deposit and (arrivals := list(_arrivals(scene))):
        return arrivals
    actors = scene.actors[:MOST_ACTORS]
    deeds = [deed for actor in actors for deed in _Doings(scene, actor).deeds()]
    deeds += _unseen_coin(scene)
    if not any(deed.actor in actors for deed in deeds):
        served = (_Doings(scene, actor).deeds() for actor in _customers(scene))
        deeds = ([deed for each in served for deed in each] or list(_largest(scene))) + deeds
    return deeds


class _Doings:
    """One actor's deeds. Each takes its part of the net changes, and the rest is told plainly."""

    def __init__(self, scene: Scene, actor: Address) -> None:
        self._scene, self._actor = scene, actor
        self._rest = defaultdict(int, scene.goods_of(actor))
        self._is_coin_known = scene.coin.knows(actor)
        self._unused = [flow for flow in scene.moved if self._is_sure(flow)]
        if not self._is_coin_known:
            self._rest[COIN] = -sum(x.amount for x in self._unused if x[::2] == (actor, COIN))

    def _is_sure(self, flow: Flow) -> bool:
        """Of coin that is not all known, only the transaction's own value is."""
        is_own_value = (*flow[:2], flow.amount) in self._scene.coin.outer
        return flow.good != COIN or self._is_coin_known or is_own_value

    def deeds(self) -> list[Deed]:
        plain = [*self._spent_allowances(), *self._wraps()]
        named = [*filter(None, (self._named(*each) for each in self._scene.named_deeds))]
        gave = {good: -change for good, change in self._rest.items() if change < 0}
        got = {good: change for good, change in self._rest.items() if change > 0}
        if named and not (gave and got and self._scene.trades):
            if {Verb.BORROWED, Verb.REPAID} & {deed.verb for deed in named}:
                gave, got = map(self._without_debt_tokens, (gave, got))
            named[0].gave, named[0].got, rest = gave, got, list[Deed]()
            named[0].is_coin_at_most = COIN in gave and not self._is_coin_known
        else:
            rest = list(self._told_plainly(gave, got))
            for deed in rest:
                deed.is_coin_at_most = not self._is_coin_known
        return [*plain, *named, *rest]

    def _without_debt_tokens(self, goods: Goods) -> Goods:
        """A lender may count a debt in a token that it mints, which is then no gain."""
        return {g: n for g, n in goods.items() if ZERO_ADDRESS not in self._scene.net.get(g, ())}

    def _take(self, flow: Flow) -> None:
        self._unused.remove(flow)
        self._rest[flow.good] += flow.amount * (
            (flow.sender == self._actor) - (flow.recipient == self._actor)
        )

    def _spent_allowances(self) -> Iterator[Deed]:
        own = (
            c for c in self._scene.calls if (c.caller, c.data[:4]) == (self._actor, TRANSFER_FROM)
        )
        for call in own:
            owner, to = (abi.address(call.data[4:68], index) for index in (0, 1))
            flows = (x for x in self._unused if (x.good.token, *x[:2]) == (call.to, owner, to))
            if owner != self._actor and (flow := next(flows, None)):
                self._take(flow)
                yield Deed(self._actor, Verb.MOVED, {flow.good: flow.amount}, to, owner)

    def _wraps(self) -> Iterator[Deed]:
        chain = self._scene.chain
        wrapped = chain.wrapped or chain.tokens.get(f"W{chain.coin}")
        for verb, sign, ends in (
            (Verb.WRAPPED, 1, (ZERO_ADDRESS, self._actor)),
            (Verb.UNWRAPPED, -1, (self._actor, ZERO_ADDRESS)),
        ):
            flows = [x for x in self._unused if wrapped and x[:3] == (*ends, Good(wrapped))]
            # Where it logs only a Transfer, a bridge mints and burns it the same way.
            if flows and (chain.wrapped or self._scene.tx.to == wrapped):
                for flow in flows[:_MOST_EVENTS]:
                    self._take(flow)
                total = sum(flow.amount for flow in flows[:_MOST_EVENTS])
                if self._is_coin_known or (sign > 0 and self._rest[COIN] <= -total):
                    self._rest[COIN] += sign * total
                yield Deed(self._actor, verb, {Good(wrapped): total})

    def _named(self, verb: Verb, event: Known) -> Deed | None:
        """The deed that an event names, if the actor had a transfer of an amount in it."""
        parties, amounts = event.values(Address), set(event.values(int))
        is_named, is_incoming = self._actor in parties, verb in INCOMING
        if self._scene.trades and not is_named and verb is not Verb.BRIDGED:
            return None  # a step on a swap's way
        ends = [self._actor, *([event.beneficiary] if is_named and is_incoming else ())]
        flows = [
            flow
            for flow in self._unused
            if flow.amount in amounts and not flow.good.is_nft and flow[is_incoming] in ends
        ]
        if event.name in ("Mint", "Burn"):  # a token may log these of itself
            flows = [flow for flow in flows if flow.good.token != event.log.address]
        # A debt's token is minted beside the loan, and in the same amount.
        flows.sort(key=lambda x: (x.good.token not in parties, ZERO_ADDRESS in x[:2]))
        if verb is Verb.BRIDGED and not flows:  # a fee comes off the amount that it logs
            own = [x for x in self._unused if x.sender == self._actor and self._rest[x.good] < 0]
            flows = [] if any(x > 0 for x in self._rest.values()) or own[1:] else own
        main: Goods = {}
        beneficiary = None if is_incoming else event.beneficiary
        for flow in flows:
            is_repeat = flow.amount in main.values()
            if flow.good not in main and (
                not is_repeat or event.values(int).count(flow.amount) > 1
            ):
                self._take(flow)
                main[flow.good] = flow.amount
                beneficiary = flow.recipient if is_incoming else beneficiary
        is_another = beneficiary not in (self._actor, self._scene.tx.to, event.log.address)
        deed = Deed(self._actor, verb, main, event.log.address)
        return replace(deed, beneficiary=beneficiary if is_another else None) if main else None

    def _told_plainly(self, gave: Goods, got: Goods) -> Iterator[Deed]:
        actor, scene = self._actor, self._scene
        if gave and scene.trades and self._is_traded(gave):
            beneficiary = None if got else self._buyer(gave)
            got = scene.goods_of(beneficiary) if beneficiary else got
            yield Deed(actor, Verb.SWAPPED, gave, beneficiary=beneficiary, got=got)
        elif gave and got and all(g.item is not None and self._is_new(g) for g in got):
            yield Deed(actor, Verb.MINTED, got, gave=gave)
        elif gave and got:
            yield Deed(actor, Verb.GAVE, gave, got=got)
        else:
            yield from self._transfers(gave or got, is_incoming=bool(got))

    def _is_traded(self, gave: Goods) -> bool:
        """A token that taxes transfers swaps its takings in the course of a plain one."""
        return self._scene.tx.to not in {good.token for good in gave}

    def _is_new(self, good: Good) -> bool:
        return self._scene.net.get(good, {}).get(ZERO_ADDRESS, 0) < 0

    def _buyer(self, gave: Goods) -> Address | None:
        """Whom the last swap paid, if it is another address that gave nothing."""
        for party in self._scene.trades[-1].values(Address):
            goods = self._scene.goods_of(party) if isinstance(party, Address) else {}
            if goods and min(goods.values()) > 0 and gave.keys().isdisjoint(goods):
                return Address(party)
        return None

    def _transfers(self, goods: Goods, is_incoming: bool) -> Iterator[Deed]:
        by_party: defaultdict[Address | None, Goods] = defaultdict(dict)
        for good, amount in goods.items():
            if good == COIN and not self._is_coin_known:
                tx = self._scene.tx
                yield Deed(self._actor, Verb.PAID, {good: amount}, tx.to or tx.created)
                continue
            for party, part in self._parties(good, amount, is_incoming).items():
                by_party[party][good] = part
        for party, parts in by_party.items():
            if party == ZERO_ADDRESS and COIN not in parts:
                yield Deed(self._actor, Verb.MINTED if is_incoming else Verb.BURNED, parts)
            else:
                yield Deed(self._actor, Verb.RECEIVED if is_incoming else Verb.SENT, parts, party)

    def _parties(self, good: Good, amount: int, is_incoming: bool) -> dict[Address | None, int]:
        """Where it ended up or came from, past those that only passed it on. None is several."""
        sign, net = -1 if is_incoming else 1, self._scene.net.get(good, {})
        ends: dict[Address | None, int] = {h: sign * n for h, n in net.items() if sign * n > 0}
        if sum(ends.values()) != amount or self._actor in ends:  # others paid them too
            ends = defaultdict(int)
            for flow in (x for x in self._unused if x.good == good and self._actor in x[:2]):
                party = flow.sender if flow.recipient == self._actor else flow.recipient
                ends[party] += sign * flow.amount * (1 if flow.sender == self._actor else -1)
            ends = {party: part for party, part in ends.items() if part}
        is_plain = len(ends) <= _FEW and sum(ends.values()) == amount and min(ends.values()) > 0
        return ends if is_plain else {None: amount}


def _unseen_coin(scene: Scene) -> Iterator[Deed]:
    """What logs still tell of coin where there is no trace."""
    if scene.coin.is_whole:
        return
    unwrapped = defaultdict[tuple[Address, Good], int](int)
    for event in scene.events:
        if event.kind == "unwrap" and event.sender not in scene.actors:
            unwrapped[event.sender, Good(event.token)] += event.amount
    for (holder, good), amount in unwrapped.items():
        yield Deed(holder, Verb.UNWRAPPED, {good: amount})
    paid = set()
    for call in (call for call in scene.calls if call.operation and call.has_stood and call.value):
        paid.add((call.caller, call.to, call.value))
        yield Deed(call.caller, Verb.SENT, {COIN: call.value}, call.to, is_claimed=True)
    for event in (event for event in scene.events if event.kind == "receipt_logged"):
        if event.amount and (event.sender, event.recipient, event.amount) not in paid:
            goods = {COIN: event.amount}
            yield Deed(event.recipient, Verb.RECEIVED, goods, event.sender, is_claimed=True)


def _arrivals(scene: Scene) -> Iterator[Deed]:
    """A deposit's sender may be a bridge, so it is told by who ends up with what it brought."""
    sinks = {*sinks_of(scene.chain), scene.chain.native_alias}
    for good, net in scene.net.items():
        if all(change > 0 or holder in sinks for holder, change in net.items()):
            gains = ((holder, change) for holder, change in net.items() if holder not in sinks)
            yield from (Deed(holder, Verb.BRIDGED_IN, {good: change}) for holder, change in gains)


def _customers(scene: Scene) -> list[Address]:
    """Those for whom a relayer acted: events name them, they log nothing, and they gave or got."""
    events = [*(event for _, event in scene.named_deeds), *scene.trades]
    emitters = {ZERO_ADDRESS, scene.tx.to, *(log.address for log in scene.tx.logs)}
    holders = {holder for net in scene.net.values() for holder in net} - emitters
    named = dict.fromkeys(party for event in events for party in event.values(Address))
    return [Address(party) for party in named if party in holders][:_FEW]


def _largest(scene: Scene) -> Iterator[Deed]:
    """Where the sender's own holdings did not change, the transfers that carry most."""
    flows = [flow for flow in scene.moved if flow.good != COIN or scene.coin.is_whole]
    # Where one gave and one got, all others only passed it on.
    direct = {g: net for g, net in scene.net.items() if len(net) == 2 and not sum(net.values())}
    flows = [flow for flow in flows if flow.good not in direct]
    for good, net in direct.items():
        giver, taker = sorted(net, key=net.__getitem__)
        flows.append(Flow(giver, taker, good, net[taker]))
    parts = shares([(flow.good.token, flow.amount) for flow in flows])
    for at in sorted(range(len(flows)), key=lambda at: -parts[at])[:_FEW]:
        sender, recipient, good, amount = flows[at]
        if sender == ZERO_ADDRESS:
            yield Deed(recipient, Verb.MINTED, {good: amount})
        elif recipient == ZERO_ADDRESS and good != COIN:
            yield Deed(sender, Verb.BURNED, {good: amount})
        else:
            yield Deed(scene.actors[0], Verb.MOVED, {good: amount}, recipient, sender)

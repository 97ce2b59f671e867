"""What a transaction did, for whom: the verbs that its events and its transfers agree on."""

from collections import defaultdict
from collections.abc import Iterator

from blockcite.evm.transactions import DEPOSITS, ZKSYNC_DEPOSIT
from blockcite.evm.values import ZERO_ADDRESS, Address, Log
from blockcite.ledger.coin import sinks_of
from blockcite.measures.actions import Verb
from blockcite.tools.transactions.doings import Doings
from blockcite.tools.transactions.flows import COIN, Flow, Good, shares
from blockcite.tools.transactions.scene import FEW, Deed, Scene

MOST_ACTORS = 20


def deeds_of(scene: Scene) -> list[Deed]:
    # Polygon's deposits come from the zero address.
    is_deposit = scene.tx.type in (*DEPOSITS, ZKSYNC_DEPOSIT) or scene.tx.sender == ZERO_ADDRESS
    if is_deposit and (arrivals := list(_arrivals(scene))):
        return arrivals
    actors, told = scene.actors[:MOST_ACTORS], set[Log]()
    deeds = [deed for actor in actors for deed in Doings(scene, actor, told).deeds()]
    deeds += _unseen_coin(scene)
    if not any(deed.actor in actors for deed in deeds):
        served = (Doings(scene, actor, told).deeds() for actor in _customers(scene))
        deeds = ([deed for each in served for deed in each] or list(_largest(scene))) + deeds
    return deeds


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
    for call in (call for call in scene.calls if call.operation and call.value):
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
    named = dict.fromkeys(party for event in events for party in event.parties)
    return [party for party in named if party in holders][:FEW]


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
    for at in sorted(range(len(flows)), key=lambda at: -parts[at])[:FEW]:
        sender, recipient, good, amount = flows[at]
        if sender == ZERO_ADDRESS:
            yield Deed(recipient, Verb.MINTED, {good: amount})
        elif recipient == ZERO_ADDRESS and good != COIN:
            yield Deed(sender, Verb.BURNED, {good: amount})
        else:
            yield Deed(scene.actors[0], Verb.MOVED, {good: amount}, recipient, sender)

"""What there is to tell a transaction's deeds from: who acted, and what changed hands."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from blockcite.evm.chains import Chain
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.ledger.coin import Coin
from blockcite.ledger.token_events import TokenEvent
from blockcite.measures.actions import Verb
from blockcite.tools.transactions.calls import Call
from blockcite.tools.transactions.flows import COIN, Flow, Good, net_changes
from blockcite.tools.transactions.operations import LoggedOperation
from blockcite.tools.transactions.verbs import Known, with_verbs

FEW = 3
MOST_EVENTS = 200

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
        costs, payers = Counter[Address](), set()
        for each in (each for each in self.operations if each.kind == "user_operation"):
            costs[each.log.address] += each.gas_cost
            payers.add((each.account, each.log.address))
        asked = {(call.caller, call.to, call.value) for call in self.calls}

        def is_for_gas(flow: Flow) -> bool:
            sender, recipient, good, amount = flow
            is_prefund = (sender, recipient) in payers and (sender, recipient, amount) not in asked
            return good == COIN and (is_prefund or costs[sender] == amount)

        flows = (flow for flow in self.flows if flow.amount and flow.sender != flow.recipient)
        return [flow for flow in flows if not is_for_gas(flow)]

    @cached_property
    def net(self) -> dict[Good, dict[Address, int]]:
        by_good: defaultdict[Good, dict[Address, int]] = defaultdict(dict)
        for (holder, good), change in net_changes(self.moved).items():
            if good != COIN or self.coin.knows(holder):
                by_good[good][holder] = change
        return dict(by_good)

    @cached_property
    def payees(self) -> set[Address]:
        """Those that only gained, and logged no part in it as a pool or a lender would."""
        receipts = {event.log for event in self.events if event.kind == "receipt_logged"}
        busy = {log.address for log in self.tx.logs if log not in receipts}
        givers = {flow.sender for flow in self.moved}
        return {flow.recipient for flow in self.moved} - givers - busy - {ZERO_ADDRESS}

    @cached_property
    def named_deeds(self) -> list[tuple[Verb, Known]]:
        return with_verbs(self.known)[:MOST_EVENTS]

    @cached_property
    def trades(self) -> list[Known]:
        return [each for each in self.known if each.is_trade][:MOST_EVENTS]

    @cached_property
    def traded(self) -> set[Good]:
        """What a logged trade took in, or names. The coin is wrapped first, and so unnamed."""
        pools = {each.log.address for each in self.trades}
        named = {party for each in self.trades for party in each.parties}
        found = {x.good for x in self.moved if x.recipient in pools or x.good.token in named}
        return found | {COIN} if self.trades else set()

    def goods_of(self, holder: Address) -> Goods:
        return {good: net[holder] for good, net in self.net.items() if holder in net}

    def is_minted_or_burnt(self, good: Good) -> bool:
        return good != COIN and ZERO_ADDRESS in self.net.get(good, ())

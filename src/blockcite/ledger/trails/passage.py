"""Where a transfer leads within its own transaction."""

from collections.abc import Container, Iterable, Sequence

from blockcite.evm.chains import Chain
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.ledger.movement import Kind, Movement


def parties(movement: Movement, chain: Chain) -> tuple[Address | None, Address | None]:
    """A wrapped token comes from its contract and goes back to it, though it logs no such party."""
    sender, recipient = movement.sender, movement.recipient
    if movement.token and movement.kind is Kind.WRAP:
        return chain.wrapped, recipient
    if movement.token and movement.kind is Kind.UNWRAP:
        return sender, chain.wrapped
    return sender, recipient


def _is_after(out: Movement, others: Sequence[Movement]) -> bool:
    """The coin has no place among logs, and is taken to be paid last."""
    return not out.token or any(not each.token or each.position < out.position for each in others)


class Passage:
    def __init__(
        self, movements: Iterable[Movement], pools: Iterable[Address], chain: Chain
    ) -> None:
        """`pools` are those that logged a swap."""
        self._venues = {*pools, *filter(None, [chain.wrapped])}
        self.movements = [m for m in movements if m.amount and m.sender != m.recipient]
        self._into: dict[Address | None, list[Movement]] = {}
        self._out_of: dict[Address | None, list[Movement]] = {}
        self._parties = {each: parties(each, chain) for each in self.movements}
        self._payers: dict[Movement, frozenset[Movement]] = {}
        self._link_shares()
        for each, (sender, recipient) in self._parties.items():
            if sender != recipient:
                self._out_of.setdefault(sender, []).append(each)
                self._into.setdefault(recipient, []).append(each)

    def _link_shares(self) -> None:
        """A vault is its own token: it mints for what it takes in and pays for what it burns."""
        senders, recipients = map(set, zip(*self._parties.values(), (None, None), strict=True))
        for each, (sender, recipient) in self._parties.items():
            if each.token and sender == ZERO_ADDRESS and each.token in recipients:
                self._parties[each] = each.token, recipient
            elif each.token and recipient == ZERO_ADDRESS and each.token in senders:
                self._parties[each] = sender, each.token

    def sender(self, movement: Movement) -> Address | None:
        return self._parties[movement][0]

    def recipient(self, movement: Movement) -> Address | None:
        return self._parties[movement][1]

    def out_of(self, address: Address | None) -> list[Movement]:
        """Nothing that is burned comes out again."""
        return [] if address in (None, ZERO_ADDRESS) else self._out_of.get(address, [])

    def into(self, address: Address | None) -> list[Movement]:
        return self._into.get(address, [])

    def losers(self) -> list[Address]:
        """Those who gave something, and got nothing of any kind."""
        return [a for a in self._out_of if a and self.out_of(a) and not self.into(a)]

    def onward(self, holder: Address, starts: Sequence[Movement]) -> dict[Movement, bool]:
        """All that these lead to, in order, each with whether other money may be in it."""
        reached, waiting = dict.fromkeys(starts), list(starts)
        while waiting:
            arrival = waiting.pop(0)
            if (stop := self.recipient(arrival)) != holder:
                due = (out for out in self.out_of(stop) if arrival in self._paid_for_by(out))
                new = [out for out in due if out not in reached]
                reached |= dict.fromkeys(new)
                waiting += new
        mixed: dict[Movement, bool] = dict.fromkeys(starts, False)
        for each in (each for each in reached if each not in mixed):
            mixed[each] = any(m not in reached or mixed.get(m) for m in self._paid_for_by(each))
        return mixed

    def _paid_for_by(self, out: Movement) -> frozenset[Movement]:
        if out not in self._payers:
            self._payers[out] = frozenset(self._find_payers(out))
        return self._payers[out]

    def _find_payers(self, out: Movement) -> list[Movement]:
        """A contract may serve several customers in one transaction.

        What it pays to one of them is theirs. Any other token is for the transfer logged nearest to
        it, and what has no log may be for any.
        """
        inflows = self.into(self.sender(out))
        own = [each for each in inflows if self.sender(each) == self.recipient(out)]
        if own and self._is_to_a_customer(out, own):
            return own
        inflows = [each for each in inflows if self.sender(each) != self.recipient(out)] or own
        logged = [each for each in inflows if each.token]
        if not (out.token and logged):
            return [each for each in inflows if each.token == out.token] or inflows
        same = [each for each in logged if each.token == out.token and each.position < out.position]
        if sum(each.amount for each in same[-1:]) < out.amount <= sum(each.amount for each in same):
            return same
        return same[-1:] or [min(logged, key=lambda each: abs(each.position - out.position))]

    def _is_to_a_customer(self, out: Movement, back: Sequence[Movement]) -> bool:
        """And not to a pool that its sender trades with. Of the two, the customer pays first."""
        if self.recipient(out) in self._venues:
            return False
        return self.sender(out) in self._venues or _is_after(out, back)

    def kept(self, movement: Movement, holder: Address) -> int:
        """How much of it stayed with its recipient. A pool that swapped it keeps none of it."""
        recipient = self.recipient(movement)
        outs = [] if recipient == holder else self.out_of(recipient)
        if not outs:
            return movement.amount
        if recipient in self._venues or movement.token == recipient:
            return 0
        gained, paid = (
            sum(each.amount for each in side if each.token == movement.token)
            for side in (self.into(recipient), outs)
        )
        return min(movement.amount, max(gained - paid, 0))

    def is_exchanged(self, movement: Movement, reached: Container[Movement]) -> bool:
        """Whether its recipient gave another asset, which is followed."""
        outs = self.out_of(self.recipient(movement))
        return any(each.token != movement.token and each in reached for each in outs)

"""A transaction in a few sentences, made from its facts alone, so that `verify` makes them too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple, TypeVar

from blockcite.evm.flags import Flag
from blockcite.evm.values import ZERO_ADDRESS
from blockcite.language import Language, listed, speaker
from blockcite.measures.actions import Action, ControlChange, Verb
from blockcite.measures.calls import (
    CalledFunction,
    DelegateNow,
    Delegation,
    FailedPayment,
    LeftOut,
    Operation,
)
from blockcite.measures.inside import CoinSource, FailureReason
from blockcite.measures.transactions import (
    InTransaction,
    LoggedEvent,
    NetChange,
    OfTransaction,
    Payment,
    TransactionField,
)

M = TypeVar("M", bound=OfTransaction)

_MOST_OF_A_KIND = 5
_MOST_HOLDERS = 12
_PLAIN = (Verb.SENT, Verb.PAID, Verb.RECEIVED, Verb.MOVED)


class Said(NamedTuple):
    measure: OfTransaction
    value: str
    printed: str
    """What stands for it in a sentence: its value as shown, or a pointer to it."""


class Summary:
    def __init__(self, language: Language, tx: str, facts: Sequence[Said]) -> None:
        self._language, self.say, self._tx, self._facts = language, speaker(language), tx, facts
        self._fields = {m.field: said for m, said in self._of(TransactionField)}
        accounts = (operation.account for operation, _ in self._of(Operation))
        self._actors = {*accounts, *(s.value for f, s in self._fields.items() if f == "sender")}

    def in_short(self) -> Iterator[str]:
        """How it ended, and what it did."""
        if "sender" not in self._fields:
            yield self.say("Transaction {tx} could not be read.", tx=self._tx)
            return
        yield from self._outcome()
        yield from self._actions()
        yield from self._approvals()
        yield from self._stated(ControlChange)
        yield from self._stated(Delegation)
        yield from self._stated(DelegateNow)
        yield from self._warnings()
        yield from self._stated(CoinSource)
        yield from self._functions()

    def in_full(self) -> Iterator[str]:
        yield from self.in_short()
        if "sender" in self._fields:
            yield from self._costs()
            yield from self._net_changes()
        if self._of(LeftOut):
            yield self.say("It did more than is listed here, which was cut for length.")

    def _of(self, kind: type[M]) -> list[tuple[M, Said]]:
        return [(said.measure, said) for said in self._facts if isinstance(said.measure, kind)]

    def _sentence(self, clause: str) -> str:
        clause = clause[:1].upper() + clause[1:]
        return clause + ("." if self._language == "en" else "。")

    def _with_value(self, clause: str, said: Said) -> str:
        return self._sentence(clause.replace("{value}", self._marked(said)))

    def _marked(self, said: Said) -> str:
        if Flag.IMITATES_KNOWN_SYMBOL in getattr(said.measure, "flags", ()):
            return self.say("{amount} (which imitates a trusted token)", amount=said.printed)
        return said.printed

    def _some(self, sentences: Sequence[str]) -> Iterator[str]:
        yield from sentences[:_MOST_OF_A_KIND]
        if sentences[_MOST_OF_A_KIND:]:
            yield self.say("The evidence has more of these.")

    def _stated(self, kind: type[InTransaction]) -> Iterator[str]:
        yield from self._some(
            [self._with_value(m.happening(self.say), s) for m, s in self._of(kind)]
        )

    def _outcome(self) -> Iterator[str]:
        say, names = self.say, {str(name): said.printed for name, said in self._fields.items()}
        if "status" in names and "block" in names:
            yield say("Transaction {tx} {status} in block {block}.", tx=self._tx, **names)
        else:
            yield say("Whether transaction {tx} succeeded is not known.", tx=self._tx)
        failed = [(m, said) for m, said in self._of(Operation) if said.value == "failed"]
        yield from self._some([self._with_value(m.happening(say), said) for m, said in failed])
        yield from self._stated(FailedPayment)
        yield from self._stated(FailureReason)
        has_failed = failed or ("status" in names and self._fields["status"].value == "failed")
        if has_failed and not self._of(FailureReason):
            yield say("Why is not known.")
        if "created" in names:
            yield say("{sender} created the contract {created}.", **names)

    def _actions(self) -> Iterator[str]:
        for _, group in groupby(self._of(Action), key=lambda part: part[0].number):
            parts = list(group)
            action, main, gave, got = (
                parts[0][0],
                *(self._side(parts, s) for s in ("main", "gave", "got")),
            )
            yield self._sentence(self._action(action, main, gave, got))

    def _side(self, parts: Sequence[tuple[Action, Said]], side: str) -> str:
        own = [(action, said) for action, said in parts if action.side == side]
        text = listed(self._language, (self._marked(said) for _, said in own))
        return self.say("{some} and more", some=text) if own and own[0][0].has_more else text

    def _action(self, action: Action, main: str, gave: str, got: str) -> str:
        say = self.say
        if action.verb is Verb.SWAPPED:
            return self._swap(action, main, got)
        clause, who = action.clause(say, main), action.actor
        if gave and action.verb in (Verb.MINTED, Verb.BRIDGED_IN):
            clause = say("{claim}, and {who} gave {what}", claim=clause, who=who, what=gave)
        elif gave:
            clause = say("{claim}, and gave {what}", claim=clause, what=gave)
        return say("{claim}, and got {what}", claim=clause, what=got) if got else clause

    def _swap(self, action: Action, gave: str, got: str) -> str:
        say, names = self.say, {"a": action.actor, "what": gave}
        if not got:
            return say("{a} swapped {what}, and the transfers seen do not show for what", **names)
        clause = say("{a} swapped {what} for {got}", got=got, **names)
        if action.beneficiary:
            return say("{claim}, which went to {who}", claim=clause, who=action.beneficiary)
        return clause

    def _functions(self) -> Iterator[str]:
        """Calls inside that share their caller and their contract share a sentence."""
        say, inner = self.say, dict[CalledFunction, dict[str, str]]()
        for called, said in self._of(CalledFunction):
            alike = replace(called, position=min(called.position, 1))
            inner.setdefault(alike, {}).setdefault(said.value, said.printed)
        yield from self._some(
            [
                self._sentence(
                    called.happening(say).replace("{value}", listed(self._language, names.values()))
                )
                for called, names in inner.items()
            ]
        )
        if "to" in self._fields and not (inner or self._of(Action)):
            yield say("It went to {to}.", to=self._fields["to"].printed)

    def _approvals(self) -> Iterator[str]:
        """The unlimited ones lead. Those that contracts give along a trade are only plumbing."""
        is_a_trade = any(action.verb not in _PLAIN for action, _ in self._of(Action))
        chosen = [
            (event, said)
            for event, said in self._of(LoggedEvent)
            if event.event in ("approval", "operator", "nft_approval")
            if event.sender in self._actors or event.is_permit or not is_a_trade
        ]
        chosen.sort(key=lambda each: Flag.UNLIMITED not in each[0].flags)
        yield from self._some([self._with_value(e.approving(self.say), said) for e, said in chosen])

    def _warnings(self) -> Iterator[str]:
        planted = (
            event
            for event, _ in self._of(LoggedEvent)
            if Flag.ZERO_VALUE in event.flags and event.sender not in (*self._actors, ZERO_ADDRESS)
        )
        has_other_business = any(not action.flags for action, _ in self._of(Action))
        for event in islice(planted, 0 if has_other_business else 1):
            yield self.say(
                "Beware: it logs an empty transfer from {a} to {b}, and {a} did not send the "
                "transaction. Anyone can do that, to plant an address in a history.",
                a=event.sender,
                b=event.recipient,
            )

    def _costs(self) -> Iterator[str]:
        say, sender = self.say, self._fields["sender"].printed
        paid = {payment.purpose: (payment, said) for payment, said in self._of(Payment)}
        for purpose in ("minted", "unmoved_value"):
            if purpose in paid:
                payment, said = paid[purpose]
                yield self._with_value(payment.happening(say), said)
        if "fee" in paid:
            yield say(
                "{sender} sent it, for a fee of {fee}.", sender=sender, fee=paid["fee"][1].printed
            )
        elif "fee:execution" in paid:
            yield say(
                "{sender} sent it. Its whole fee is not known: execution alone cost {fee}.",
                sender=sender,
                fee=paid["fee:execution"][1].printed,
            )
        else:
            yield say("{sender} sent it. Its fee is not known.", sender=sender)

    def _net_changes(self) -> Iterator[str]:
        by_holder: dict[str, list[str]] = {}
        for change, said in self._of(NetChange):
            by_holder.setdefault(change.holder, []).append(self._marked(said))
        for who, amounts in islice(by_holder.items(), _MOST_HOLDERS):
            amount = listed(self._language, amounts)
            yield self.say(
                "The transfers seen give {who} a net change of {amount}.", who=who, amount=amount
            )
        if len(by_holder) > _MOST_HOLDERS:
            yield self.say("The evidence has more of these.")

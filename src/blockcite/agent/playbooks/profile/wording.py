"""The playbook's sentences. They are made from a report's own fields, so `verify` makes them too.

Each is true when read alone: what was not read, or not looked for, is said where it matters.
"""

from collections.abc import Iterable, Iterator
from typing import Literal

from blockcite.agent.playbooks.profile import trading, worth
from blockcite.agent.playbooks.profile.approvals import approvals
from blockcite.agent.playbooks.profile.changes import changes
from blockcite.agent.playbooks.profile.control import control
from blockcite.agent.playbooks.profile.dossier import Dossier, Dossiers, point
from blockcite.agent.playbooks.profile.holdings import holdings, spam
from blockcite.evm.flags import Flag
from blockcite.language import Language, listed, speaker
from blockcite.measures.identity import Nature
from blockcite.measures.names import NamedAddress, PrimaryName
from blockcite.measures.pools import Reserve
from blockcite.measures.tokens import Label, TotalSupply
from blockcite.measures.transactions import OfTransaction
from blockcite.measures.transfers import Transfer, TransferCount
from blockcite.report.schema import CallMade, Evidence, Recipe
from blockcite.runtime import Status
from blockcite.tools.transactions.summary import Said, Summary

_HASH_LENGTH = 66
_TOPICS = (
    *(control, trading.sell_test, trading.pools, trading.holders),
    *(worth.worth, worth.debts, holdings, worth.positions, approvals, spam),
)
"""Of a token, and then of a wallet. Each says nothing where nothing was read for it."""


def kind_of(target: str) -> Literal["address", "transaction", "name"]:
    return "name" if "." in target else "transaction" if len(target) == _HASH_LENGTH else "address"


class Wording:
    def __init__(
        self,
        language: Language,
        recipe: Recipe,
        lines: Iterable[Evidence],
        calls: Iterable[CallMade],
    ) -> None:
        self._language, self._say, self._recipe = language, speaker(language), recipe
        self._dossiers = Dossiers(lines, calls)
        self._described: set[str] = set()

    def conclusion(self) -> str:
        """A line for each target."""
        space = " " if self._language == "en" else ""
        lines = (space.join(self._target(each)) for each in self._recipe.targets)
        return "\n".join(filter(None, lines))

    def _target(self, target: str) -> Iterator[str]:
        say, found = self._say, self._dossiers.now(target)
        if kind_of(target) == "transaction":
            yield from self._transaction(target, found)
        elif kind_of(target) == "address":
            yield from self._address(target)
        elif named := found.facts("resolve_name", NamedAddress):
            yield from self._address(named[0][0].value)
            yield say("{name} resolves to {address}.", name=target, address=point(named[0][0]))
        elif (call := found.call("resolve_name")) and call.status is Status.NOT_FOUND:
            yield say("{name} resolves to no address.", name=target)
        else:
            yield say("The address of {name} could not be read.", name=target)

    def _address(self, address: str) -> Iterator[str]:
        if address in self._described:  # under a name
            return
        self._described.add(address)
        found = self._dossiers.now(address)
        yield from self._what_it_is(address, found)
        for topic in _TOPICS:
            yield from topic(self._language, found)
        yield from self._transfers(found)
        if self._recipe.since is not None:
            earlier = self._dossiers.earlier(address)
            yield from changes(self._say, earlier, found, self._dossiers.changes)

    def _what_it_is(self, address: str, found: Dossier) -> Iterator[str]:
        say = self._say
        if natures := found.facts("inspect_address", Nature):
            yield say("{address} is {what}.", address=address, what=point(natures[0][0]))
        else:
            yield say("What {address} is could not be read.", address=address)
        for name, _ in found.facts("resolve_name", PrimaryName):
            yield say("Its ENS name is {name}.", name=point(name))
        if labels := [line for line, _ in found.facts("get_token_metadata", Label)]:
            names = {line.shown: point(line) for line in labels}.values()
            yield say("It calls itself {name}.", name=listed(self._language, names))
        if any(Flag.IMITATES_KNOWN_SYMBOL in line.fact().warnings for line in labels):
            yield say("Beware: it imitates a trusted token, and is not that token.")
        for supply, _ in found.facts("get_token_metadata", TotalSupply):
            yield say("Its total supply is {supply}.", supply=point(supply))
        if len(reserves := found.facts("get_pool_reserves", Reserve)) == 2:
            a, b = (point(line) for line, _ in reserves)
            yield say("Its reserves are {a} and {b}.", a=a, b=b)
        if found.has_failed("get_token_metadata", "get_pool_reserves"):
            yield say("Its supply or reserves could not be read.")

    def _transfers(self, found: Dossier) -> Iterator[str]:
        say, scan = self._say, found.call("list_recent_transfers")
        if scan is None or scan.status not in (Status.OK, Status.EMPTY):
            yield say("Its transfers could not be read.")
        rows = [transfer for _, transfer in found.facts("list_recent_transfers", Transfer)]
        for line, count in found.facts("list_recent_transfers", TransferCount):
            which = say("ERC-20 transfers to or from it")
            if found.call("get_token_metadata"):
                which = say("ERC-20 transfers to or from the contract itself")
            names = {"which": which, "first": count.from_block, "last": count.to_block}
            if count.complete:
                yield say("{which} in blocks {first} to {last}: {n}.", n=point(line), **names)
            else:
                yield say("{which}: {n}, as the scan was not whole.", n=point(line), **names)
            if line.value != str(len(rows)):
                yield say("Only the newest are listed, with older ones that carry a warning.")
        if any(Flag.LOOK_ALIKE_ADDRESS in row.flags for row in rows):
            yield say("Beware: some are with an address that imitates another in its history.")

    def _transaction(self, tx: str, found: Dossier) -> Iterator[str]:
        measured = ((line, line.meaning()) for line in found.lines)
        said = [Said(m, x.value, point(x)) for x, m in measured if isinstance(m, OfTransaction)]
        yield from Summary(self._language, tx, said).in_full()

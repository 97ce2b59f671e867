"""A token as a page shows it: who controls it, who holds it, and how its sell test went."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from blockcite.evm.control.actors import ActorKind, Post
from blockcite.evm.round_trip import End
from blockcite.measures import markets
from blockcite.measures.control import Officer, PowerHolder, PowerStanding, Standing, TimelockDelay
from blockcite.measures.identity import SafeThreshold
from blockcite.report.render.blocks import plain
from blockcite.report.render.graph import Edge, Graph, Node
from blockcite.report.render.ledger import number
from blockcite.report.render.names import Names
from blockcite.report.render.words import Words
from blockcite.report.schema import Evidence, Report
from blockcite.runtime.facts import Measure

M = TypeVar("M", bound=Measure)


class Holder(NamedTuple):
    address: str
    kind: str
    amount: Evidence | None
    share: Evidence
    bar: float


@dataclass
class Token:
    """The lines of one `inspect_token`."""

    address: str
    lines: list[tuple[Evidence, Measure | None]]

    def of(self, kind: type[M]) -> list[tuple[Evidence, M]]:
        return [(line, measure) for line, measure in self.lines if isinstance(measure, kind)]

    def sell_test(self, t: Words) -> tuple[str, str, Evidence] | None:
        """Its look on a page, its outcome in a word, and its line. A sale is never green."""
        looks = {"sold": ("", t("Sold")), "blocked": ("failed", t("Blocked"))}
        for line, _ in self.of(markets.SellTest):
            outcome = End(line.value).outcome if line.value in tuple(End) else "unknown"
            return (*looks.get(outcome, ("open", t("Not known"))), line)
        return None

    @property
    def sale_details(self) -> list[Evidence]:
        kinds = markets.RoundTripLoss | markets.SellRefusal
        return [line for line, measure in self.lines if isinstance(measure, kinds)]

    def holders(self, t: Words) -> list[Holder]:
        amounts = {held.holder: line for line, held in self.of(markets.LargeHolding)}
        kinds = {
            markets.Mark.CONTRACT: t("contract"),
            markets.Mark.POOL: t("pool"),
            markets.Mark.UNKNOWN_POOL: t("pool of no known factory"),
            markets.Mark.BURN: t("burn address"),
            markets.Mark.ITSELF: t("the token itself"),
        }
        return [
            Holder(each.holder, kinds.get(each.mark, ""), amounts.get(each.holder), line, bar)
            for line, each in self.of(markets.SupplyShare)
            if each.token == self.address
            for bar in [min(max(float(number(line)), 0), 100)]
        ]

    def coverage(self, t: Words) -> Iterator[tuple[str, Evidence]]:
        for line, listed in self.of(markets.ListedShare):
            if listed.token == self.address:  # and not a pool's shares
                yield t("Together they hold:"), line
        for line, _ in self.of(markets.ScannedShare):
            yield t("The transfers that were scanned account for:"), line

    def control(self, names: Names, t: Words) -> Graph | None:
        graph = _Control(self, names, t).graph
        return graph if graph.edges else None


def tokens(report: Report) -> Iterator[Token]:
    by_call = defaultdict[tuple[object, ...], list[Evidence]](list)
    for line in report.evidence:
        if line.tool == "inspect_token":
            by_call[str(line.arguments.get("token")), line.chain_id, line.block].append(line)
    for (address, _, _), lines in by_call.items():
        yield Token(str(address), [(line, line.meaning()) for line in lines])


class _Control:
    """From the token to each power's holder, and on to whoever stands behind that."""

    def __init__(self, token: Token, names: Names, t: Words) -> None:
        self.graph = Graph(label_width=84, node_height=64)
        self._token, self._names, self._t = token, names, t
        self._waiting: list[Node] = []
        self._add_powers()
        officers = defaultdict[str | None, list[tuple[Evidence, Officer]]](list)
        for line, officer in token.of(Officer):
            officers[officer.contract].append((line, officer))
        for node in self._waiting:  # which grows. What is behind a contract is drawn once
            for line, officer in officers.pop(node.address, ()):
                if self.graph.has_room():
                    behind = self._actor(officer.account, officer.account_kind, node.column + 1)
                    self.graph.join(Edge(node, behind, [(self._post(officer.post), line)]))
        self.graph.lay_out()

    def _add_powers(self) -> None:
        t, graph, address = self._t, self.graph, self._token.address
        powers = {
            "mint": t("minting"),
            "pause": t("pausing"),
            "block_list": t("blocking holders"),
            "upgrade": t("upgrading"),
        }
        standings: dict[str, tuple[str, str]] = {
            Standing.ANYONE: ("failed", t("Anyone")),
            Standing.UNGUARDED: ("failed", t("Perhaps anyone")),
            Standing.RENOUNCED: ("absent", t("Nobody found but a burn address")),
            Standing.UNKNOWN: ("open", t("Someone unknown")),
            Standing.UNSEEN: ("absent", t("No such function was recognised")),
        }
        token = graph.node(address, 0, self._names.brief(address), address)
        token.look = "start"
        for line, held in self._token.of(PowerHolder):
            if graph.has_room():
                holder = self._actor(held.holder, held.holder_kind, 1)
                graph.join(Edge(token, holder, [(powers[held.power], line)]))
        for line, power in self._token.of(PowerStanding):
            if line.value in standings and graph.has_room():
                look, name = standings[line.value]
                (node := graph.node(line.value, 1, name)).look = look
                graph.join(Edge(token, node, [(powers[power.power], line)]))

    def _actor(self, address: str, kind: ActorKind, column: int) -> Node:
        t, node = self._t, self.graph.node(address, column, self._names.brief(address), address)
        if node.notes:
            return node
        kinds = {
            ActorKind.ACCOUNT: t("ordinary account"),
            ActorKind.BURN: t("burn address"),
            ActorKind.SAFE: "Safe",
            ActorKind.TIMELOCK: t("timelock"),
            ActorKind.CONTRACT: t("contract"),
            ActorKind.UNREAD: t("not followed"),
        }
        node.notes.append(plain(kinds[kind]))
        for line, delay in self._token.of(TimelockDelay):
            if delay.address == address:
                node.notes.append([(line.shown, line)])
        for line, safe in self._token.of(SafeThreshold):
            if safe.address == address:
                node.notes.append([(t("signatures needed: {count}", count=line.value), line)])
        self._waiting.append(node)
        return node

    def _post(self, post: Post) -> str:
        t = self._t
        return {
            Post.OWNER: t("owner"),
            Post.ADMIN: t("upgraded by"),
            Post.PROPOSER: t("proposer"),
            Post.ROLE_ADMIN: t("names proposers"),
            Post.SIGNER: t("signer"),
            Post.MODULE: t("module"),
        }[post]

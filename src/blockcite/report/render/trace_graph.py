"""A trace as a graph: each transfer is an edge, and each trail's end is noted on its node."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from blockcite.evm.flags import Flag
from blockcite.evm.values import BURN_ADDRESSES
from blockcite.ledger.trails.trail import Stop
from blockcite.measures.ledgers import TraceEdge, TrailEnd
from blockcite.report.conclusion import text_in
from blockcite.report.render import ledger
from blockcite.report.render.graph import MOST_EDGES, Edge, Graph, Node
from blockcite.report.render.ledger_tables import LedgerTables, amount_of
from blockcite.report.render.words import Words, flag_words
from blockcite.report.schema import Evidence, Report

Leg = tuple[Evidence, TraceEdge]


def trace_graph(report: Report, tables: LedgerTables) -> Graph | None:
    legs = sorted(ledger.edges(report), key=lambda leg: leg[1].hop)
    if not legs:
        return None
    drawing = _Drawing(tables)
    drawing.graph.left_out = len(legs[MOST_EDGES:])
    for _, own in groupby(legs[:MOST_EDGES], key=lambda leg: (leg[1].hop, leg[1].tx_hash)):
        drawing.add_transaction(list(own))
    for line in report.evidence:
        if isinstance(end := line.meaning(), TrailEnd):
            drawing.add_end(line, end)
    drawing.graph.lay_out()
    return drawing.graph


def first_reached(report: Report, address: str) -> int | None:
    """The block in which some of the money that is followed first stayed at that address."""
    arrivals = (edge for _, edge in ledger.edges(report) if edge.recipient == address)
    return min((edge.block for edge in arrivals if _stays(edge)), default=None)


def _stays(edge: TraceEdge) -> bool:
    """What passes through in one transaction has been followed already."""
    return edge.is_last and edge.recipient not in (None, *BURN_ADDRESSES)


class _Drawing:
    def __init__(self, tables: LedgerTables) -> None:
        self.graph, self._tables = Graph(label_width=116, label_height=52), tables
        self._arrivals = defaultdict[str | None, list[tuple[TraceEdge, Node]]](list)

    def add_transaction(self, legs: list[Leg]) -> None:
        passed: dict[str | None, Node] = {}
        for line, edge in _in_the_moneys_order(legs):
            source = (not edge.is_first and passed.get(edge.sender)) or self._holder(edge)
            target = self._node(edge.recipient, source.column + 1)
            passed.setdefault(edge.recipient, target)  # a router's every leg leaves one node
            target.can_be_followed |= _stays(edge)
            self._arrivals[edge.recipient].append((edge, target))
            self.graph.join(self._labelled(source, target, line, edge))

    def add_end(self, line: Evidence, end: TrailEnd) -> None:
        for _, node in self._arrivals[end.address][-1:]:
            node.notes.append([(_stop_words(self._tables.t)[end.reason], line)])
            node.look = "open"

    def _holder(self, edge: TraceEdge) -> Node:
        """Where its sender last got that asset, or else any money, or else the start."""
        earlier = [pair for pair in self._arrivals[edge.sender] if pair[0].block <= edge.block]
        if edge.hop == 1 and edge.is_first:  # it begins a trail, whatever has come back
            earlier = []
        if earlier and edge.sender:
            return max(reversed(earlier), key=lambda pair: pair[0].asset == edge.asset)[1]
        start = self._node(edge.sender, 0)
        start.look = "start" if edge.sender else ""
        return start

    def _labelled(self, source: Node, target: Node, line: Evidence, edge: TraceEdge) -> Edge:
        tables, t = self._tables, self._tables.t
        label = f"{text_in(amount_of(line))} {text_in(tables.asset(edge.asset, line))}"
        warnings = flag_words(t) | {Flag.MIXED: t("mixed funds")}
        warned = ", ".join(warnings[flag] for flag in edge.flags if flag in warnings)
        note = warned or text_in(tables.when(edge))
        return Edge(source, target, [(label, line)], note, is_warned=bool(warned))

    def _node(self, address: str | None, column: int) -> Node:
        names, t = self._tables.prose.names, self._tables.t
        name = names.brief(address) if address else t("unknown")
        return self.graph.node(address, column, name, address)


def _in_the_moneys_order(legs: Sequence[Leg]) -> Iterator[Leg]:
    """A pool may log its payment before what it was paid."""
    waiting, paid = list(legs), set[str | None]()
    while waiting:
        ready = (leg for leg in waiting if leg[1].is_first or leg[1].sender in paid)
        waiting.remove(leg := next(ready, waiting[0]))
        paid.add(leg[1].recipient)
        yield leg


def _stop_words(t: Words) -> dict[Stop, str]:
    return {
        Stop.HELD: t("still held"),
        Stop.MAYBE_HELD: t("may be held"),
        Stop.LABELLED: t("labelled by you"),
        Stop.BUSY: t("too busy"),
        Stop.POOL: t("pooled with others"),
        Stop.EXCHANGED: t("exchanged"),
        Stop.RETURNED: t("came back"),
        Stop.FORGED: t("forged log"),
        Stop.BURNED: t("destroyed"),
        Stop.DUST: t("dust"),
        Stop.HOPS: t("last hop"),
        Stop.BUDGET: t("budget spent"),
        Stop.UNSEEN: t("passed on unseen"),
        Stop.UNREAD: t("not all read"),
    }

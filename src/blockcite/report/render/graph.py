"""A graph that reads from left to right. Each edge has a label, and leads to the next column.

An address that is reached again further right is drawn again there, so no edge ever runs back.
"""

from dataclasses import dataclass, field
from functools import cached_property

from blockcite.report.conclusion import Runs

MOST_EDGES = 150
_SIDE_GAP, _ROW_GAP = 14, 10
_LONG_NAME = 36
"""Characters, as of an address that has a look-alike, and so is given whole."""


@dataclass(eq=False)
class Node:
    name: str
    column: int
    address: str | None = None
    notes: list[Runs] = field(default_factory=list)
    look: str = ""
    """A class of the style sheet."""
    can_be_followed: bool = False
    edges: list["Edge"] = field(default_factory=list)
    y: int = -1


@dataclass(eq=False)
class Edge:
    source: Node
    target: Node
    label: Runs
    note: str = ""
    is_warned: bool = False
    y: int = 0
    """The middle of its label."""


@dataclass
class Graph:
    """Its sizes are in pixels."""

    label_width: int
    label_height: int = 40
    node_height: int = 76
    nodes: dict[tuple[object, int], Node] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    left_out: int = 0
    height: int = 0

    def node(self, key: object, column: int, name: str, address: str | None = None) -> Node:
        return self.nodes.setdefault((key, column), Node(name, column, address))

    def has_room(self) -> bool:
        """For one more edge. One that finds none is counted as left out."""
        self.left_out += (is_full := len(self.edges) >= MOST_EDGES)
        return not is_full

    def join(self, edge: Edge) -> None:
        edge.source.edges.append(edge)
        self.edges.append(edge)

    def lay_out(self) -> None:
        """As an outline: whatever follows from a node begins beside it."""
        for node in sorted(self.nodes.values(), key=lambda node: node.column):
            if node.y < 0:
                self.height = self._place(node, self.height)

    def _place(self, node: Node, top: int) -> int:
        """Returns the first free height below it and all that follows from it."""
        node.y, free, half = top, top, self.node_height // 2
        for target in dict.fromkeys(edge.target for edge in node.edges):
            parallel = [edge for edge in node.edges if edge.target is target]
            for row, edge in enumerate(parallel):
                edge.y = free + half + row * (self.label_height + _ROW_GAP // 2)
            below_labels = parallel[-1].y + half + _ROW_GAP
            free = max(below_labels, self._place(target, free) if target.y < 0 else 0)
        return max(free, top + self.node_height + _ROW_GAP)

    @cached_property
    def node_width(self) -> int:
        return 172 if any(len(node.name) > _LONG_NAME for node in self.nodes.values()) else 124

    @property
    def width(self) -> int:
        return max(map(self.x_of, self.nodes.values())) + self.node_width

    def x_of(self, node: Node) -> int:
        return node.column * (self.node_width + self.label_width + 2 * _SIDE_GAP)

    def label_x(self, edge: Edge) -> int:
        return self.x_of(edge.source) + self.node_width + _SIDE_GAP

    def path(self, edge: Edge) -> str:
        """In SVG: from its source, through its label, to its target."""
        start, end = (node.y + self.node_height // 2 for node in (edge.source, edge.target))
        left = self.label_x(edge)
        right = left + self.label_width
        return (
            f"M{left - _SIDE_GAP} {start}H{left - _SIDE_GAP // 2}V{edge.y}"
            f"H{right + _SIDE_GAP // 4}V{end}H{right + _SIDE_GAP}"
        )

"""A graph that reads from left to right. Each edge has a label, and leads to the next column.

An address that is reached again further right is drawn again there, so no edge ever runs back.
"""

from dataclasses import dataclass, field

from blockcite.report.conclusion import Runs

MOST_EDGES = 150
NODE_WIDTH, NODE_HEIGHT = 168, 76
LABEL_WIDTH, LABEL_HEIGHT = 120, 42
_SIDE_GAP, _ROW_GAP = 16, 10
_COLUMN = NODE_WIDTH + LABEL_WIDTH + 2 * _SIDE_GAP


@dataclass(eq=False)
class Node:
    name: str
    column: int
    address: str | None = None
    notes: list[Runs] = field(default_factory=list)
    look: str = ""
    """A class of the style sheet."""
    edges: list["Edge"] = field(default_factory=list)
    y: int = -1

    @property
    def x(self) -> int:
        return self.column * _COLUMN


@dataclass(eq=False)
class Edge:
    source: Node
    target: Node
    label: Runs
    note: str = ""
    is_warned: bool = False
    y: int = 0
    """The middle of its label."""

    @property
    def x(self) -> int:
        return self.source.x + NODE_WIDTH + _SIDE_GAP

    @property
    def path(self) -> str:
        """In SVG: from its source, through its label, to its target."""
        start, end = (node.y + NODE_HEIGHT // 2 for node in (self.source, self.target))
        left, right, bend = self.x, self.x + LABEL_WIDTH, _SIDE_GAP // 2
        return (
            f"M{left - _SIDE_GAP} {start}H{left - bend}V{self.y}"
            f"H{right + bend // 2}V{end}H{right + _SIDE_GAP}"
        )


@dataclass
class Graph:
    nodes: dict[tuple[object, int], Node] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    left_out: int = 0
    width: int = 0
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
                self.height = _place(node, self.height)
        self.width = max((node.x + NODE_WIDTH for node in self.nodes.values()), default=0)


def _place(node: Node, top: int) -> int:
    """Returns the first free height below it and all that follows from it."""
    node.y, free = top, top
    for target in dict.fromkeys(edge.target for edge in node.edges):
        parallel = [edge for edge in node.edges if edge.target is target]
        for row, edge in enumerate(parallel):
            edge.y = free + NODE_HEIGHT // 2 + row * (LABEL_HEIGHT + _ROW_GAP // 2)
        below_labels = parallel[-1].y + NODE_HEIGHT // 2 + _ROW_GAP
        free = max(below_labels, _place(target, free) if target.y < 0 else 0)
    return max(free, top + NODE_HEIGHT + _ROW_GAP)

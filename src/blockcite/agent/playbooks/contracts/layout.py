"""Decoded values in a sentence, laid out as their types are, under the names that were asked."""

from collections.abc import Iterable, Sequence
from itertools import repeat

from blockcite.agent.playbooks.plan import Point
from blockcite.evm.abi.signatures import Parameter
from blockcite.language import Say
from blockcite.measures.contracts import DecodedValue
from blockcite.runtime import Fact

Path = tuple[int, ...]


class Layout:
    def __init__(self, say: Say, point: Point, facts: Iterable[Fact]) -> None:
        """`facts` are those of one reply, or of one log."""
        self.say, self._point = say, point
        self._facts = {
            fact.measure.position.path: fact
            for fact in facts
            if isinstance(fact.measure, DecodedValue)
        }
        self._begun = {path[:n] for path in self._facts for n in range(len(path) + 1)}

    def of(self, parameters: Sequence[Parameter]) -> str:
        """Such as `owner = {f1}, limits = ({f2}, {f3})`."""
        return self._items(parameters, len(parameters), ())

    def _items(self, parameters: Iterable[Parameter], count: int, path: Path) -> str:
        items = []
        for index, parameter in zip(range(count), parameters, strict=False):
            if (*path, index) not in self._begun:
                items.append(self.say("more that is not listed"))
                break
            item = self._item(parameter, (*path, index))
            items.append(f"{parameter.name} = {item}" if parameter.name else item)
        return ", ".join(items)

    def _item(self, parameter: Parameter, path: Path) -> str:
        if (fact := self._facts.get(path)) is None:
            if not parameter.arrays:
                return f"({self._items(parameter.components, len(parameter.components), path)})"
            length = int(parameter.arrays[-1][1:-1])
            return f"[{self._items(repeat(parameter.item), length, path)}]"
        if not (isinstance(fact.measure, DecodedValue) and fact.measure.position.is_length):
            return self._point(fact)
        items = self._items(repeat(parameter.item), int(fact.value), path)
        return self.say("[{items}] (length {length})", items=items, length=self._point(fact))


def on_names(say: Say, parameters: Sequence[Parameter]) -> list[str]:
    """A report with other names would verify as well, so it says that they are not the chain's."""
    if any(each.name or on_names(say, each.components) for each in parameters):
        return [say("The names of the values are as asked; the chain does not confirm them.")]
    return []

"""A caller's facts, which outlive its pins."""

from dataclasses import dataclass, field, replace

from blockcite.evm.provenance import on_chain
from blockcite.evm.reader import Pin
from blockcite.evm.task import ChainTask
from blockcite.runtime import Result
from blockcite.runtime.fact_book import FactBook
from blockcite.serve.mcp.shelf import Shelf

MAX_FACTS = 20_000
MAX_TASKS = 8


def slim(result: Result) -> Result:
    """Without its data and facts, which a report's list of calls does not need."""
    is_slim = result.data is None and not result.facts
    return result if is_slim else replace(result, data=None, facts=())


@dataclass
class Trace:
    """What a report needs to know of a fact once its task is gone."""

    result: Result
    task_id: str
    pins: dict[str, Pin] = field(default_factory=dict)
    """By block hash. A reading of an earlier block can be made under several."""


class Memory(FactBook):
    """Keeps the newest facts. The id of a forgotten one is not issued again."""

    def __init__(self, is_local: bool) -> None:
        super().__init__()
        self.is_local = is_local
        """Whether the caller is on this machine, and so has a use for a file's path."""
        self.shelf = Shelf()
        self.traces: dict[str, Trace] = {}
        self.tried: dict[str, list[Result]] = {}
        """For the newest tasks, by id, the calls that no report has listed yet."""

    def note(self, task: ChainTask, result: Result) -> None:
        place = on_chain(result.origin).place
        pin = task.pins.get(place.chain_id) if place else None
        call = slim(result)
        # Without the pin's cache of reads, which must go when its task does.
        under = {pin.block.hash: pin.bare()} if pin else {}
        for fact in result.facts:
            trace = self.traces.setdefault(fact.id, Trace(call, task.id))
            trace.task_id = task.id
            trace.pins.update(under)
        self.tried[task.id] = task.results
        if len(self.tried) > MAX_TASKS:
            del self.tried[next(iter(self.tried))]
        if len(self) > MAX_FACTS:
            self._keep_newest(MAX_FACTS * 3 // 4)

    def orphan(self, pin: Pin) -> None:
        for trace in self.traces.values():
            trace.pins.pop(pin.block.hash, None)

    def _keep_newest(self, count: int) -> None:
        newest = list(self.values())[-count:]
        self._by_id.clear()
        self._alike.clear()
        for fact in newest:
            if all(source in self for source in fact.inputs):
                self.adopt(fact)
        self.traces = {key: trace for key, trace in self.traces.items() if key in self}

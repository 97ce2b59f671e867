"""What a value that is worked out from facts takes over from them."""

from collections.abc import Sequence

from blockcite.evm.provenance import ChainProvenance, on_chain
from blockcite.measures.derived import Caveats
from blockcite.runtime import Fact, Task

CALCULATION = "calculation"
"""The source, in provenance, of whatever was worked out and not read."""


def readings_beneath(task: Task, inputs: Sequence[str]) -> list[Fact]:
    """The facts that were read, and not themselves calculated."""
    seen = dict.fromkeys(inputs)
    for fact_id in (waiting := list(seen)):
        new = [each for each in task.facts[fact_id].inputs if each not in seen]
        seen |= dict.fromkeys(new)
        waiting += new
    facts = [task.facts[fact_id] for fact_id in seen]
    return [fact for fact in facts if fact.origin and fact.origin.read.source != CALCULATION]


def caveats_of(task: Task, inputs: Sequence[str], assumptions: Sequence[str]) -> Caveats:
    readings = readings_beneath(task, inputs)
    places = filter(None, (on_chain(reading.origin).place for reading in readings))
    return Caveats(
        is_reading=bool(readings),
        assumptions=tuple(assumptions),
        partial=any(task.facts[each].partial for each in inputs),
        blocks=tuple(sorted({place.block_number for place in places})),
    )


def derived_provenance(task: Task, inputs: Sequence[str]) -> ChainProvenance:
    """It has a place only if all of the readings beneath it have the same one."""
    places = {on_chain(reading.origin).place for reading in readings_beneath(task, inputs)}
    return ChainProvenance(source=CALCULATION, place=places.pop() if len(places) == 1 else None)

"""A task on chains: which it may read, and the one block that it reads on each."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from blockcite.evm.chains import Chain
from blockcite.evm.contents import CitedLeads
from blockcite.evm.hints import Hints
from blockcite.evm.named import NamedAddresses
from blockcite.evm.provenance import ChainProvenance
from blockcite.evm.reader import Pin, Reader
from blockcite.evm.source import Source
from blockcite.evm.trail import Trail
from blockcite.evm.values import Address, Block, Coverage
from blockcite.evm.waiting import time_limit
from blockcite.language import Phrase, joined
from blockcite.runtime import Fact, Output, Status, Task, ToolError
from blockcite.runtime.errors import ToolDefect
from blockcite.runtime.provenance import Basis
from blockcite.runtime.result import Earlier

T = TypeVar("T")

ADDRESS_NOT_NAMED = "address_not_named"
_SEVERAL_BLOCKS = (
    "it read state at several blocks, and a line of evidence names one. Put each fact's block in "
    "its measure and wording, and give Output the newest reader's provenance()"
)


@dataclass
class _RunningCall:
    reach: Coverage | None = None
    """A call that is made again scans what it scanned then, so that its totals can be compared."""
    readers: list[Reader] = field(default_factory=list)
    trail: Trail = field(default_factory=Trail)

    async def watch(self, call: Callable[[], Awaitable[T]]) -> T:
        token = _running.set(self)
        try:
            with self.trail:
                return await call()
        finally:
            _running.reset(token)

    def provenance(self, given: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        if not self.readers or isinstance(given, ChainProvenance):
            return given
        if len(self.trail.state_blocks) > 1:
            raise ToolDefect(_SEVERAL_BLOCKS)
        return _main_reader(self.readers, self.trail).provenance(details=given or {})

    def grounded(self, output: Output[T], provenance: Mapping[str, Any] | None) -> Output[T]:
        facts = [f if _is_plain(f, self) else self.trail.ground(f) for f in output.facts]
        return output.grounded(facts, provenance)


_running: ContextVar[_RunningCall] = ContextVar("running_call")


@dataclass(kw_only=True)
class ChainTask(Task):
    chains: Mapping[int, Chain]
    """The operator's allow-list."""
    connect: Callable[[Chain], Source]
    pin_at: Mapping[int, int] = field(default_factory=dict)
    """The block to pin on a chain, where the person chose one."""
    speaks_for_person: bool = False
    """Whether the caller's choice of an earlier block counts as the person's."""
    token_lists: tuple[Path, ...] = ()
    """The operator's files in the Token Lists format."""
    hints: Hints = field(default_factory=Hints)
    home: Path | None = None
    """The state folder, in which a long search for movements keeps what it has found."""
    pins: dict[int, Pin] = field(default_factory=dict)

    labels: Mapping[Address, str] = field(default_factory=dict)
    """The person's own names for addresses."""
    named: NamedAddresses | None = None
    """Set while our own agent plans. It may then read no other address."""
    times: dict[tuple[int, int], int] = field(default_factory=dict)
    """The timestamps of earlier blocks, by chain and number."""
    sweeps: bool = True
    """Whether holdings are sought among well-known tokens, as they were not for early reports."""
    cited_leads: Mapping[tuple[int, Address], CitedLeads] = field(default_factory=dict)
    """By chain and address, while a report is checked."""
    dates_early: bool = False
    """Set when a report is sure to date the blocks of each scan, which then fetches them ahead."""
    reads_holdings: bool = False
    """Set when holdings are sure to be read, so that a scan for transfers can serve them too."""

    blocks_given: set[tuple[int, int]] = field(default_factory=set, init=False)
    """The (chain, block) pairs that tool results have named."""
    _pinning: dict[int, "asyncio.Task[None]"] = field(default_factory=dict, init=False)

    def afresh(self, standing: str) -> Self:
        """For one part of a long job: the same pins, and no read, fact or result so far."""
        return replace(
            self,
            pins={chain_id: pin.bare() for chain_id, pin in self.pins.items()},
            on_progress=lambda message: self.on_progress(joined("; ", [standing, message])),
        )

    async def pin(self, chain_id: int) -> Pin:
        if chain_id not in self.pins:
            if chain_id not in self._pinning or self._pinning[chain_id].done():
                self._pinning[chain_id] = asyncio.create_task(self._pin(self.allowed(chain_id)))
            await asyncio.shield(self._pinning[chain_id])
        return self.pins[chain_id]

    async def _pin(self, chain: Chain) -> None:
        source = self.connect(chain)
        source.on_wait = self.on_progress
        block = await source.block(self.pin_at.get(chain.id))
        self.pins.setdefault(chain.id, Pin(chain, source, self.chosen(chain, block)))

    def chosen(self, chain: Chain, newest: Block) -> Block:
        """The block to pin. A task that several processes share must agree on it."""
        return newest

    async def reader(self, chain_id: int, block: str | int = "latest") -> Reader:
        """The way to a chain. It refuses a block that `check_block` refuses, whoever asks."""
        pin, call = await self.pin(chain_id), _running.get(None) or _RunningCall()
        reader = Reader(pin, pin.block, call.reach)
        if block != "latest":
            self.check_block(pin, int(block))
            reader = Reader(pin, await reader.ancestor(int(block)), call.reach)
        call.readers.append(reader)
        return reader

    def allowed(self, chain_id: int) -> Chain:
        if chain_id not in self.chains:
            choices = ", ".join(f"{chain.id} ({chain.name})" for chain in self.chains.values())
            raise ToolError(
                Status.DENIED,
                "chain_not_allowed",
                Phrase("chain {chain_id} is not on the allow-list", chain_id=chain_id),
                Phrase(
                    "Use one of: {choices}. Only the operator can add a chain, with --chain.",
                    choices=choices,
                ),
            )
        return self.chains[chain_id]

    def check_block(self, pin: Pin, number: int, parameter: str = "block") -> None:
        """The pin's rule: no later block, and an earlier one only if someone has named it."""
        pin.check_reaches(number, parameter)
        if number < pin.block.number and not self._was_named(pin.chain.id, number):
            message = Phrase(
                "{parameter}: neither the person nor a tool result named block {number}",
                parameter=parameter,
                number=number,
            )
            raise ToolError(Status.DENIED, "block_not_named", message, 'Pass "latest".')

    def _was_named(self, chain_id: int, number: int) -> bool:
        named = re.findall(r"(?<![0-9A-Za-z])\d+(?:[,_]\d{3})*(?![0-9A-Za-z])", self.question)
        return (
            self.speaks_for_person
            or (chain_id, number) in self.blocks_given
            or str(number) in {re.sub("[,_]", "", digits) for digits in named}
        )

    def check_address(self, address: Address, parameter: str) -> None:
        if self.named is None or self.named.has(address, self.results):
            return
        message = Phrase(
            "{parameter}: neither the person nor a tool result named that address",
            parameter=parameter,
        )
        meant = self.named.nearest(address)
        advice = (
            Phrase("Did you mean {meant}? Copy it exactly.", meant=meant)
            if meant
            else "Use one that was named."
        )
        raise ToolError(Status.DENIED, ADDRESS_NOT_NAMED, message, advice)

    @property
    def labels_asked(self) -> dict[Address, str]:
        """The labels that the question uses."""
        question = self.question.lower()
        return {
            address: label
            for address, label in self.labels.items()
            if label.lower() in question
            and re.search(rf"(?<!\w){re.escape(label.lower())}(?!\w)", question, re.A)
        }

    def time_limit(self, seconds: float) -> AbstractAsyncContextManager[object]:
        return time_limit(seconds, lambda: sum(pin.source.waited() for pin in self.pins.values()))

    async def run(
        self, call: Callable[[], Awaitable[Output[Any]]], earlier: Earlier | None
    ) -> Output[Any]:
        """Run a call, and hold its provenance and the basis of its facts to what it read."""
        before = earlier.provenance if earlier else None
        running = _RunningCall(before.covered if isinstance(before, ChainProvenance) else None)
        output = await running.watch(call)
        return running.grounded(output, running.provenance(output.provenance))

    async def run_together(
        self, calls: Callable[[], Awaitable[Sequence[Output[Any] | None]]]
    ) -> Sequence[Output[Any] | None]:
        running = _RunningCall()
        outputs = await running.watch(calls)
        provenance = running.provenance(None)
        return [output and running.grounded(output, provenance) for output in outputs]


def _main_reader(readers: list[Reader], trail: Trail) -> Reader:
    """The one that read state, or else the newest."""
    if len(readers) == 1:
        return readers[0]
    return max(
        readers,
        key=lambda r: (r.block.number in trail.state_blocks, r.block.timestamp, r.block.number),
    )


def _is_plain(fact: Fact, call: _RunningCall) -> bool:
    """Whether it is free text that claims no basis, from a call that opened no chain."""
    return not (call.readers or isinstance(fact.basis, Basis))

"""A task on chains: which it may read, and the one block that it reads on each."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from blockcite.evm.chains import Chain
from blockcite.evm.reader import Pin, Reader
from blockcite.evm.source import Source
from blockcite.evm.values import Coverage
from blockcite.runtime import Fact, Status, Task, ToolError


@dataclass(kw_only=True)
class ChainTask(Task):
    chains: Mapping[int, Chain]
    """The operator's allow-list."""
    connect: Callable[[Chain], Source]
    pin_at: Mapping[int, int] = field(default_factory=dict)
    """The block to pin on a chain, where the person chose one."""
    speaks_for_person: bool = False
    """Whether the caller's choice of an earlier block counts as the person's."""
    coverage: Coverage | None = None
    """Makes a scan stop where an earlier one did, so that its totals can be compared."""
    token_lists: tuple[Path, ...] = ()
    """The operator's files in the Token Lists format."""
    extent: Any = None
    """Likewise for stored data: what it covered when an earlier call was made."""
    claimed: Sequence[Fact] = ()
    """What a report says that such data gave, for a check that has no way to read it."""
    pins: dict[int, Pin] = field(default_factory=dict)

    blocks_given: set[tuple[int, int]] = field(default_factory=set, init=False)
    """The (chain, block) pairs that tool results have named."""
    _pinning: dict[int, "asyncio.Task[None]"] = field(default_factory=dict, init=False)

    async def pin(self, chain_id: int) -> Pin:
        if chain_id not in self.pins:
            if chain_id not in self._pinning or self._pinning[chain_id].done():
                self._pinning[chain_id] = asyncio.create_task(self._pin(self.allowed(chain_id)))
            await asyncio.shield(self._pinning[chain_id])
        return self.pins[chain_id]

    async def _pin(self, chain: Chain) -> None:
        source = self.connect(chain)
        block = await source.block(self.pin_at.get(chain.id))
        self.pins.setdefault(chain.id, Pin(chain, source, block))

    async def reader(self, chain_id: int, block: str = "latest") -> Reader:
        pin = await self.pin(chain_id)
        reader = Reader(pin, pin.block)
        if block == "latest" or int(block) == pin.block.number:
            return reader
        # While the pin is canonical, a canonical earlier block is its ancestor.
        earlier = await reader.header(int(block))
        await reader.once(("ancestor", earlier), lambda: pin.source.confirm(pin.block))
        return Reader(pin, earlier)

    def allowed(self, chain_id: int) -> Chain:
        if chain_id not in self.chains:
            choices = ", ".join(f"{chain.id} ({chain.name})" for chain in self.chains.values())
            raise ToolError(
                Status.DENIED,
                "chain_not_allowed",
                f"chain {chain_id} is not on the allow-list",
                f"Use one of: {choices}. Only the operator can add a chain, with --chain.",
            )
        return self.chains[chain_id]

    def may_read(self, chain_id: int, number: int) -> bool:
        named = re.findall(r"(?<![0-9A-Za-z])\d+(?:[,_]\d{3})*(?![0-9A-Za-z])", self.question)
        return (
            self.speaks_for_person
            or (chain_id, number) in self.blocks_given
            or str(number) in {re.sub("[,_]", "", digits) for digits in named}
        )


async def check_chain_and_blocks(task: ChainTask, arguments: Mapping[str, Any]) -> None:
    """The gate's scope rule for chain tools."""
    chain = task.allowed(arguments["chain_id"])
    for name in ("block", "from_block", "to_block"):
        if arguments.get(name, "latest") == "latest":
            continue
        number, pinned = int(arguments[name]), (await task.pin(chain.id)).block.number
        if number > pinned:
            message = f"{name}: {number} is after this task's pinned block, {pinned}"
            raise ToolError(Status.DENIED, "block_after_pin", message, 'Pass "latest".')
        if number < pinned and name != "from_block" and not task.may_read(chain.id, number):
            message = f"{name}: neither the person nor a tool result named block {number}"
            raise ToolError(Status.DENIED, "block_not_named", message, 'Pass "latest".')

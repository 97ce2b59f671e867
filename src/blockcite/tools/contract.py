"""What every chain tool promises: it only reads, on an allowed chain, at or before the pin."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.runtime import Rate, Tool, tool
from blockcite.runtime.toolset import Toolset
from blockcite.tools.advice import advise
from blockcite.tools.parameters import BLOCKS, Part

READ_RATE = Rate(calls=6000, seconds=60)
SCAN_RATE = Rate(calls=600, seconds=60)


def chain_tool(
    toolset: Toolset,
    *,
    rate: Rate = READ_RATE,
    untrusted: Sequence[str] = (),
    suits: Callable[[str], object] | None = None,
) -> Callable[[Callable[..., Any]], Tool]:
    """Declare a function that takes a `ChainTask` and a `ChainId` as a tool that reads a chain.

    `untrusted` is as for `tool`. `suits` says of a question whether it could need the tool.
    """
    fields = (*untrusted, "error.detail")  # a contract can word the revert reason in any error

    def declare(function: Callable[..., Any]) -> Tool:
        made = tool(effect="read", group=toolset, rate=rate, timeout=180, untrusted=fields)(
            function
        )
        parts = made.marked(Part)
        takes_chain = made.task_type is ChainTask and parts.get("chain_id") is Part.CHAIN
        if not (takes_chain and made.is_async):
            raise TypeError(
                f"{made.name} must be async, and take `task: ChainTask, chain_id: ChainId`"
            )
        blocks = {name: part for name, part in parts.items() if part in BLOCKS}
        return replace(made, scope=partial(_check_scope, blocks), suits=suits, advise=advise)

    return declare


def matching(pattern: str) -> Callable[[str], object]:
    return lambda question: re.search(pattern, question, re.I)


async def _check_scope(
    blocks: Mapping[str, Part], task: ChainTask, arguments: Mapping[str, Any]
) -> None:
    """Refuses before the budget is spent, and by the parameter's name, what a reader would."""
    chain = task.allowed(arguments["chain_id"])
    for name, part in blocks.items():
        if arguments[name] != "latest":
            pin, number = await task.pin(chain.id), int(arguments[name])
            if part is Part.FIRST_BLOCK:
                pin.check_reaches(number, name)
            else:
                task.check_block(pin, number, name)
    for name, value in arguments.items() if task.named else ():
        for each in value if isinstance(value, list | tuple) else [value]:
            if isinstance(each, Address):
                task.check_address(each, name)

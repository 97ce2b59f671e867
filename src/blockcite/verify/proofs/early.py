"""Fetching proofs while a node still has them: reth gives them at its newest block only."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from blockcite.evm.reader import Pin
from blockcite.evm.source import ReadError
from blockcite.evm.task import ChainTask
from blockcite.verify.proofs.collect import Collectors

_LOOK_EVERY = 0.05
_NEW_PINS = 3


@asynccontextmanager
async def collecting(task: ChainTask, collectors: Collectors) -> AsyncIterator[None]:
    """Inside it, the proofs of state that `task` reads are fetched as it reads."""
    is_over = asyncio.Event()

    async def keep_up() -> None:
        while True:
            is_last = is_over.is_set()
            await asyncio.gather(*(collectors.of(pin).catch_up() for pin in task.pins.values()))
            if is_last:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(is_over.wait(), _LOOK_EVERY)

    beside = asyncio.create_task(keep_up())
    try:
        yield
        is_over.set()
        await beside
    finally:
        beside.cancel()
        await asyncio.gather(beside, return_exceptions=True)


async def newer_pin(old: Pin, collectors: Collectors) -> Pin | None:
    """A pin at which all that was read at `old` is read again and proven, if one can be had.

    By now it is known which proofs are needed, so they are asked for right after the block.
    """
    latest = collectors.of(old)
    with suppress(ReadError):
        for _ in range(_NEW_PINS):
            block = await old.source.block(None)
            if block.number <= old.block.number:
                return None
            pin = Pin(old.chain, old.source, block, logs=dict(old.logs), earlier=old)
            before, latest = latest, collectors.of(pin)
            await latest.repeat(before)
            if not latest.is_too_late:
                await old.source.confirm(old.block)  # its scans are built on
                return pin
    return None

from dataclasses import dataclass
from typing import Annotated

from blockcite.evm.clock import block_at
from blockcite.evm.dates import parse_when, resolve
from blockcite.evm.source import ChainCode
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Block, iso_time
from blockcite.language import Phrase
from blockcite.measures.blocks import BlockAtTime, BlockTime
from blockcite.runtime import Fact, Output, Status, ToolError
from blockcite.runtime.provenance import Basis, Included
from blockcite.tools.contract import chain_tool, matching
from blockcite.tools.history import HISTORY, PERIOD
from blockcite.tools.parameters import (
    ChainId,
    Part,
    text_parameter,
)


def _when(text: str) -> str:
    parse_when(text)
    return " ".join(text.split())


When = Annotated[str, *text_parameter(_when, 'ISO date or time, or "30 days ago"'), Part.MOMENT]


@dataclass(frozen=True)
class Header:
    number: int
    hash: str
    time: str


@dataclass(frozen=True)
class FoundBlock:
    block: int
    time: str
    """The time asked for, in UTC."""
    before_chain: bool
    headers: list[Header]
    """The block and the next, which lie on either side of the time. The pin has no next."""


@chain_tool(HISTORY, suits=matching(f"{PERIOD}|last |date"))
async def find_block(task: ChainTask, chain_id: ChainId, when: When) -> Output[FoundBlock]:
    """Finds the number of the last block at or before a time on one chain, from headers only. UTC
    unless an offset is given; a date means its start; "ago" counts back from the pin. Before the
    chain began gives block 0; after the pin is denied; a failed read is unavailable. A few rounds
    of reads. Use for "What did 0x… hold on 1 March 2026?", then pass the block on; a range since
    then starts at the next block. For now, pass "latest" instead.
    """
    reader = await task.reader(chain_id)
    pinned = reader.block
    moment = resolve(parse_when(when), pinned.timestamp)
    timestamp, time = int(moment.timestamp()), moment.isoformat().replace("+00:00", "Z")
    if timestamp > pinned.timestamp:
        raise ToolError(
            Status.DENIED,
            ChainCode.BLOCK_AFTER_PIN,
            Phrase(
                "{time} is after this task's pinned block, made at {pinned}",
                time=time,
                pinned=iso_time(pinned.timestamp),
            ),
            'Give an earlier time, or use "latest" as the block.',
        )
    found = await block_at(reader, timestamp)
    number = found.number if found else 0
    blocks = [await reader.header(n) for n in (number, number + 1) if n <= pinned.number]
    await reader.ancestor(number)  # which checks that the headers are the pin's own
    task.blocks_given.add((chain_id, number))

    # Mainnet's genesis is dated zero, which is no time at which the chain ran.
    before_chain = found is None or found.timestamp == 0
    between = Included(blocks=tuple(block.number for block in blocks))
    facts = [Fact.of(BlockAtTime(time, before_chain), number, Basis.INCLUDED, included=between)]
    facts += [_time_fact(block) for block in blocks if block.timestamp]
    headers = [Header(block.number, block.hash, iso_time(block.timestamp)) for block in blocks]
    return Output(FoundBlock(number, time, before_chain, headers), facts)


def _time_fact(block: Block) -> Fact:
    time, header = iso_time(block.timestamp), Included(blocks=(block.number,))
    return Fact.of(BlockTime(block.number), time, Basis.INCLUDED, included=header)

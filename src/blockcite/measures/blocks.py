"""Blocks and their times."""

from dataclasses import dataclass

from blockcite.language import Say
from blockcite.measures.base import ChainMeasure
from blockcite.measures.cast import Recheck, Take
from blockcite.runtime.facts import Kind


@dataclass(frozen=True)
class BlockAtTime(ChainMeasure):
    id = "block_at_time"
    name = "block"
    time: str
    before_chain: bool

    def wording(self, say: Say) -> str:
        if self.before_chain:
            return say("The chain began after {time}, so start at block {value}", time=self.time)
        return say("The last block at or before {time} is {value}", time=self.time)


@dataclass(frozen=True)
class BlockTime(ChainMeasure):
    id = "block_time"
    value_kind = Kind.TIME
    block: int

    @property
    def name(self) -> str:
        return f"time:{self.block}"

    def wording(self, say: Say) -> str:
        return say("Block {block} was made at {value}", block=self.block)

    def cast(self, block: int) -> Recheck:
        return Recheck([("block", self.block)], Take.SOURCE)

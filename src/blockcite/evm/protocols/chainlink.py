"""Chainlink feeds. Ages are measured against the block that is read, never against the clock."""

import asyncio
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.chains import Feed
from blockcite.evm.protocols.erc20 import MAX_DECIMALS
from blockcite.evm.reader import Reader
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.runtime import Status, ToolError
from blockcite.runtime.gaps import GapKind

GRACE_SECONDS = 3600
"""How long after an L2's sequencer is back its feeds may still be catching up."""


@dataclass(frozen=True)
class Round:
    answer: int
    started_at: int
    updated_at: int


class NoPrice(ToolError):
    @property
    def gap(self) -> GapKind:
        return GapKind.UNPRICED


def no_price(code: str, why: str, next: str = "Say that there is no price.") -> ToolError:
    message = Phrase("no price: {why}", why=why)
    return NoPrice(
        Status.NOT_FOUND, code, message, Phrase("{next} Do not estimate one.", next=next)
    )


async def read_price(reader: Reader, feed: Feed) -> tuple[Round, int]:
    """A round that can be relied on at the reader's block, and the decimals of its answer."""
    sequencer = reader.chain.sequencer_feed
    reply, scale, *uptime = await asyncio.gather(
        reader.call(feed.address, "latestRoundData()"),
        reader.call(feed.address, "decimals()"),
        *([reader.call(sequencer, "latestRoundData()")] if sequencer else []),
    )
    now = reader.block.timestamp
    if sequencer:
        _check_sequencer(sequencer, round_of(uptime[0]), now)
    latest, decimals = round_of(reply), abi.uint(scale)
    if latest is None or decimals is None or decimals > MAX_DECIMALS:
        why = Phrase(
            "{feed} does not answer as a feed in block {block}",
            feed=feed.address,
            block=reader.block.number,
        )
        raise no_price("bad_feed", why)
    if latest.answer <= 0:
        message = Phrase("the answer of feed {feed} is not positive", feed=feed.address)
        raise no_price("bad_feed", message)
    if not 0 < latest.updated_at <= now:
        message = Phrase("feed {feed} gives no valid time for its answer", feed=feed.address)
        raise no_price("bad_feed", message)
    # An update is sent when the heartbeat runs out, so even a healthy one lands a little late.
    if (age := now - latest.updated_at) > feed.heartbeat + feed.heartbeat // 10:
        why = Phrase(
            "feed {feed} is {age} s old, and its heartbeat is {heartbeat} s",
            feed=feed.address,
            age=age,
            heartbeat=feed.heartbeat,
        )
        raise no_price("stale_feed", why)
    return latest, decimals


def _check_sequencer(feed: Address, status: Round | None, now: int) -> None:
    if status is None or not status.started_at:
        message = Phrase("the sequencer feed {feed} gives no status", feed=feed)
        raise no_price("sequencer_unknown", message)
    if status.answer:
        raise no_price("sequencer_down", "the chain's sequencer is down")
    if now - status.started_at <= GRACE_SECONDS:
        why = Phrase(
            "the chain's sequencer came back within the last {seconds} s", seconds=GRACE_SECONDS
        )
        raise no_price("sequencer_grace", why)


def round_of(reply: abi.Reply) -> Round | None:
    answer = abi.signed(reply, 1)
    started_at, updated_at, last = (abi.uint(reply, index) for index in range(2, 5))
    if answer is None or started_at is None or updated_at is None or last is None:
        return None
    return Round(answer, started_at, updated_at)

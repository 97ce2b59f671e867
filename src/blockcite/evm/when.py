"""WHEN, as commands take it: a block, a date or a time, and the blocks that it stands for."""

import re
from datetime import MAXYEAR, UTC, datetime, timedelta, tzinfo

from blockcite.evm.clock import block_at, first_block_from
from blockcite.evm.dates import parse_when, resolve
from blockcite.evm.reader import Pin, Reader
from blockcite.evm.task import ChainTask
from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError


async def pin_period(
    task: ChainTask, chain_id: int, since: str | int, until: str | None, zone: tzinfo = UTC
) -> int:
    """Pins the period's last block, and returns its first, which an int for `since` is."""
    reader = await task.reader(chain_id)
    first = since if isinstance(since, int) else await block_since(reader, since, zone)
    last = reader.block.number if until is None else await block_until(reader, until, zone)
    if first > last:
        message = Phrase(
            "the period has no block: it would start at {first}, and end at {last}. End "
            "it later, or start it earlier",
            first=first,
            last=last,
        )
        raise UsageError(message)
    if last < reader.block.number:
        task.pins[chain_id] = Pin(reader.chain, reader.pin.source, await reader.ancestor(last))
    return first


async def block_since(reader: Reader, when: str, zone: tzinfo = UTC) -> int:
    """The first block of `--since`. A block is the opening state, and a date means its start."""
    if (number := block_in(when)) is not None:
        return number + 1
    start, _ = _seconds(reader, "--since", when, zone)
    return await first_block_from(reader, start)


async def block_until(reader: Reader, when: str, zone: tzinfo = UTC) -> int:
    """The last block of `--until`. A date means its end, and a time yet to come means the pin."""
    if when == "latest":
        return reader.block.number
    if (number := block_in(when)) is not None:
        if number > reader.block.number:
            message = Phrase(
                "--until {number} is after the pinned block, {block}",
                number=number,
                block=reader.block.number,
            )
            raise UsageError(message)
        return number
    _, end = _seconds(reader, "--until", when, zone)
    if (last := await block_at(reader, end)) is None:
        raise UsageError(Phrase("--until {when} is before the chain's first block", when=when))
    return last.number


def block_in(when: str) -> int | None:
    digits = re.sub("[,_]", "", when.strip())
    return int(digits) if re.fullmatch("[0-9]{1,18}", digits) else None


def _seconds(reader: Reader, flag: str, when: str, zone: tzinfo) -> tuple[int, int]:
    """The first and the last second that it names."""
    try:
        parsed = parse_when(when, zone)
    except ValueError as error:
        message = Phrase(
            "{flag} is no block number, and as a time it {error}", flag=flag, error=str(error)
        )
        raise UsageError(message) from None
    start = int(resolve(parsed, reader.block.timestamp).timestamp())
    if not isinstance(parsed, datetime) or re.search("[:：]", when) or parsed.year == MAXYEAR:
        return start, start
    # By the clock on the wall, since a day on which the clocks change has 23 or 25 hours.
    return start, int((parsed.astimezone(zone) + timedelta(days=1)).timestamp()) - 1

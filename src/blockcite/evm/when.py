"""WHEN, as commands take it: a block, a date or a time, and the blocks that it stands for."""

import re
from datetime import datetime

from blockcite.evm.clock import block_at
from blockcite.evm.dates import parse_when, resolve
from blockcite.evm.reader import Reader
from blockcite.runtime.errors import UsageError

_DAY = 86_400


async def block_since(reader: Reader, when: str) -> int:
    """The first block of `--since`. A block is the opening state, and a date means its start."""
    if (number := _block(when)) is not None:
        return number + 1
    start, _ = _seconds(reader, "--since", when)
    before = await block_at(reader, start - 1)
    return before.number + 1 if before else 0


async def block_until(reader: Reader, when: str) -> int:
    """The last block of `--until`. A date means its end, and a time yet to come means the pin."""
    if when == "latest":
        return reader.block.number
    if (number := _block(when)) is not None:
        if number > reader.block.number:
            raise UsageError(f"--until {number} is after the pinned block, {reader.block.number}")
        return number
    _, end = _seconds(reader, "--until", when)
    if (last := await block_at(reader, end)) is None:
        raise UsageError(f"--until {when} is before the chain's first block")
    return last.number


def _block(when: str) -> int | None:
    digits = re.sub("[,_]", "", when.strip())
    return int(digits) if re.fullmatch("[0-9]{1,18}", digits) else None


def _seconds(reader: Reader, flag: str, when: str) -> tuple[int, int]:
    """The first and the last second that it names."""
    try:
        parsed = parse_when(when)
    except ValueError as error:
        raise UsageError(f"{flag} is no block number, and as a time it {error}") from None
    start = int(resolve(parsed, reader.block.timestamp).timestamp())
    is_a_day = isinstance(parsed, datetime) and not re.search("[:：]", when)
    return start, start + _DAY - 1 if is_a_day else start

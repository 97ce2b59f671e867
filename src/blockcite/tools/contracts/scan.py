"""One scan for a contract's logs of one event. It counts them all, and keeps the newest."""

from collections.abc import Callable
from dataclasses import dataclass, field

from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.values import Address, Coverage, Log, LogFilter
from blockcite.language import Phrase

MAX_KEPT = 10_000


@dataclass
class Scanned:
    first: int
    """The block that it was to reach."""
    covered: Coverage
    count: int = 0
    newest: list[Log] = field(default_factory=list)
    stopped_by: ReadError | None = None

    @property
    def complete(self) -> bool:
        return self.covered.from_block == self.first


async def scan_event(
    reader: Reader, contract: Address, topic: bytes, first: int, progress: Callable[[str], None]
) -> Scanned:
    """From the reader's block down to `first`, or only as much as is in its reach."""
    last, reach = reader.block.number, reader.reach
    floor = min(max(first, reach.from_block), last) if reach else first

    async def scan() -> Scanned:
        found = Scanned(first, Coverage(last + 1, last))
        try:
            async for chunk in reader.scan([LogFilter((contract,), ((topic,),))], floor):
                found.count += len(chunk.logs)
                found.newest += chunk.logs[: MAX_KEPT - len(found.newest)]
                found.covered = Coverage(chunk.first, last)
                if chunk.first > floor:
                    message = Phrase(
                        "scanning logs of {address}: at block {block}",
                        address=contract,
                        block=chunk.first,
                    )
                    progress(message)
        except ReadError as error:
            if found.covered.from_block > last or error.code == ChainCode.REORG:
                raise
            found.stopped_by = error
        return found

    return await reader.once(("events", contract, topic, first, last, reach), scan)

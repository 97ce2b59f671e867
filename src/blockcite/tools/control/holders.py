"""A token's largest holders. Its logs say whom to ask, and `balanceOf` says how much."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from blockcite.evm import abi
from blockcite.evm.abi import bytecode
from blockcite.evm.abi.events import DEPOSIT, TRANSFER, WITHDRAWAL, decode_event
from blockcite.evm.bulk import collector_paused
from blockcite.evm.chains import Chain
from blockcite.evm.protocols.pools import identify_pool
from blockcite.evm.reader import Reader
from blockcite.evm.source import BALANCE_OF, ChainCode, ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import BURN_ADDRESSES, Address, Coverage, Log, LogFilter
from blockcite.language import Phrase
from blockcite.measures.markets import Mark
from blockcite.runtime.gaps import Gap, GapKind
from blockcite.tools.scans import not_scanned

_MOST_PARTIES = 200_000
_ASKED = 50
"""Of those who gained the most, and again of those who moved the most."""


class Large(NamedTuple):
    address: Address
    amount: int
    mark: Mark


@dataclass
class Tally:
    """What one scan of a token's transfers adds up to."""

    covered: Coverage
    net: Counter[bytes] = field(default_factory=Counter)
    moved: Counter[bytes] = field(default_factory=Counter)
    is_cut_short: bool = False
    stopped_by: ReadError | None = None

    @collector_paused()
    def add(self, logs: list[Log], chain: Chain) -> None:
        for event in filter(None, (decode_event(log, chain) for log in logs)):
            for party, change in ((event.recipient, event.amount), (event.sender, -event.amount)):
                if party in self.net or len(self.net) < _MOST_PARTIES:
                    self.net[party] += change
                    self.moved[party] += event.amount
                else:
                    self.is_cut_short = True


@dataclass(frozen=True)
class Holders:
    largest: list[Large]
    scanned: int
    """How much the logs leave with those who gained."""
    covered: Coverage
    gaps: list[Gap]


def transfers_of(chain: Chain, tokens: tuple[Address, ...]) -> LogFilter:
    wraps = (DEPOSIT, WITHDRAWAL) if chain.wrapped in tokens else ()
    return LogFilter(tokens, ((TRANSFER, *wraps),))


async def read_holders(
    task: ChainTask, reader: Reader, token: Address, first: int, most: int, leads: Iterable[Address]
) -> Holders:
    with reader.as_hints():
        tally = await _scan(task, reader, token, first)
    ranked = (party for by in (tally.net, tally.moved) for party, _ in by.most_common(_ASKED))
    asked = sorted({*map(Address.of, ranked), *BURN_ADDRESSES, token, *leads})
    replies = await asyncio.gather(*(reader.hint(token, BALANCE_OF, each) for each in asked))
    amounts = Counter({a: abi.uint(reply) or 0 for a, reply in zip(asked, replies, strict=True)})
    largest = await asyncio.gather(
        *(_large(reader, token, a) for a, _ in (+amounts).most_common(most))
    )
    gaps = not_scanned(task, token, first, tally.covered, tally.stopped_by)
    if tally.is_cut_short:
        text = task.say("Only the newest of the parties to {token} were ranked.", token=token)
        gaps.append(Gap(GapKind.CUT_SHORT, token, text))
    return Holders(largest, sum(n for n in tally.net.values() if n > 0), tally.covered, gaps)


async def _scan(task: ChainTask, reader: Reader, token: Address, first: int) -> Tally:
    last, reach = reader.block.number, reader.reach
    floor = max(first, reach.from_block) if reach else first

    async def scan() -> Tally:
        tally = Tally(Coverage(last + 1, last))
        if floor > last:
            return tally
        try:
            async for chunk in reader.scan([transfers_of(reader.chain, (token,))], floor):
                tally.add(chunk.logs, reader.chain)
                tally.covered = Coverage(chunk.first, last)
                if chunk.first > floor:
                    message = Phrase(
                        "scanning logs of {address}: at block {block}",
                        address=token,
                        block=chunk.first,
                    )
                    task.on_progress(message)
        except ReadError as error:
            if error.code == ChainCode.REORG:
                raise
            tally.stopped_by = error
        return tally

    return await reader.once(("holders", token, floor, last), scan)


async def _large(reader: Reader, token: Address, holder: Address) -> Large:
    reply, mark = await asyncio.gather(
        reader.call(token, BALANCE_OF, holder), _mark(reader, token, holder)
    )
    return Large(holder, abi.uint(reply) or 0, mark)


async def _mark(reader: Reader, token: Address, holder: Address) -> Mark:
    if holder in BURN_ADDRESSES:
        return Mark.BURN
    if holder in (token, reader.chain.uniswap_v4_manager):
        return Mark.ITSELF if holder == token else Mark.POOL
    if not (code := await reader.code(holder)) or bytecode.delegate_of(code):
        return Mark.ACCOUNT
    if pool := await identify_pool(reader, holder):
        return Mark.POOL if pool.genuine else Mark.UNKNOWN_POOL
    return Mark.CONTRACT

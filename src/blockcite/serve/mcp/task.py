"""A caller's task. What its later calls depend on is in tables, so any replica can take it up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from blockcite.evm.chains import Chain
from blockcite.evm.reader import Pin
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Block
from blockcite.report.store import ReportFolder
from blockcite.runtime import Result
from blockcite.runtime.database import StateError, open_database
from blockcite.runtime.untrusted import with_each_text
from blockcite.serve.mcp.memory import Memory
from blockcite.serve.mcp.shelf import Shelf
from blockcite.serve.mcp.standing import Marked, Present, Standing
from blockcite.serve.mcp.tables import MIGRATIONS
from blockcite.session.session import Session

MAX_SEARCHES = 4
MAX_READS = 5000
"""Past either, a pin's cache of reads is emptied."""
_WITHHELD = {"untrusted_text": "(withheld, as the shared state is away)", "flags": []}


class Keep:
    """All that is kept for one caller."""

    def __init__(self, session: Session, caller: str, *, is_local: bool, is_shared: bool) -> None:
        server = session.gate.state.server if is_shared else None
        self.db = open_database(server.place("callers") if server else None, MIGRATIONS)
        self.is_shared = server is not None
        self.reports = session.reports
        self.files = ReportFolder(session.home) if is_local else None
        """A caller on this machine has a use for a report's file."""
        self.standing = Standing(self.db, caller)
        self.memory, self.shelf = Memory(self.db, caller), Shelf(self.db, caller)


@dataclass(kw_only=True)
class CallerTask(ChainTask):
    keep: Keep
    clock: Callable[[], float]
    ends: float = 0

    def take_up(self, present: Present) -> None:
        """Catch up with what other replicas have done in it."""
        standing = self.keep.standing
        self.facts, self.ends = self.keep.memory, present.ends
        self.waiting = Marked(standing, self.id, "waiting")
        self.refused = Marked(standing, self.id, "refused")
        self.calls_spent = self.free_calls + present.spent
        self.has_read_strangers |= present.has_read_strangers
        for chain_id, block in present.pins.items():
            if chain_id in self.chains and chain_id not in self.pins:
                self.pins[chain_id] = self.pin_of(self.chains[chain_id], block)
        self.keep.memory.refresh()

    def pin_of(self, chain: Chain, block: Block) -> Pin:
        if (pin := self.pins.get(chain.id)) and pin.block == block:
            return pin.bare()
        return Pin(chain, self.connect(chain), block)

    def chosen(self, chain: Chain, newest: Block) -> Block:
        return self.keep.standing.agree_on(self.id, chain.id, newest)

    def charge(self) -> bool:
        return super().charge() and self.keep.standing.charge(self.id, self.budget)

    @property
    def is_shared(self) -> bool:
        return self.keep.is_shared

    def enter(self, results: Sequence[Result]) -> None:
        try:
            with self.keep.db.transaction(self.agent):
                self.keep.memory.enter(self, results)
                self.keep.standing.note_use(self.clock(), self.has_read_strangers)
        except StateError:
            keys = [key for key, write in self.writes.items() if any(write is r for r in results)]
            if not keys:
                raise
            # What a write came to must reach the caller: without facts, whose ids were not kept,
            # and without strangers' text, of which no other replica has been told.
            for result in map(self.writes.pop, keys):
                result.facts, result.data = (), with_each_text(result.data, lambda _: _WITHHELD)

    def end_by(self, ends: float) -> None:
        if ends < self.ends:
            self.keep.standing.end_by(self.id, ends)
            self.ends = ends

    def lighten(self) -> None:
        """A scan keeps megabytes, and a pin can last for a thousand calls."""
        for chain_id, pin in self.pins.items():
            if pin.searches > MAX_SEARCHES or len(pin.reads) > MAX_READS:
                self.pins[chain_id] = pin.bare()

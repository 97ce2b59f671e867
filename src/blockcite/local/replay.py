"""A source that knows only what a report carries. It fetches nothing."""

import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from eth.db.atomic import AtomicDB
from eth.db.backends.memory import MemoryDB

from blockcite.evm.chains import Chain
from blockcite.evm.encoding import decode_header
from blockcite.evm.source import Unprovable
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Address, Block, Chunk, Log, LogFilter, Reverted, keccak
from blockcite.local.state import ReadingState, StateSource
from blockcite.local.strict_evm import ArbitrumState, StrictState

MAX_SECONDS = 60


class Preimages(dict[bytes, bytes]):
    """Bytes under their Keccak hash. It notes which were read, so that the rest can be dropped."""

    def __init__(self, known: Iterable[tuple[bytes, bytes]] = ()) -> None:
        super().__init__(known)
        self.used: set[bytes] = set()

    def add(self, items: Iterable[bytes]) -> None:
        self.update((keccak(item), item) for item in items)

    def __getitem__(self, key: bytes) -> bytes:
        item = super().__getitem__(key)
        self.used.add(key)
        return item


def call_id(to: Address, data: bytes) -> str:
    return "0x" + keccak(to.raw + data).hex()


class Replay(StateSource):
    """State comes from proofs alone. `logs` and `transactions` are served as they are claimed."""

    kind = "proofs"

    def __init__(self, chain: Chain, preimages: Preimages, headers: Iterable[str] = ()) -> None:
        super().__init__(AtomicDB(MemoryDB(preimages)), chain.id)
        self.state_class = ArbitrumState if chain.evm == "arbitrum" else StrictState
        self.chain, self.preimages = chain, preimages
        self.logs: dict[tuple[int, int], Log] = {}
        self.transactions: dict[str, Transaction] = {}
        self.diverging: set[str] = set()
        self.headers: dict[int, Block] = {}
        for block_hash in headers:
            with suppress(ValueError):
                block = decode_header(preimages.get(bytes.fromhex(block_hash[2:]), b""))
                self.headers.setdefault(block.number, block)
        self.served: set[object] = set()
        """The logs and transactions that were asked for."""
        self._deadline = time.monotonic() + MAX_SECONDS

    async def block(self, number: int | None) -> Block:
        self.check_time()
        if number is None or number not in self.headers:
            raise Unprovable(f"there is no header of block {number} that hashes in a known layout")
        self.preimages.used.add(bytes.fromhex(self.headers[number].hash[2:]))
        return self.headers[number]

    async def call(self, to: Address, data: bytes, at: Block) -> bytes | Reverted:
        if self.chain.evm == "other" or call_id(to, data) in self.diverging:
            raise Unprovable(f"the EVM of {self.chain.name} differs from this one")
        return await super().call(to, data, at)

    async def scan(
        self, filters: Sequence[LogFilter], first: int, last: int, at: Block
    ) -> AsyncIterator[Chunk]:
        self.check_time()
        in_range = (log for log in self.logs.values() if first <= log.block <= last)
        logs = sorted((x for x in in_range if any(f.matches(x) for f in filters)), reverse=True)
        self.served.update(logs)
        yield Chunk(first, last, logs)

    async def transaction(self, tx_hash: str) -> Transaction:
        if tx_hash not in self.transactions:
            raise Unprovable("the report does not hold that transaction")
        self.served.add(tx_hash)
        return self.transactions[tx_hash]

    @contextmanager
    def _state(self, at: Block) -> Iterator[ReadingState]:
        self.check_time()
        with super()._state(at) as state:
            yield state

    def check_time(self) -> None:
        """Between reads. Within one, its gas is the bound."""
        if time.monotonic() > self._deadline:
            raise Unprovable(f"the replay's limit of {MAX_SECONDS} s is spent")

"""A source that knows only what a report carries. It fetches nothing."""

import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from eth.db.atomic import AtomicDB
from eth.db.backends.memory import MemoryDB
from eth_typing import Address as RawAddress
from pydantic import JsonValue

from blockcite.evm.chains import Chain
from blockcite.evm.encoding import decode_header
from blockcite.evm.inside import Inside
from blockcite.evm.source import ReadError, Unprovable
from blockcite.evm.transactions import Transaction
from blockcite.evm.trials import Trial
from blockcite.evm.values import Address, Block, Chunk, Log, LogFilter, Reverted, keccak
from blockcite.language import Phrase
from blockcite.local.state import ReadingState, StateSource
from blockcite.local.strict_evm import ArbitrumState, StrictState

MAX_SECONDS = 60
MAX_PREIMAGE = 150_000
"""Bytes. It fits any code, and the largest transaction that nodes pass on, 128 KiB."""


class Preimages(dict[bytes, bytes]):
    """Bytes under their Keccak hash. It notes which were read, so that the rest can be dropped."""

    def __init__(self, known: Iterable[tuple[bytes, bytes]] = ()) -> None:
        super().__init__(known)
        self.used: set[bytes] = set()
        self._deadline: float | None = None

    def distrust(self) -> None:
        """From now on, bound what reading can cost: decoding RLP takes time, and no gas."""
        self._deadline = time.monotonic() + MAX_SECONDS
        for key in [key for key, item in self.items() if len(item) > MAX_PREIMAGE]:
            del self[key]

    def check_time(self) -> None:
        """Before each read and each trie node. Between those, a call's gas is the bound."""
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise Unprovable(Phrase("the replay's limit of {most} s is spent", most=MAX_SECONDS))

    def add(self, items: Iterable[bytes]) -> None:
        self.update((keccak(item), item) for item in items)

    def __getitem__(self, key: bytes) -> bytes:
        self.check_time()
        item = super().__getitem__(key)
        self.used.add(key)
        return item


def call_id(to: Address, data: bytes) -> str:
    return "0x" + keccak(to.raw + data).hex()


class Replay(StateSource):
    """State comes from proofs alone. Logs, transactions, traces and trials are as claimed."""

    kind = "proofs"
    has_every_log = False

    def __init__(self, chain: Chain, preimages: Preimages, headers: Iterable[str] = ()) -> None:
        super().__init__(AtomicDB(MemoryDB(preimages)), chain.id)
        self.state_class = ArbitrumState if chain.evm == "arbitrum" else StrictState
        self.chain, self.preimages = chain, preimages
        self.logs: dict[tuple[int, int], Log] = {}
        self.transactions: dict[str, Transaction] = {}
        self.insides: dict[str, Inside] = {}
        self.searches: dict[str, JsonValue] = {}
        self.trials: dict[str, bytes | Reverted] = {}
        self.diverging: set[str] = set()
        self.headers: dict[int, Block] = {}
        for block_hash in dict.fromkeys(headers):
            with suppress(ValueError):
                block = decode_header(preimages.get(bytes.fromhex(block_hash[2:]), b""))
                self.headers.setdefault(block.number, block)
        self.served: set[object] = set()
        """The logs, transactions and trials that were asked for."""
        self._accounts: dict[bytes, dict[bytes, bytes]] = {}
        """By state root, the accounts that the proofs have shown."""

    async def block(self, number: int | None) -> Block:
        return self.header(number)

    def header(self, number: int | None) -> Block:
        self.preimages.check_time()
        if number is None or number not in self.headers:
            message = Phrase(
                "there is no header of block {number} that hashes in a known layout",
                number=number,
            )
            raise Unprovable(message)
        self.preimages.used.add(bytes.fromhex(self.headers[number].hash[2:]))
        return self.headers[number]

    async def call(self, to: Address, data: bytes, at: Block) -> bytes | Reverted:
        if self.chain.evm == "other":
            message = Phrase("the EVM of {chain} differs from this one", chain=self.chain.name)
            raise Unprovable(message)
        if self.diverging and call_id(to, data) in self.diverging:
            raise Unprovable(
                Phrase("a call to {to} ended otherwise on the endpoint than on this EVM", to=to)
            )
        return await super().call(to, data, at)

    async def hint(self, to: Address, data: bytes, at: Block) -> bytes | Reverted:
        """Proofs hold what led somewhere, so a hint that they lack led nowhere."""
        with suppress(ReadError):
            return await self.call(to, data, at)
        return Reverted()

    async def simulate(self, trial: Trial, at: Block) -> bytes | Reverted:
        if (key := trial.key(at)) not in self.trials:
            raise Unprovable("the report does not hold how that call ended when it was tried")
        self.served.add(key)
        return self.trials[key]

    async def glance(self, filters: Sequence[LogFilter], at: Block) -> list[Log]:
        return (await anext(self.scan(filters, 0, at.number, at))).logs

    def balance_at(self, holder: Address, number: int) -> int:
        try:
            with self._state(self.header(number)) as state:
                return state.get_balance(RawAddress(holder.raw))
        except ReadError as error:
            raise Unprovable(error.message) from None

    async def code_hash(self, address: Address, at: Block) -> bytes:
        with self._state(at) as state:
            return state.get_code_hash(RawAddress(address.raw))

    async def scan(
        self, filters: Sequence[LogFilter], first: int, last: int, at: Block
    ) -> AsyncIterator[Chunk]:
        self.preimages.check_time()
        in_range = (log for log in self.logs.values() if first <= log.block <= last)
        logs = sorted((x for x in in_range if any(f.matches(x) for f in filters)), reverse=True)
        self.served.update(logs)
        yield Chunk(first, last, logs)

    async def transaction(self, tx_hash: str) -> Transaction:
        if tx_hash not in self.transactions:
            raise Unprovable("the report does not hold that transaction")
        self.served.add(tx_hash)
        return self.transactions[tx_hash]

    def inside(self, tx_hash: str) -> Inside:
        return self.insides.get(tx_hash, Inside())

    def claimed(self, key: str) -> JsonValue:
        return self.searches.get(key)

    @contextmanager
    def _state(self, at: Block) -> Iterator[ReadingState]:
        self.preimages.check_time()
        with super()._state(at) as state:
            assert isinstance(state, StrictState)
            state.share_accounts(self._accounts.setdefault(state.state_root, {}))
            yield state

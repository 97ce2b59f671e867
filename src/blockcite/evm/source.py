"""Where chain data comes from: a node, the demo chain, or proofs."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextvars import ContextVar
from enum import StrEnum
from typing import TypeVar

from pydantic import JsonValue

from blockcite.evm import abi
from blockcite.evm.contents import Choice, Contents, Lead
from blockcite.evm.inside import Frame, Halt, Inside, Message
from blockcite.evm.transactions import Transaction
from blockcite.evm.trials import Trial
from blockcite.evm.values import Address, Block, Chunk, Log, LogFilter, Reverted
from blockcite.language import Phrase
from blockcite.runtime import Status, ToolError, Untrusted

T = TypeVar("T")

BALANCE_OF = "balanceOf(address)"
CALL_GAS = 1_000_000
"""Every call gets this much, on every source, so that a gas burner fails alike on all of them."""

answered_by: ContextVar[set[str]] = ContextVar("answered_by")
"""A source with several endpoints adds the id of each one that answers the current read."""


class ChainCode(StrEnum):
    """The codes of chain errors that other code acts on."""

    ADDRESS_REQUIRED = "address_required"
    BLOCK_AFTER_PIN = "block_after_pin"
    BLOCK_UNKNOWN = "block_unknown"
    NO_CONTRACT = "no_contract"
    NO_DATA = "no_data"
    PRUNED = "history_pruned"
    REFUSED = "refused"
    REORG = "reorg"
    REVERTED = "reverted"
    SCAN_BUDGET = "scan_budget"
    UNFIT_DATA = "unfit_data"
    WRONG_KIND = "wrong_kind"


class ReadError(ToolError):
    """The source could not answer. It says nothing about the chain, and is never a zero."""

    def __init__(
        self,
        code: str,
        message: str,
        next: str,
        *,
        retry_after: float | None = None,
        detail: Untrusted | None = None,
    ) -> None:
        super().__init__(
            Status.UNAVAILABLE, code, message, next, retry_after=retry_after, detail=detail
        )


class Unprovable(ReadError):
    """A proof cannot be made or replayed, which says nothing against the fact."""

    def __init__(self, why: str) -> None:
        super().__init__("unprovable", why, "Verify it online.")


class Source(ABC):
    """Each method gives the true answer at block `at`, or raises `ReadError`."""

    kind: str
    """What provenance calls this source."""
    has_every_log = True
    """False where a scan gives only the logs that someone chose to keep."""
    on_wait: Callable[[str], None] | None = None
    """Is told now and then, while reads wait for a rate limit."""

    def waited(self) -> float:
        """For how many seconds reads have been held back, to keep to rate limits."""
        return 0

    def expect(self, calls: int) -> None:  # noqa: B027
        """Is told the size of a job whose calls come in stages, so that it can pace them as one."""

    def check_has_time(self) -> None:  # noqa: B027
        """Raises `ReadError` once a search must give what it has, as its caller cannot wait."""

    @abstractmethod
    async def block(self, number: int | None) -> Block:
        """The canonical block of that number, or the newest. Beyond it, code `block_unknown`."""

    @abstractmethod
    async def balance(self, address: Address, at: Block) -> int: ...

    @abstractmethod
    async def nonce(self, address: Address, at: Block) -> int: ...

    @abstractmethod
    async def code(self, address: Address, at: Block) -> bytes: ...

    @abstractmethod
    async def storage(self, address: Address, slot: int, at: Block) -> int: ...

    @abstractmethod
    async def call(self, to: Address, data: bytes, at: Block) -> bytes | Reverted:
        """As `eth_call` from the zero address, with `CALL_GAS` as the transaction's gas."""

    @abstractmethod
    async def sweep(self, tokens: Sequence[Address], holder: Address, at: Block) -> list[Address]:
        """Of many tokens, those that may have a balance for the holder, at little cost."""

    @abstractmethod
    async def simulate(self, trial: Trial, at: Block) -> bytes | Reverted: ...

    @abstractmethod
    def scan(
        self, filters: Sequence[LogFilter], first: int, last: int, at: Block
    ) -> AsyncIterator[Chunk]:
        """Logs that match any filter, in adjoining chunks from `last` down to `first`.

        A `ReadError` ends the scan early; the chunks before it still stand.
        """

    @abstractmethod
    async def transaction(self, tx_hash: str) -> Transaction:
        """A mined transaction, from whichever block the source has it in."""

    async def hint(self, to: Address, data: bytes, at: Block) -> bytes | Reverted:
        """A call that only says where to look, and so has no proof."""
        return await self.call(to, data, at)

    async def call_many(
        self, calls: Sequence[tuple[Address, bytes]], at: Block
    ) -> Sequence[bytes | None]:
        """What it can answer of many short calls, at less than `call` costs. None for the rest."""
        return [None] * len(calls)

    async def glance(self, filters: Sequence[LogFilter], at: Block) -> list[Log] | None:
        """The matching logs of all blocks, if they are few and the source gives them at once."""
        return None

    async def balance_after(
        self, holder: Address, token: Address | None, number: int
    ) -> int | None:
        """At the end of a canonical block, for a search. None where a token gives no number."""
        at = await self.block(number)
        if token is None:
            return await self.balance(holder, at)
        return abi.uint(await self.call(token, abi.encode_call(BALANCE_OF, holder), at))

    async def nonce_after(self, holder: Address, number: int) -> int:
        return await self.nonce(holder, await self.block(number))

    async def code_after(self, holder: Address, number: int) -> bytes:
        return await self.code(holder, await self.block(number))

    async def contents(self, number: int, is_chosen: Choice) -> Contents:
        """A canonical block, with the transactions that are chosen."""
        raise ReadError("method_unsupported", "this source has no whole blocks", "Use a node.")

    async def traced_leads(self, address: Address, first: int, last: int) -> list[Lead] | None:
        """Where its traces show the address. None if it cannot be asked that."""
        return None

    async def operations(self, tx: Transaction) -> list[Frame] | None:
        """What code sent, with what a revert may have undone. None if it cannot be asked that."""
        return None

    def claimed(self, key: str) -> JsonValue:
        """What a search found earlier, from a source that can make none."""
        return None

    async def trace(self, tx: Transaction) -> list[Frame]:
        """Its calls, each before those that it made."""
        raise ReadError("method_unsupported", "this source has no traces", "Use a node that has.")

    async def try_call(self, message: Message, number: int) -> Halt | None:
        """How a call would fail on the state after a block, or None if it would succeed."""
        raise ReadError("method_unsupported", "this source tries no calls", "Use a node.")

    def inside(self, tx_hash: str) -> Inside | None:
        """What was learned of a transaction earlier, from a source that may ask nobody now."""
        return None

    async def confirm(self, at: Block) -> None:
        """Raise if the block has left the canonical chain."""
        if (await self.block(at.number)).hash != at.hash:
            raise reorg_error(at)


def reorg_error(block: Block) -> ReadError:
    message = Phrase(
        "block {block} was replaced by a reorg after it was pinned", block=block.number
    )
    return ReadError(ChainCode.REORG, message, "Start again, which pins a new block.")


async def or_error(read: Awaitable[T]) -> T | ReadError:
    """For a read that the others can do without. Only a reorg spoils them all."""
    try:
        return await read
    except ReadError as error:
        if error.code == ChainCode.REORG:
            raise
        return error

"""Why a transaction or an operation failed, and how that is known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from blockcite.evm import abi
from blockcite.evm.inside import Failure, Halt, Inside
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Address
from blockcite.language import speaker
from blockcite.measures.inside import ReasonKind, ReasonSource, panic_meanings
from blockcite.runtime.untrusted import Untrusted
from blockcite.tools.transactions.decoder import Decoder, Name, with_values
from blockcite.tools.transactions.inside import MOST_FAILURES
from blockcite.tools.transactions.operations import LoggedOperation

_PANIC = abi.selector("Panic(uint256)")
_CAUSES = {
    "out_of_gas": "out of gas",
    "invalid_opcode": "invalid opcode",
    "too_little_coin": "insufficient balance for the value",
    "other": "a fault in the EVM",
}


@dataclass(frozen=True)
class Reason:
    kind: ReasonKind
    value: Name
    source: ReasonSource
    operation: LoggedOperation | None = None
    callee: Address | None = None

    @property
    def is_beside_the_point(self) -> bool:
        """A revert that was not passed on may have been caught, and have had no part in it."""
        return bool(self.callee) and self.kind in ("reason", "panic", "custom_error")

    @property
    def text(self) -> Untrusted:
        """For `data`, where every reason has one shape, whoever worded it."""
        if self.is_beside_the_point:
            inner = replace(self, callee=None).text.untrusted_text
            words = f"no reason given, after a call to {self.callee} failed with: {inner}"
            return Untrusted.of(words, limit=len(words))
        if isinstance(self.value, Untrusted):
            return self.value
        if self.kind == "panic":
            meaning = panic_meanings(speaker("en")).get(int(self.value, 16), "of an unknown kind")
            return Untrusted.of(f"Panic({self.value}): {meaning}")
        return Untrusted.of(self.value, limit=len(self.value))


def reasons_of(
    tx: Transaction, operations: Sequence[LoggedOperation], inside: Inside, decoder: Decoder
) -> Iterator[Reason]:
    told = {failure.log_index: failure for failure in inside.failures}
    own = told.get(None)
    # A revert leaves gas over, so a retry that reverts has not met the same fault.
    has_burnt_all = tx.succeeded is False and tx.gas_used == tx.gas_limit
    if has_burnt_all and (not own or (own.teller == "replay" and own.halt.cause == "revert")):
        yield Reason("out_of_gas", "out of gas, or an invalid opcode", "receipt")
    elif own and not tx.succeeded:
        yield _as_told(own, None, decoder)
    for operation in [each for each in operations if not each.succeeded][:MOST_FAILURES]:
        if operation.revert_data:
            yield Reason(*_read(Halt("revert", operation.revert_data), decoder), "log", operation)
        elif failure := told.get(operation.log.position):
            yield _as_told(failure, operation, decoder)


def _as_told(failure: Failure, operation: LoggedOperation | None, decoder: Decoder) -> Reason:
    source: ReasonSource = "trace" if failure.teller == "trace" else "replay"
    return Reason(*_read(failure.halt, decoder), source, operation, failure.callee)


def _read(halt: Halt, decoder: Decoder) -> tuple[ReasonKind, Name]:
    data = halt.data or b""
    if halt.cause != "revert":
        return halt.cause, _CAUSES[halt.cause]
    if not data:
        return "no_reason", "no reason given"
    if reason := abi.revert_reason(data):
        return "reason", reason
    if data[:4] == _PANIC and (code := abi.uint(data[4:])) is not None:
        return "panic", f"0x{code:02x}"
    if decoded := decoder.error(data):
        return "custom_error", with_values(decoded)
    return "custom_error", f"0x{data[:4].hex()}"

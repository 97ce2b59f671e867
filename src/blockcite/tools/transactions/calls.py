"""The calls that a transaction's data asks for, seen through Safes, EntryPoints and batches.

Data only asks. That a call was made, and how it ended, is known from its operation's log.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

from blockcite.evm import abi
from blockcite.evm.abi.codec import decode, decode_call
from blockcite.evm.abi.signatures import Signature, parse_signature
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.measures.calls import OperationKind
from blockcite.tools.transactions.operations import LoggedOperation

TRANSFER = abi.selector("transfer(address,uint256)")
TRANSFER_FROM = abi.selector("transferFrom(address,address,uint256)")
MOST_CALLS = 500
_DEEPEST = 6


@dataclass(frozen=True)
class Call:
    caller: Address
    to: Address
    value: int
    data: bytes
    is_delegate: bool = False
    """The caller runs the code at `to` as its own."""
    opens: OperationKind | None = None
    operation: LoggedOperation | None = None
    """The innermost one that it is part of."""

    @property
    def account(self) -> Address:
        """Whose storage and coin the called code has."""
        return self.caller if self.is_delegate else self.to

    @property
    def has_stood(self) -> bool:
        return self.operation is None or self.operation.succeeded


def own_call(tx: Transaction) -> Call | None:
    return Call(tx.sender, tx.to, tx.value, tx.input) if tx.to and tx.input else None


def inner_calls(tx: Transaction, operations: Sequence[LoggedOperation]) -> list[Call]:
    """The calls at the bottom of its wrappers, and each DELEGATECALL, in order."""
    top = own_call(tx)
    unmatched: defaultdict[object, deque[LoggedOperation]] = defaultdict(deque)
    for each in operations:
        unmatched[each.kind, each.account].append(each)

    def beneath(call: Call, depth: int) -> Iterator[Call]:
        within = list(islice(_opened(call, tx), MOST_CALLS)) if depth < _DEEPEST else []
        if depth and (call.is_delegate or not within):  # borrowed code may not do what it is asked
            yield call
        for each in within:
            operation = call.operation
            if each.opens:
                account = each.to if each.opens == "user_operation" else each.caller
                logged = unmatched[each.opens, account]
                if not logged and tx.succeeded and call.has_stood:
                    continue  # it takes the same data as a Safe or an EntryPoint, and is none
                operation = logged.popleft() if logged and call.has_stood else operation
            yield from beneath(replace(each, operation=operation), depth + 1)

    return list(islice(beneath(top, 0), MOST_CALLS)) if top else []


def _opened(call: Call, tx: Transaction) -> Iterator[Call]:
    if wrapper := _wrappers().get(call.data[:4]):
        signature, open_ = wrapper
        # Anything may have an `execute`. Only an account's is known to make the calls given.
        is_account = call.opens == "user_operation" or call.to == call.caller == tx.sender
        values = decode_call(signature, call.data)
        if values is not None and (is_account or open_ not in _OF_ACCOUNTS):
            yield from open_(call, *values)


def _one(call: Call, to: Address, value: int, data: bytes, operation: int = 0) -> Iterator[Call]:
    yield Call(call.account, to, 0 if operation else value, data, is_delegate=bool(operation))


def _safe_transaction(call: Call, *fields: Any) -> Iterator[Call]:
    return (replace(each, opens="safe") for each in _one(call, *fields[:4]))


def _module_transaction(call: Call, *fields: Any) -> Iterator[Call]:
    return (replace(each, opens="safe_module") for each in _one(call, *fields))


def _multi_send(call: Call, packed: bytes) -> Iterator[Call]:
    """Each is a byte for its operation, an address, a word each for value and length, and data."""
    at = 0
    while at + 85 <= len(packed):
        value, length = (int.from_bytes(packed[at + n : at + n + 32]) for n in (21, 53))
        to, data = Address.of(packed[at + 1 : at + 21]), packed[at + 85 : at + 85 + length]
        yield from _one(call, call.account if to == ZERO_ADDRESS else to, value, data, packed[at])
        at += 85 + length


def _user_operations(call: Call, operations: Any, beneficiary: Address) -> Iterator[Call]:
    return (Call(call.to, each[0], 0, each[3], opens="user_operation") for each in operations)


def _batch(call: Call, calls: Any) -> Iterator[Call]:
    return (Call(call.account, *each) for each in calls)


def _columns(call: Call, targets: Any, *columns: Any) -> Iterator[Call]:
    values = columns[0] if columns[1:] and columns[0] else [0] * len(targets)
    return _batch(call, zip(targets, values, columns[-1], strict=False))


def _by_mode(call: Call, mode: bytes, data: bytes) -> Iterator[Call]:
    """ERC-7579 and ERC-7821, where the mode's first byte says how the calls are packed."""
    if mode[0] == 0 and len(data) >= 52:
        yield from _one(call, Address.of(data[:20]), int.from_bytes(data[20:52]), data[52:])
    elif mode[0] == 1 and (values := decode(_BATCH.inputs, data)):
        yield from _batch(call, values[0])


def _multicall(call: Call, *fields: Any) -> Iterator[Call]:
    return (Call(call.caller, call.to, 0, data) for data in fields[-1] if not call.is_delegate)


_BATCH = parse_signature("executeBatch((address,uint256,bytes)[])", "function")
_OF_ACCOUNTS = (_one, _batch, _columns, _by_mode)
_Opener = Callable[..., Iterator[Call]]


@cache
def _wrappers() -> dict[bytes, tuple[Signature, _Opener]]:
    safe_call, gas = "address,uint256,bytes,uint8", "uint256,uint256,uint256"
    user_call = "address,uint256,bytes,bytes"
    openers: dict[str, _Opener] = {
        f"execTransaction({safe_call},{gas},address,address,bytes)": _safe_transaction,
        f"execTransactionFromModule({safe_call})": _module_transaction,
        f"execTransactionFromModuleReturnData({safe_call})": _module_transaction,
        "multiSend(bytes)": _multi_send,
        f"handleOps(({user_call},{gas},uint256,uint256,bytes,bytes)[],address)": _user_operations,
        f"handleOps(({user_call},bytes32,uint256,bytes32,bytes,bytes)[],address)": _user_operations,
        "execute(address,uint256,bytes)": _one,
        f"execute({safe_call})": _one,
        f"executeUserOp({safe_call})": _one,
        f"executeUserOpWithErrorString({safe_call})": _one,
        _BATCH.canonical: _batch,
        "executeBatch(address[],bytes[])": _columns,
        "executeBatch(address[],uint256[],bytes[])": _columns,
        "execute(bytes32,bytes)": _by_mode,
        "multicall(bytes[])": _multicall,
        "multicall(uint256,bytes[])": _multicall,
        "multicall(bytes32,bytes[])": _multicall,
    }
    parsed = ((parse_signature(text, "function"), opener) for text, opener in openers.items())
    return {signature.selector: (signature, opener) for signature, opener in parsed}

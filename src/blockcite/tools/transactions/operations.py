"""What a transaction ran for accounts. Each can fail while the transaction succeeds."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Address, Log
from blockcite.measures.calls import ENTRY_POINTS, OperationKind
from blockcite.tools.transactions.tokens import Tokens

_OF_A_SAFE: dict[bytes, tuple[OperationKind, bool, int]] = {
    abi.topic("ExecutionSuccess(bytes32,uint256)"): ("safe", True, 2),
    abi.topic("ExecutionFailure(bytes32,uint256)"): ("safe", False, 2),
    abi.topic("ExecutionFailed(bytes32)"): ("safe", False, 1),  # before Safe 1.1
    abi.topic("ExecutionFromModuleSuccess(address)"): ("safe_module", True, 1),
    abi.topic("ExecutionFromModuleFailure(address)"): ("safe_module", False, 1),
}
"""With how many words each has. Safe's versions differ in which of them are indexed."""
_USER_OPERATION = abi.topic(
    "UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)"
)
_MOST_ASKED = 20
_REVERT_REASONS = (
    abi.topic("UserOperationRevertReason(bytes32,address,uint256,bytes)"),
    abi.topic("PostOpRevertReason(bytes32,address,uint256,bytes)"),
)


@dataclass(frozen=True)
class LoggedOperation:
    kind: OperationKind
    account: Address
    succeeded: bool
    log: Log
    revert_data: bytes | None = None
    """Only an EntryPoint logs it."""
    gas_cost: int = 0
    """What a user operation paid its bundler, in wei."""


def operations_of(tx: Transaction) -> list[LoggedOperation]:
    return list(_operations(tx))


async def vouched_for(
    operations: Sequence[LoggedOperation], tokens: Tokens
) -> list[LoggedOperation]:
    """A Safe logs of itself. A log about another account counts only from its EntryPoint."""
    accounts = list(dict.fromkeys(x.account for x in operations if _is_strange(x)))[:_MOST_ASKED]
    replies = await asyncio.gather(*(tokens.ask(each, "entryPoint()") for each in accounts))
    named = {
        (account, abi.address(reply)) for account, reply in zip(accounts, replies, strict=True)
    }
    return [x for x in operations if not _is_strange(x) or (x.account, x.log.address) in named]


def _is_strange(operation: LoggedOperation) -> bool:
    return operation.kind == "user_operation" and operation.log.address not in ENTRY_POINTS


def _operations(tx: Transaction) -> Iterator[LoggedOperation]:
    reasons: dict[tuple[Address, bytes], bytes | None] = {}
    for log in (log for log in tx.logs if log.topics):
        topics, data = log.topics, log.data
        if topics[0] in _OF_A_SAFE:
            kind, succeeded, words = _OF_A_SAFE[topics[0]]
            if 32 * len(topics[1:]) + len(data) == 32 * words:
                yield LoggedOperation(kind, log.address, succeeded, log)
        elif topics[0] in _REVERT_REASONS and len(topics) == 3:
            reasons.setdefault((log.address, topics[1]), abi.dynamic(data, 1))
        elif topics[0] == _USER_OPERATION and (len(topics), len(data)) == (4, 128):
            account, success = abi.address(topics[2]), abi.uint(data, 1, bits=1)
            if account and success is not None:
                reason = reasons.get((log.address, topics[1]))
                yield LoggedOperation(
                    "user_operation", account, bool(success), log, reason, abi.uint(data, 2) or 0
                )

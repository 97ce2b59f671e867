"""A transaction's calls, found by running its block again. Nothing is persisted."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from eth.abc import BlockHeaderAPI, ComputationAPI
from eth.consensus.context import ConsensusContext
from eth.db.chain import ChainDB
from eth.exceptions import Halt as Stopped
from eth.exceptions import InvalidInstruction, OutOfGas, Revert
from eth.vm import opcode_values as op
from eth.vm.chain_context import ChainContext
from eth.vm.forks.prague import PragueVM
from eth.vm.forks.prague.computation import PragueComputation
from eth.vm.forks.prague.state import PragueState
from eth_typing import Hash32

from blockcite.evm.inside import MAX_REVERT_DATA, Frame, FrameKind, Halt
from blockcite.evm.source import ReadError
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Address
from blockcite.language import Phrase

_CREATIONS = (op.CREATE, op.CREATE2)
_CALLS = (op.CALL, op.CALLCODE, op.DELEGATECALL, op.STATICCALL)


def frames_of(chain: ChainDB, chain_id: int, tx: Transaction) -> list[Frame]:
    """As a node's trace gives them. A run that does not give the receipt again is an error."""
    header = chain.get_block_header_by_hash(Hash32(bytes.fromhex(tx.block_hash[2:])))
    if hasattr(header, "requests_hash"):  # an earlier block ran by other rules than Prague's
        run, is_faithful = _run_again(chain, chain_id, header, tx.hash)
        if is_faithful:
            return _frames(run, tx.sender, tx.to, tx.value)
    message = Phrase("block {block} does not run here as it was mined", block=tx.block)
    raise ReadError("method_unsupported", message, "Use a node that has traces.")


def _run_again(
    chain: ChainDB, chain_id: int, header: BlockHeaderAPI, tx_hash: str
) -> tuple[ComputationAPI, bool]:
    """The block up to that transaction, and whether its receipt came out the same."""
    parent = chain.get_block_header_by_hash(header.parent_hash)
    so_far = header.copy(state_root=parent.state_root, gas_used=0)
    vm = _VM(so_far, chain, ChainContext(chain_id), ConsensusContext(chain.db))
    block = vm.get_block()
    vm.block_preprocessing(block)
    for sent, mined in zip(block.transactions, block.get_receipts(chain), strict=True):
        receipt, run = vm.apply_transaction(so_far, sent)
        if "0x" + sent.hash.hex() == tx_hash:
            return run, receipt.encode() == mined.encode()
        so_far = so_far.copy(gas_used=receipt.gas_used)
    raise LookupError(f"block {header.block_number} does not hold {tx_hash}")


def _frames(run: ComputationAPI, sender: Address, to: Address | None, value: int) -> list[Frame]:
    """Its own and those beneath it. With no `to`, it is a creation."""
    assert isinstance(run, _Computation)
    kind: FrameKind = "call" if to else "create"
    if not to and run.is_success:
        to = Address.of(run.msg.storage_address)
    return [Frame(run.msg.depth, sender, to, value, _halt(run), kind), *run.frames]


def _halt(run: ComputationAPI) -> Halt | None:
    match run.error if run.is_error else None:
        case None:
            return None
        case Revert():
            return Halt("revert", bytes(run.output[:MAX_REVERT_DATA]))
        case OutOfGas():
            return Halt("out_of_gas")
        case InvalidInstruction():
            return Halt("invalid_opcode")
    return Halt("other")


def _calling(code: int) -> Callable[["_Computation"], None]:
    """The opcode, made to note its call. py-evm keeps no record of one that could not start."""

    def note(computation: "_Computation") -> None:
        if code in _CREATIONS:
            to, value = None, _peek(computation, 1)[0]
        else:
            _, target, third = _peek(computation, 3)
            to, value = _address(target), third if code in (op.CALL, op.CALLCODE) else 0
        can_pay, made = value <= computation.balance, len(computation.children)
        PragueComputation.opcodes[code](computation)
        sender, value = computation.address, 0 if code == op.CALLCODE else value
        if len(computation.children) > made:
            computation.frames += _frames(computation.children[-1], sender, to, value)
        else:
            halt, depth = Halt("other" if can_pay else "too_little_coin"), computation.msg.depth + 1
            kind: FrameKind = "call" if to else "create"
            computation.frames.append(Frame(depth, sender, to, value, halt, kind))

    return note


def _destroy(computation: "_Computation") -> None:
    heir, value = _address(_peek(computation, 1)[0]), computation.balance
    try:
        PragueComputation.opcodes[op.SELFDESTRUCT](computation)
    except Stopped:  # which is how it succeeds
        depth = computation.msg.depth + 1
        computation.frames.append(Frame(depth, computation.address, heir, value, None, "destroy"))
        raise


def _peek(computation: ComputationAPI, count: int) -> tuple[int, ...]:
    operands = computation.stack_pop_ints(count)
    for operand in reversed(operands):
        computation.stack_push_int(operand)
    return operands


def _address(word: int) -> Address:
    return Address.of(word.to_bytes(32)[12:])


def _opcodes() -> dict[int, Any]:
    calling = {code: _calling(code) for code in (*_CALLS, *_CREATIONS)}
    return PragueComputation.opcodes | calling | {op.SELFDESTRUCT: _destroy}


class _Computation(PragueComputation):
    opcodes = _opcodes()

    @cached_property
    def frames(self) -> list[Frame]:
        """Those beneath it, so far."""
        return []

    @property
    def address(self) -> Address:
        return Address.of(self.msg.storage_address)

    @property
    def balance(self) -> int:
        return self.state.get_balance(self.msg.storage_address)


class _State(PragueState):
    computation_class = _Computation


class _VM(PragueVM):
    _state_class = _State

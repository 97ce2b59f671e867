"""Account reads and calls, answered from a py-evm database and a block's header alone."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from eth import EVM_RECURSION_LIMIT
from eth.abc import AtomicDatabaseAPI
from eth.constants import GAS_TX, GAS_TXDATAZERO
from eth.constants import ZERO_ADDRESS as CALLER
from eth.exceptions import Revert
from eth.vm.execution_context import ExecutionContext
from eth.vm.forks.prague.state import PragueState, PragueTransactionExecutor
from eth.vm.interrupt import EVMMissingData
from eth.vm.message import Message
from eth_typing import Address as RawAddress
from eth_typing import BlockNumber, Hash32

from blockcite.evm import abi
from blockcite.evm.source import CALL_GAS, ReadError, Source
from blockcite.evm.trials import TRIAL_GAS, Trial, probe_code
from blockcite.evm.values import Address, Block, Reverted
from blockcite.language import Phrase

_GAS_PER_NONZERO_BYTE = 16  # EIP-2028

# Importing py_ecc lifts the limit to 100,000. On Python 3.11, deeply nested JSON from anyone then
# overflows the C stack and kills the process, where it should raise RecursionError.
sys.setrecursionlimit(EVM_RECURSION_LIMIT)


class ReadingState(PragueState):
    def set_system_contracts(self) -> None:
        """py-evm reads them on every start, which fails on a database that holds only proofs."""


class StateSource(Source):
    """Runs every block by Prague's rules. What the database lacks is an error, never a zero."""

    state_class: type[ReadingState] = ReadingState

    def __init__(self, db: AtomicDatabaseAPI, chain_id: int) -> None:
        self.db = db
        self.chain_id = chain_id

    async def balance(self, address: Address, at: Block) -> int:
        with self._state(at) as state:
            return state.get_balance(RawAddress(address.raw))

    async def nonce(self, address: Address, at: Block) -> int:
        with self._state(at) as state:
            return state.get_nonce(RawAddress(address.raw))

    async def code(self, address: Address, at: Block) -> bytes:
        with self._state(at) as state:
            return state.get_code(RawAddress(address.raw))

    async def storage(self, address: Address, slot: int, at: Block) -> int:
        with self._state(at) as state:
            return state.get_storage(RawAddress(address.raw), slot)

    async def call(self, to: Address, data: bytes, at: Block) -> bytes | Reverted:
        return self.called(to, data, at)

    def called(self, to: Address, data: bytes, at: Block) -> bytes | Reverted:
        with self._state(at) as state:
            return _run(state, CALLER, to, data, CALL_GAS)

    async def simulate(self, trial: Trial, at: Block) -> bytes | Reverted:
        return self.simulated(trial, at)

    def simulated(self, trial: Trial, at: Block) -> bytes | Reverted:
        with self._state(at) as state:
            for address in trial.probes:
                state.set_code(RawAddress(address.raw), probe_code())
            for address, slot, value in trial.storage:
                state.set_storage(RawAddress(address.raw), slot, value)
            state.lock_changes()
            return _run(state, RawAddress(trial.sender.raw), trial.to, trial.data, TRIAL_GAS)

    async def sweep(self, tokens: Sequence[Address], holder: Address, at: Block) -> list[Address]:
        """Proofs hold only the tokens that were read, so one that they lack is passed over."""
        held = []
        for token in tokens:
            with suppress(ReadError):
                if await self.code(token, at):
                    asked = abi.encode_call("balanceOf(address)", holder)
                    held += [token] if abi.uint(await self.call(token, asked, at)) else []
        return held

    def ancestor_hashes(self, at: Block) -> Iterator[Hash32]:
        """For `BLOCKHASH`, from the parent backwards. If it just ended, py-evm would read zero."""
        yield Hash32(_bytes(at.header["parentHash"]))
        message = Phrase(
            "the call reads the hash of a block before {block}, which this source lacks",
            block=at.number,
        )
        raise ReadError("ancestor_missing", message, "Read it from a node.")

    @contextmanager
    def _state(self, at: Block) -> Iterator[ReadingState]:
        """A fresh state for each read. It is never persisted, so a call's writes end with it."""
        root = Hash32(_bytes(at.header["stateRoot"]))
        try:
            yield self.state_class(self.db, self._context(at), root)
        except EVMMissingData as missing:
            raise ReadError(
                "state_missing",
                Phrase("this source lacks part of the state of block {block}", block=at.number),
                "Read it from a node that has that block's state.",
            ) from missing

    def _context(self, at: Block) -> ExecutionContext:
        header = at.header
        difficulty = int(header["difficulty"], 16)
        return ExecutionContext(
            coinbase=RawAddress(_bytes(header["miner"])),
            timestamp=int(header["timestamp"], 16),
            block_number=BlockNumber(int(header["number"], 16)),
            difficulty=difficulty,
            # Before the merge, the opcode that is now PREVRANDAO gave the difficulty.
            mix_hash=Hash32(difficulty.to_bytes(32) if difficulty else _bytes(header["mixHash"])),
            gas_limit=int(header["gasLimit"], 16),
            prev_hashes=self.ancestor_hashes(at),
            chain_id=self.chain_id,
            base_fee_per_gas=0,
            excess_blob_gas=int(header.get("excessBlobGas", "0x0"), 16),
        )


def _run(
    state: ReadingState, sender: RawAddress, to: Address, data: bytes, gas: int
) -> bytes | Reverted:
    gas -= _intrinsic_gas(data)
    if gas < 0:
        return Reverted()
    target = RawAddress(to.raw)
    # EIP-2929 and EIP-3651. py-evm sees to the precompiles and to a delegate.
    for address in (sender, target, state.coinbase):
        state.mark_address_warm(address)
    code, delegate = PragueTransactionExecutor(state).get_code_at_address(target)
    message = Message(
        gas=gas,
        to=target,
        sender=sender,
        value=0,
        data=data,
        code=code,
        is_delegation=delegate is not None,
    )
    context = state.get_transaction_context_class()(gas_price=0, origin=sender)
    computation = state.computation_class.apply_message(state, message, context)
    if computation.is_success:
        return bytes(computation.output)
    return Reverted(bytes(computation.output) if isinstance(computation.error, Revert) else b"")


def _intrinsic_gas(data: bytes) -> int:
    zeros = data.count(0)
    return GAS_TX + GAS_TXDATAZERO * zeros + _GAS_PER_NONZERO_BYTE * (len(data) - zeros)


def _bytes(text: str) -> bytes:
    return bytes.fromhex(text[2:])

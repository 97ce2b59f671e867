"""py-evm, made to stop wherever it might answer differently from the chain's own nodes.

To the EVM, an opcode or precompile from a later fork is an ordinary failure, which a caller may
even catch. Here it ends the replay as "cannot prove".
"""

from collections.abc import Callable
from typing import Any

from eth.abc import ComputationAPI, MessageAPI, StateAPI, TransactionContextAPI
from eth.db.account import AccountDB
from eth.vm import opcode_values as op
from eth.vm.forks.prague.computation import PragueComputation
from eth.vm.interrupt import EVMMissingData
from eth_typing import Address as RawAddress

from blockcite.evm.source import ReadError, Unprovable
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.local.state import ReadingState

_INVALID = 0xFE
# Nodes disagree on these in a call that pays no gas.
_PRICES = {op.GASPRICE, op.BASEFEE, op.BLOBBASEFEE}
# Arbitrum answers these for the chain beneath it.
_BLOCK_FIELDS = {op.BLOCKHASH, op.COINBASE, op.NUMBER, op.PREVRANDAO, op.GASLIMIT}
# Osaka changed the price and limits of 0x05. In Python the curve precompiles take minutes on a
# call's gas. Forks and chains add higher ones.
_REFUSED_PRECOMPILES = range(0x05, 0x200)


class Missing(ReadError):
    """The proofs do not reach some state. It says which, so that a collector can fetch it."""

    def __init__(self, address: Address, slot: int | None) -> None:
        what = (
            address
            if slot is None
            else Phrase("slot {slot:#x} of {address}", slot=slot, address=address)
        )
        message = Phrase("there is no valid proof of {what}", what=what)
        super().__init__("state_missing", message, "Verify it online.")
        self.address, self.slot = address, slot


class _Accounts(AccountDB):
    """Names what is missing. Every read passes here, so it uses no slower context manager."""

    def _get_encoded_account(self, address: RawAddress, from_journal: bool = True) -> bytes:
        try:
            return super()._get_encoded_account(address, from_journal)
        except EVMMissingData:
            raise Missing(Address.of(address), None) from None

    def get_code(self, address: RawAddress) -> bytes:
        try:
            return super().get_code(address)
        except EVMMissingData:
            raise Missing(Address.of(address), None) from None

    def get_storage(self, address: RawAddress, slot: int, from_journal: bool = True) -> int:
        try:
            return super().get_storage(address, slot, from_journal)
        except EVMMissingData:
            raise Missing(Address.of(address), slot) from None


def _opcodes(differing: set[int]) -> dict[int, Any]:
    def refuse(code: int, why: str) -> Callable[..., None]:
        def run(computation: ComputationAPI) -> None:
            raise Unprovable(Phrase("it runs opcode {code:#04x}, {why}", code=code, why=why))

        return run

    unknown = {code: refuse(code, "which is newer than this EVM") for code in range(256)}
    del unknown[_INVALID]
    unsafe = {code: refuse(code, "whose answer differs between nodes") for code in differing}
    return unknown | PragueComputation.opcodes | unsafe


class _Computation(PragueComputation):
    opcodes = _opcodes(_PRICES)

    @classmethod
    def apply_message(
        cls,
        state: StateAPI,
        message: MessageAPI,
        transaction_context: TransactionContextAPI,
        parent_computation: ComputationAPI | None = None,
    ) -> ComputationAPI:
        if (target := int.from_bytes(message.code_address)) in _REFUSED_PRECOMPILES:
            raise Unprovable(
                Phrase(
                    "it calls precompile {target:#x}, which this EVM does not replay", target=target
                )
            )
        return super().apply_message(state, message, transaction_context, parent_computation)


class _ArbitrumComputation(_Computation):
    opcodes = _opcodes(_PRICES | _BLOCK_FIELDS)


class StrictState(ReadingState):
    account_db_class = _Accounts
    computation_class = _Computation

    def share_accounts(self, proven: dict[bytes, bytes]) -> None:
        """Look in `proven` before walking the trie. Only states of one root may share it.

        A call's writes stay in the journal above this cache, since no state is persisted.
        """
        accounts: Any = self._account_db
        accounts._trie_cache._cached_values = proven


class ArbitrumState(StrictState):
    computation_class = _ArbitrumComputation

"""The EIP-7702 authorizations that a transaction carries, and what came of them."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from blockcite.evm.reader import Reader
from blockcite.evm.signers import authority_of
from blockcite.evm.source import ReadError
from blockcite.evm.transactions import Authorization, Transaction
from blockcite.evm.values import ZERO_ADDRESS, Address

MOST_DELEGATIONS = 20
_DESIGNATOR = bytes.fromhex("ef0100")


@dataclass(frozen=True)
class DelegationRow:
    account: Address | None
    """Who signed it. None if the signature is invalid, which voids it."""
    delegate: Address
    """The zero address ends a delegation."""
    chain_id: int
    """0 is every chain."""
    nonce: int
    delegate_now: Address | None
    """Whose code the account runs at the pin. A wrong nonce voids an entry and leaves no mark."""


async def read_delegations(reader: Reader, tx: Transaction) -> list[DelegationRow]:
    async def row(entry: Authorization) -> DelegationRow:
        account, now = authority_of(entry), None
        with suppress(ReadError):
            now = _delegate_in(await reader.code(account)) if account else None
        return DelegationRow(account, entry.delegate, entry.chain_id, entry.nonce, now)

    return await asyncio.gather(*map(row, (tx.authorizations or ())[:MOST_DELEGATIONS]))


def _delegate_in(code: bytes) -> Address | None:
    if len(code) == 23 and code.startswith(_DESIGNATOR):
        return Address.of(code[3:])
    return None if code else ZERO_ADDRESS

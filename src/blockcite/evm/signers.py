"""Who made a signature. Nothing here can sign."""

from functools import lru_cache

from blockcite.evm.transactions import Authorization
from blockcite.evm.values import Address, keccak

_HALF_ORDER = 0x7FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF5D576E7357A4501DDFE92F46681B20A0


def signer_of(message: bytes, y_parity: int, r: int, s: int) -> Address | None:
    return _recovered(keccak(message), y_parity, r, s)


@lru_cache(maxsize=1024)
def _recovered(digest: bytes, y_parity: int, r: int, s: int) -> Address | None:
    """It takes milliseconds, and each part of a report proves the same transactions anew."""
    from eth_keys.datatypes import Signature  # it is slow to import
    from eth_keys.exceptions import BadSignature
    from eth_utils.exceptions import ValidationError

    try:
        key = Signature(vrs=(y_parity, r, s)).recover_public_key_from_msg_hash(digest)
    except (BadSignature, ValidationError, ValueError):
        return None
    return Address.of(key.to_canonical_address())


def authority_of(entry: Authorization) -> Address | None:
    """The account that an EIP-7702 authorization is for, or None if its signature is invalid."""
    import rlp  # it is slow to import

    message = b"\x05" + rlp.encode([entry.chain_id, entry.delegate.raw, entry.nonce])
    return signer_of(message, entry.y_parity, entry.r, entry.s) if entry.s <= _HALF_ORDER else None

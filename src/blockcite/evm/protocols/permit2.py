"""Permit2, which keeps allowances of its own for the tokens that it has been approved for."""

from typing import NamedTuple

from blockcite.evm.abi import address, topic, uint
from blockcite.evm.values import Address, Log

PERMIT2 = (
    Address.parse("0x000000000022D473030F116dDEE9F6B43aC78BA3"),
    Address.parse("0x0000000000225e31D15943971F47aD3022F714Fa"),  # on zkSync
)
UNLIMITED = 2**160 - 1
FAR_OFF = 2**37
"""An expiry from here on is thousands of years away."""

_APPROVAL = topic("Approval(address,address,address,uint160,uint48)")
_PERMIT = topic("Permit(address,address,address,uint160,uint48,uint48)")
_LOCKDOWN = topic("Lockdown(address,address,address)")
GRANTS = (_APPROVAL, _PERMIT)
_SHAPES = {(_APPROVAL, 4, 64), (_PERMIT, 4, 96), (_LOCKDOWN, 2, 64)}


class Approval(NamedTuple):
    owner: Address
    token: Address
    spender: Address
    amount: int
    expires: int | None
    """None where it lasts only for its block, or for longer than a date can say."""
    is_permit: bool


def approval_in(log: Log) -> Approval | None:
    if not log.topics or (log.topics[0], len(log.topics), len(log.data)) not in _SHAPES:
        return None
    words = b"".join(log.topics[1:]) + log.data
    owner, token, spender = (address(words, index) for index in range(3))
    amount, expires = (0, 0) if log.topics[0] == _LOCKDOWN else (uint(words, 3), uint(words, 4))
    if not (owner and token and spender) or amount is None or expires is None:
        return None
    dated = expires if 0 < expires < FAR_OFF else None
    return Approval(owner, token, spender, amount, dated, log.topics[0] == _PERMIT)

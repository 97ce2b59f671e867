"""Uniswap's Permit2, at its usual address."""

import re

from tests.support.anvil import NODE_MODULES
from tests.support.makers.base import NEVER, UNLIMITED, Contract, struct_hash

ADDRESS = "0x000000000022D473030F116dDEE9F6B43aC78BA3"

_SOURCE = NODE_MODULES / "@uniswap/v4-periphery/lib/permit2/test/utils/DeployPermit2.sol"
_DETAILS = "PermitDetails(address token,uint160 amount,uint48 expiration,uint48 nonce)"
_SINGLE = "PermitSingle(PermitDetails details,address spender,uint256 sigDeadline)" + _DETAILS
_PERMITTED = "TokenPermissions(address token,uint256 amount)"
_TRANSFER = (
    "PermitTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline)"
    + _PERMITTED
)


class Permit2(Contract):
    """No token moves through it until its owner has called `enable`."""

    def __init__(self, node):
        super().__init__(node, ADDRESS)
        node.rpc("anvil_setCode", ADDRESS, "0x" + re.search(r'hex"(\w+)"', _SOURCE.read_text())[1])
        node.rpc("evm_mine")  # so that the newest block's state root covers the code

    def enable(self, token, owner):
        """The token's own unlimited approval of Permit2."""
        return self.be_approved(token, UNLIMITED, owner)

    def approve(self, token, owner, spender, amount, expiration=NEVER):
        signature = "approve(address,address,uint160,uint48)"
        return self.attempt(signature, token, spender, amount, expiration, sender=owner)

    def permit(self, token, owner, spender, amount, relayer, expiration=NEVER):
        """The same allowance as `approve` gives, signed by `owner` and sent by `relayer`."""
        getter = "allowance(address,address,address)"
        *_, nonce = self.view(getter, owner, token, spender, returns="(uint160,uint48,uint48)")
        details = (token, amount, expiration, nonce)
        inner = struct_hash(_DETAILS, "(address,uint160,uint48,uint48)", *details)
        digest = struct_hash(_SINGLE, "(bytes32,address,uint256)", inner, spender, NEVER)
        return self.attempt(
            "permit(address,((address,uint160,uint48,uint48),address,uint256),bytes)",
            *(owner, (details, spender, NEVER), self.sign_typed(owner, digest)),
            sender=relayer,
        )

    def transfer_from(self, token, owner, to, amount, spender):
        signature = "transferFrom(address,address,uint160,address)"
        return self.attempt(signature, owner, to, amount, token, sender=spender)

    def signature_transfer(self, token, owner, to, amount, spender):
        """One transfer on `owner`'s signature, with no allowance. Permit2 logs nothing of it."""
        nonce = self.node.head  # any number that the owner has not used
        inner = struct_hash(_PERMITTED, "(address,uint256)", token, amount)
        types = "(bytes32,address,uint256,uint256)"
        signature = self.sign_typed(
            owner, struct_hash(_TRANSFER, types, inner, spender, nonce, NEVER)
        )
        return self.attempt(
            "permitTransferFrom(((address,uint256),uint256,uint256),(address,uint256),address,bytes)",
            *(((token, amount), nonce, NEVER), (to, amount), owner, signature),
            sender=spender,
        )

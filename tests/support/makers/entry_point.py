"""ERC-4337: EntryPoint 0.7 and SimpleAccount."""

from collections import Counter

from eth_utils import keccak

from tests.support.anvil import artifact, calldata
from tests.support.makers.base import ETHER, Contract, fund, sign

_OPERATION = "(address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)"
_GAS_LIMITS = (500_000).to_bytes(16) * 2  # to verify, and to call
_GAS_FEES = (10**9).to_bytes(16) * 2  # the tip, and the most


def _code(name):
    return artifact(f"@account-abstraction/contracts/artifacts/{name}.json")


class SimpleAccount(Contract):
    """`EntryPoint.account` makes one."""

    def __init__(self, node, address, owner):
        super().__init__(node, address)
        self.owner = owner

    def operation(self, inner):
        """One `Call` through `execute`, for `handle_ops`."""
        return self, calldata("execute(address,uint256,bytes)", *inner)

    def batch_operation(self, calls):
        """Several through `executeBatch`, for `handle_ops`."""
        columns = zip(*calls, strict=True)
        return self, calldata("executeBatch(address[],uint256[],bytes[])", *columns)


class EntryPoint(Contract):
    def __init__(self, node):
        super().__init__(node, node.deploy(_code("EntryPoint")))
        self.factory = node.deploy(_code("SimpleAccountFactory"), "(address)", self.address)

    def account(self, owner, wei=ETHER, salt=0):
        """A deployed account that holds `wei`, out of which it also pays for its gas."""
        self.node.send(self.factory, "createAccount(address,uint256)", owner, salt)
        factory = Contract(self.node, self.factory)
        address = factory.view("getAddress(address,uint256)", owner, salt, returns="address")
        fund(self.node, address, wei)
        return SimpleAccount(self.node, address, owner)

    def handle_ops(self, operations, bundler=None):
        """An operation whose call reverts logs `success = false`, and any revert data."""
        bundler, earlier, signed = bundler or self.node.accounts[0], Counter(), []
        for account, data in operations:
            nonce = self.view("getNonce(address,uint192)", account.address, 0)
            signed.append(self._signed(account, nonce + earlier[account.address], data))
            earlier[account.address] += 1
        signature = f"handleOps({_OPERATION}[],address)"
        return self.attempt(signature, signed, bundler, sender=bundler, gas=15_000_000)

    def _signed(self, account, nonce, data):
        fields = (account.address, nonce, b"", data, _GAS_LIMITS, 50_000, _GAS_FEES, b"")
        digest = self.view(f"getUserOpHash({_OPERATION})", (*fields, b""), returns="bytes32")
        message = keccak(b"\x19Ethereum Signed Message:\n32" + digest)
        return (*fields, sign(self.node, account.owner, message))

"""Safe 1.5.0 and MultiSend."""

from eth_abi.packed import encode_packed
from eth_utils import to_checksum_address

from tests.support.anvil import artifact, calldata
from tests.support.makers.base import NOBODY, Contract, call, fund, sign

_CALL, _DELEGATECALL = 0, 1
_FIELDS = "address,uint256,bytes,uint8,uint256,uint256,uint256,address,address"


def _deploy(node, name, folder="."):
    root = "@safe-global/safe-smart-account/build/artifacts/contracts"
    return node.deploy(artifact(f"{root}/{folder}/{name}.sol/{name}.json"))


class Safe(Contract):
    """A proxy with one owner, holding `wei`. With `l2`, it logs each transaction in full.

    The owner signs, and also sends unless `sender` is named. `creation` is the factory's receipt.
    """

    def __init__(self, node, owner=None, l2=False, wei=0):
        self.owner = owner or node.accounts[0]
        self.singleton = _deploy(node, "SafeL2" if l2 else "Safe")
        self.factory = _deploy(node, "SafeProxyFactory", "proxies")
        self.multi_send = _deploy(node, "MultiSend", "libraries")
        setup = calldata(
            "setup(address[],uint256,address,bytes,address,address,uint256,address)",
            *([self.owner], 1, NOBODY, b"", NOBODY, NOBODY, 0, NOBODY),
        )
        create = "createProxyWithNonce(address,bytes,uint256)"
        self.creation = node.send(self.factory, create, self.singleton, setup, 0)
        super().__init__(node, to_checksum_address(self.creation["logs"][0]["address"]))
        if wei:
            fund(node, self.address, wei)

    def execute(self, inner, sender=None):
        """If the `Call` fails, so does the transaction."""
        return self._execute(inner, _CALL, 0, sender)

    def execute_or_log_failure(self, inner, sender=None):
        """With `safeTxGas` set, a `Call` that fails logs `ExecutionFailure` and does not revert."""
        return self._execute(inner, _CALL, 1_000_000, sender)

    def borrow_code(self, inner):
        return self._execute(inner, _DELEGATECALL, 0, None)

    def batch(self, calls, sender=None, log_failure=False):
        packed = b"".join(
            encode_packed(
                ["uint8", "address", "uint256", "uint256", "bytes"],
                [_CALL, to, value, len(data), data],
            )
            for to, value, data in calls
        )
        inner = call(self.multi_send, "multiSend(bytes)", packed)
        return self._execute(inner, _DELEGATECALL, 1_000_000 if log_failure else 0, sender)

    def enable_module(self, module):
        """Any address can be a module, so one of anvil's accounts will do."""
        return self.execute(call(self.address, "enableModule(address)", module))

    def execute_from_module(self, module, inner):
        """A `Call` that fails logs `ExecutionFromModuleFailure`, and does not revert."""
        signature = "execTransactionFromModule(address,uint256,bytes,uint8)"
        return self.attempt(signature, *inner, _CALL, sender=module)

    def _execute(self, inner, operation, safe_tx_gas, sender):
        fields = (*inner, operation, safe_tx_gas, 0, 0, NOBODY, NOBODY)
        getter = f"getTransactionHash({_FIELDS},uint256)"
        digest = self.view(getter, *fields, self.view("nonce()"), returns="bytes32")
        signature = sign(self.node, self.owner, digest)
        return self.attempt(
            f"execTransaction({_FIELDS},bytes)", *fields, signature, sender=sender or self.owner
        )

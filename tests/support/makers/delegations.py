"""EIP-7702: transactions of type 4."""

import time
from typing import NamedTuple

from eth_account import Account
from eth_utils import keccak, to_checksum_address

from tests.support.makers.base import ETHER, NOBODY, Call, fund


class Mixed(NamedTuple):
    """A receipt, and the signers of its authorizations, in their order."""

    receipt: dict
    sender: str
    sponsored: str
    cleared: str
    invalid: str


class Delegations:
    """Signers are new keys, so that anvil's own accounts never get code."""

    def __init__(self, node):
        self.node, self.chain_id = node, int(node.rpc("eth_chainId"), 16)
        self._signers = 0

    def signer(self, wei=0):
        """A new `LocalAccount`."""
        self._signers += 1
        signer = Account.from_key(keccak(text=f"signer {self._signers} at {self.node.head}"))
        if wei:
            fund(self.node, signer.address, wei)
        return signer

    def authorization(self, signer, delegate, nonce_ahead=0, chain_id=None):
        """`NOBODY` as the delegate clears. A signer who also sends needs `nonce_ahead=1`.

        The node skips one with any other nonce, or with a `chain_id` that is not its own or 0.
        """
        chain_id = self.chain_id if chain_id is None else chain_id
        nonce = self._nonce(signer) + nonce_ahead
        return signer.sign_authorization({"chainId": chain_id, "address": delegate, "nonce": nonce})

    def send(self, sender, authorizations, inner=None):
        """With no `Call`, it sends nothing to `accounts[0]`."""
        to, value, data = inner or Call(self.node.accounts[0])
        fields = {"type": 4, "chainId": self.chain_id, "nonce": self._nonce(sender)}
        fields |= {"gas": 1_000_000, "maxFeePerGas": 10**10, "maxPriorityFeePerGas": 10**9}
        fields |= {"to": to, "value": value, "data": data, "authorizationList": authorizations}
        raw = sender.sign_transaction(fields).raw_transaction
        tx_hash = self.node.rpc("eth_sendRawTransaction", raw.to_0x_hex())
        while not (receipt := self.node.rpc("eth_getTransactionReceipt", tx_hash)):
            time.sleep(0.001)
        return receipt

    def mixed(self, delegate, inner=None):
        """Four authorizations: the sender's, a sponsored one, a clearing, and a wrong nonce."""
        sender, sponsored, cleared, invalid = (self.signer(wei) for wei in (ETHER, 0, 0, 0))
        self.send(sender, [self.authorization(cleared, delegate)])
        authorizations = [
            self.authorization(sender, delegate, nonce_ahead=1),
            self.authorization(sponsored, delegate),
            self.authorization(cleared, NOBODY),
            self.authorization(invalid, delegate, nonce_ahead=7),
        ]
        receipt = self.send(sender, authorizations, inner)
        return Mixed(receipt, sender.address, sponsored.address, cleared.address, invalid.address)

    def delegate_of(self, address):
        code = self.node.rpc("eth_getCode", address, "latest")
        return to_checksum_address(code[8:]) if code.startswith("0xef0100") else None

    def _nonce(self, signer):
        return int(self.node.rpc("eth_getTransactionCount", signer.address, "latest"), 16)

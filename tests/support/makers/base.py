"""What the makers' modules share."""

from functools import cache
from typing import NamedTuple

import eth_abi
from eth_account import Account
from eth_utils import keccak, to_checksum_address

from tests.support.anvil import calldata, encode

ETHER = 10**18
UNLIMITED = 2**256 - 1
NEVER = 2**48 - 1
"""A deadline that fits Permit2's `uint48`."""
NOBODY = "0x" + "00" * 20

_MNEMONIC = "test test test test test test test test test test test junk"  # anvil's default


class Call(NamedTuple):
    """What a wallet contract is asked to do. With no data, it is a payment."""

    to: str
    value: int = 0
    data: bytes = b""


def call(to, signature, *args, value=0):
    return Call(to, value, calldata(signature, *args))


class Contract:
    def __init__(self, node, address):
        self.node, self.address = node, address

    def attempt(self, signature, *args, sender=None, value=0, gas=5_000_000):
        """Like `Anvil.send`, but the transaction may fail."""
        fields = {"from": sender or self.node.accounts[0], "value": hex(value), "gas": hex(gas)}
        data = "0x" + calldata(signature, *args).hex()
        return self.node.transact(to=self.address, data=data, **fields)

    def view(self, signature, *args, returns="uint256"):
        request = {"to": self.address, "data": "0x" + calldata(signature, *args).hex()}
        reply = self.node.rpc("eth_call", request, "latest")
        (value,) = eth_abi.decode([returns], bytes.fromhex(reply[2:]))
        return to_checksum_address(value) if returns == "address" else value

    def be_approved(self, token, amount, owner=None):
        return self.node.send(token, "approve(address,uint256)", self.address, amount, sender=owner)

    def sign_typed(self, signer, digest):
        """An EIP-712 signature of a struct's hash, in this contract's domain."""
        domain = self.view("DOMAIN_SEPARATOR()", returns="bytes32")
        return sign(self.node, signer, keccak(b"\x19\x01" + domain + digest))


class Token(Contract):
    """Any ERC-20 token. `mint` needs one of ours."""

    def mint(self, to, amount):
        return self.attempt("mint(address,uint256)", to, amount)

    def transfer(self, to, amount, sender=None):
        return self.attempt("transfer(address,uint256)", to, amount, sender=sender)

    def approve(self, spender, amount, sender=None):
        return self.attempt("approve(address,uint256)", spender, amount, sender=sender)

    def transfer_from(self, owner, to, amount, sender=None):
        signature = "transferFrom(address,address,uint256)"
        return self.attempt(signature, owner, to, amount, sender=sender)

    def balance_of(self, holder):
        return self.view("balanceOf(address)", holder)


def struct_hash(definition, types, *values):
    """EIP-712's `hashStruct`. A nested struct is given as its own hash."""
    return keccak(keccak(text=definition) + encode(types, *values))


def sign(node, signer, digest):
    """The 65 bytes r, s and v, from one of anvil's accounts."""
    return bytes(_account(node.accounts.index(signer)).unsafe_sign_hash(digest).signature)


@cache
def _account(index):
    Account.enable_unaudited_hdwallet_features()
    return Account.from_mnemonic(_MNEMONIC, account_path=f"m/44'/60'/0'/0/{index}")


def fund(node, address, amount):
    """By a real payment, as `anvil_setBalance` breaks the newest block's proofs."""
    receipt = node.transact(to=address, value=hex(amount))
    assert receipt["status"] == "0x1"
    return receipt

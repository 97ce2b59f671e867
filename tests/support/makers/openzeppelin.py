"""OpenZeppelin 5, through the subclasses in `contracts/openzeppelin`."""

from tests.support.anvil import artifact, calldata, compiled
from tests.support.makers.base import NEVER, Contract, Token, struct_hash

_PERMIT = "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)"


def _deploy(node, name, *constructor):
    return node.deploy(compiled("openzeppelin")[name], *constructor)


class PermitToken(Token):
    """ERC-2612, with 18 decimals. It fails with custom errors, as `ERC20InsufficientBalance`."""

    def __init__(self, node, name="Permit Token", symbol="PMT"):
        super().__init__(node, _deploy(node, "PermitToken", "(string,string)", name, symbol))

    def permit(self, owner, spender, amount, relayer, deadline=NEVER):
        """Signed by `owner`, sent by `relayer`. A past deadline is `ERC2612ExpiredSignature`."""
        return self.attempt(
            "permit(address,address,uint256,uint256,uint8,bytes32,bytes32)",
            *(owner, spender, amount, deadline, *self.signed(owner, spender, amount, deadline)),
            sender=relayer,
        )

    def signed(self, owner, spender, amount, deadline=NEVER):
        """The v, r and s of the owner's next permit."""
        values = (owner, spender, amount, self.view("nonces(address)", owner), deadline)
        digest = struct_hash(_PERMIT, "(address,address,uint256,uint256,uint256)", *values)
        signed = self.sign_typed(owner, digest)
        return signed[64], signed[:32], signed[32:64]


class Vault(Token):
    """ERC-4626."""

    def __init__(self, node, asset):
        super().__init__(node, _deploy(node, "Vault", "(address)", asset))
        self.asset = asset

    def deposit(self, assets, sender=None, receiver=None):
        sender = sender or self.node.accounts[0]
        self.be_approved(self.asset, assets, sender)
        return self.attempt("deposit(uint256,address)", assets, receiver or sender, sender=sender)

    def withdraw(self, assets, sender=None, receiver=None):
        return self._leave("withdraw", assets, sender, receiver)

    def redeem(self, shares, sender=None, receiver=None):
        return self._leave("redeem", shares, sender, receiver)

    def _leave(self, function, amount, sender, receiver):
        sender = sender or self.node.accounts[0]
        signature = f"{function}(uint256,address,address)"
        return self.attempt(signature, amount, receiver or sender, sender, sender=sender)


class _Collection(Contract):
    def approve_all(self, operator, approved=True, sender=None):
        return self.attempt("setApprovalForAll(address,bool)", operator, approved, sender=sender)


class Nft(_Collection):
    """ERC-721."""

    def __init__(self, node):
        super().__init__(node, _deploy(node, "Nft"))

    def mint(self, to, token_id):
        return self.attempt("mint(address,uint256)", to, token_id)

    def approve(self, spender, token_id, sender=None):
        return self.attempt("approve(address,uint256)", spender, token_id, sender=sender)

    def transfer(self, owner, to, token_id, sender=None):
        signature = "safeTransferFrom(address,address,uint256)"
        return self.attempt(signature, owner, to, token_id, sender=sender or owner)


class MultiToken(_Collection):
    """ERC-1155."""

    def __init__(self, node):
        super().__init__(node, _deploy(node, "MultiToken"))

    def mint(self, to, token_id, amount):
        return self.attempt("mint(address,uint256,uint256)", to, token_id, amount)

    def transfer(self, owner, to, token_id, amount, sender=None):
        signature = "safeTransferFrom(address,address,uint256,uint256,bytes)"
        return self.attempt(signature, owner, to, token_id, amount, b"", sender=sender or owner)

    def transfer_batch(self, owner, to, token_ids, amounts, sender=None):
        signature = "safeBatchTransferFrom(address,address,uint256[],uint256[],bytes)"
        return self.attempt(signature, owner, to, token_ids, amounts, b"", sender=sender or owner)


class UupsProxy(Contract):
    """An ERC-1967 proxy of Ownable code. A stranger's call is `OwnableUnauthorizedAccount`."""

    def __init__(self, node, owner=None):
        self.implementation = _deploy(node, "Upgradeable")
        code = artifact("@openzeppelin/contracts/build/contracts/ERC1967Proxy.json")
        start = calldata("initialize(address)", owner or node.accounts[0])
        super().__init__(node, node.deploy(code, "(address,bytes)", self.implementation, start))

    def upgrade(self, sender=None):
        """To a new copy of the code, which becomes `implementation` if the upgrade succeeds."""
        new = _deploy(self.node, "Upgradeable")
        receipt = self.attempt("upgradeToAndCall(address,bytes)", new, b"", sender=sender)
        if receipt["status"] == "0x1":
            self.implementation = new
        return receipt

    def transfer_ownership(self, to, sender=None):
        return self.attempt("transferOwnership(address)", to, sender=sender)

    def renounce_ownership(self, sender=None):
        return self.attempt("renounceOwnership()", sender=sender)


def built(node, name, *constructor):
    """One that OpenZeppelin ships ready to deploy, such as `TimelockController`."""
    return node.deploy(
        artifact(f"@openzeppelin/contracts/build/contracts/{name}.json"), *constructor
    )

"""Our own contracts in `contracts/calls`, for what no maker's code shows as plainly."""

from tests.support.anvil import compiled
from tests.support.makers.base import Contract, Token


def _deploy(node, name):
    return node.deploy(compiled("calls")[name])


class ApprovalOnSpend(Token):
    """`transfer_from` logs `Approval` and then `Transfer`, unless the allowance is unlimited."""

    def __init__(self, node):
        super().__init__(node, _deploy(node, "ApprovalOnSpend"))


class Payer(Contract):
    """Each method is sent `wei` and passes all of it on, with no log. `helper` is a second copy."""

    def __init__(self, node):
        super().__init__(node, _deploy(node, "Payer"))
        self.helper = _deploy(node, "Payer")

    def forward(self, to, wei, sender=None):
        return self.attempt("forward(address)", to, sender=sender, value=wei)

    def pay_after_caught_revert(self, undone, paid, wei, sender=None):
        """`helper` pays `undone` in a frame that succeeds, and then reverts. `paid` gets it all."""
        signature = "payAfterCaughtRevert(address,address,address)"
        return self.attempt(signature, self.helper, undone, paid, sender=sender, value=wei)

    def pay_by_delegatecall(self, to, wei, sender=None):
        signature = "payByDelegateCall(address,address)"
        return self.attempt(signature, self.helper, to, sender=sender, value=wei)

    def self_destruct(self, heir, wei, sender=None):
        """Since Cancun the code stays, so the contract can be used again."""
        return self.attempt("destroy(address)", heir, sender=sender, value=wei)


class Failing(Contract):
    """Every method fails. Each takes the `sender` and `value` of `attempt`."""

    def __init__(self, node):
        super().__init__(node, _deploy(node, "Failing"))

    def with_reason(self, reason, **options):
        return self.attempt("withReason(string)", reason, **options)

    def with_panic(self, **options):
        """`Panic(0x12)`, a division by zero."""
        return self.attempt("divide(uint256,uint256)", 1, 0, **options)

    def with_custom_error(self, has=1, needs=2, **options):
        """`TooLittle(address who, uint256 has, uint256 needs)`, where `who` is the sender."""
        return self.attempt("withCustomError(uint256,uint256)", has, needs, **options)

    def with_data(self, data, **options):
        """Any bytes as the revert data."""
        return self.attempt("withData(bytes)", data, **options)

    def bare(self, **options):
        return self.attempt("bare()", **options)

    def out_of_gas(self, gas=100_000, **options):
        return self.attempt("spin()", gas=gas, **options)


class Stranger(Contract):
    """Its functions are in no table, so only what they leave behind can explain them."""

    def __init__(self, node):
        super().__init__(node, _deploy(node, "Stranger"))

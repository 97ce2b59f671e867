"""What the built-in table's events mean. Only their names are used: amounts come from transfers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from blockcite.evm.abi.catalog import Decoded
from blockcite.evm.abi.codec import leaves
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import ZERO_ADDRESS, Address, Log
from blockcite.measures.actions import Change, ControlChange, Verb

_VERBS: list[tuple[Verb, str]] = [
    (
        Verb.BRIDGED,
        "ETHBridgeInitiated ERC20BridgeInitiated ETHDepositInitiated ERC20DepositInitiated "
        "TransactionDeposited DepositInitiated WithdrawalInitiated L2ToL1Tx MessagePassed "
        "LockedEther LockedERC20 DepositForBurn FundsDeposited V3FundsDeposited TransferSent "
        "TransferSentToL2 OFTSent SendToChain LiFiTransferStarted SocketBridge "
        "BridgehubDepositInitiated BridgehubDepositBaseTokenInitiated TokensBridgingInitiated",
    ),
    (
        Verb.BRIDGED_IN,
        "ETHBridgeFinalized ERC20BridgeFinalized ETHWithdrawalFinalized ERC20WithdrawalFinalized "
        "DepositFinalized ExitedEther ExitedERC20 MintAndWithdraw FilledRelay FilledV3Relay "
        "OFTReceived TokensBridged TransferFromL1Completed",
    ),
    (Verb.BORROWED, "Borrow"),
    (Verb.REPAID, "Repay RepayBorrow"),
    (
        Verb.DEPOSITED,
        "Supply SupplyCollateral Deposit Deposited Staked Stake Submitted AddLiquidity "
        "IncreaseLiquidity LiquidityAdded",
    ),
    (
        Verb.WITHDREW,
        "Withdraw WithdrawCollateral Withdrawn Withdrawal Redeem Redeemed Unstaked "
        "RemoveLiquidity RemoveLiquidityOne RemoveLiquidityImbalance DecreaseLiquidity "
        "LiquidityRemoved Collect",
    ),
    (Verb.CLAIMED, "Claimed Claim RewardPaid RewardClaimed RewardsClaimed ClaimRewards"),
    # Of a pool or a lender. These come last, as their tokens log the same names beside the above.
    (Verb.DEPOSITED, "Mint"),
    (Verb.WITHDREW, "Burn"),
]
_BY_NAME = {
    name: (rank, verb) for rank, (verb, names) in enumerate(_VERBS) for name in names.split()
}
_TRADES = (
    *("TokenExchange", "TokenExchangeUnderlying", "Trade", "Fill", "OrderFilled", "LOG_SWAP"),
    *("TransformedERC20", "RfqOrderFilled", "OtcOrderFilled", "LimitOrderFilled"),
)
_BENEFICIARIES = (
    *("onBehalfOf", "onBehalf", "beneficiary", "receiver", "recipient", "withdrawAddress"),
    *("owner", "to"),
)
_CHANGES = {
    "Upgraded(address)": (Change.UPGRADE, 0),
    "ChangedMasterCopy(address)": (Change.UPGRADE, 0),
    "OwnershipTransferred(address,address)": (Change.OWNER, 1),
    "AdminChanged(address,address)": (Change.ADMIN, 1),
    "AddedOwner(address)": (Change.SIGNER_ADDED, 0),
    "RemovedOwner(address)": (Change.SIGNER_REMOVED, 0),
    "EnabledModule(address)": (Change.MODULE, 0),
    "RoleGranted(bytes32,address,address)": (Change.ROLE, 1),
}
"""With the place of the address that each is about."""


@dataclass(frozen=True)
class Known:
    """A log that the built-in table decodes."""

    log: Log
    decoded: Decoded

    @property
    def name(self) -> str:
        return self.decoded.signature.name

    @property
    def is_trade(self) -> bool:
        return self.name in ("Swap", "Swapped", *_TRADES)

    @cached_property
    def _values(self) -> list[object]:
        return [leaf.value for leaf in leaves(self.decoded.signature.inputs, self.decoded.values)]

    @cached_property
    def parties(self) -> list[Address]:
        return [value for value in self._values if isinstance(value, Address)]

    @cached_property
    def amounts(self) -> list[int]:
        return [value for value in self._values if type(value) is int]

    @property
    def beneficiary(self) -> Address | None:
        fields = (*_BENEFICIARIES, "user") if self.name == "Repay" else _BENEFICIARIES
        named = (self.decoded.named.get(field) for field in fields)
        return next((x for x in named if isinstance(x, Address) and x != ZERO_ADDRESS), None)


def with_verbs(known: Sequence[Known]) -> list[tuple[Verb, Known]]:
    """Those that name a deed, the most telling first."""
    named = sorted((k for k in known if k.name in _BY_NAME), key=lambda k: _BY_NAME[k.name][0])
    return [(_BY_NAME[each.name][1], each) for each in named]


def control_changes(
    tx: Transaction, known: Sequence[Known]
) -> Iterator[tuple[ControlChange, Address]]:
    """Without those by which a new contract sets itself up."""
    new = {tx.created, *(each.log.address for each in known if _is_a_beginning(each))}
    for each in known:
        log, decoded = each.log, each.decoded
        change, place = _CHANGES.get(decoded.signature.canonical, (None, 0))
        if change and log.address not in new and isinstance(to := decoded.values[place], Address):
            yield ControlChange(tx.hash, tx.block, log.address, change, log.position), to


def _is_a_beginning(known: Known) -> bool:
    first = known.decoded.values[:1]
    if known.name in ("OwnershipTransferred", "AdminChanged"):
        return first == (ZERO_ADDRESS,)
    return known.name == "SafeSetup" or (known.name == "Initialized" and first == (1,))

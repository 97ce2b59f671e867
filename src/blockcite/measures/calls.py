"""What a transaction asked for: its functions, its operations for accounts, and its delegations."""

from dataclasses import dataclass
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.language import Say
from blockcite.measures.base import AssetAmount
from blockcite.measures.cast import Recheck, Take
from blockcite.measures.transactions import InTransaction, outcome
from blockcite.runtime.facts import Fact, Kind

OperationKind = Literal["safe", "safe_module", "user_operation"]
ENTRY_POINTS = (
    Address.parse("0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789"),  # 0.6
    Address.parse("0x0000000071727De22E5E9d8BAf0edAc6f37da032"),  # 0.7
    Address.parse("0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108"),  # 0.8
)
_LONGEST_SHOWN = 50


@dataclass(frozen=True)
class CalledFunction(InTransaction):
    """Its value is a signature, a failed call with its arguments, or else a bare selector."""

    id = "function"
    value_kind = Kind.ID
    position: int
    """0 is the transaction's own call. The others are calls that its data asks an account for."""
    caller: Address
    to: Address
    moved_nothing: bool = False
    """It asked a token for a transfer, and none was logged. Some return false and do not revert."""
    is_delegate: bool = False

    @property
    def name(self) -> str:
        return f"function:{self.position}"

    def display(self, say: Say, fact: Fact) -> str:
        has_values = "=" in fact.value
        is_long = not (fact.text or has_values) and len(fact.value) > _LONGEST_SHOWN
        return f"{fact.value.partition('(')[0]}(…)" if is_long else fact.plain

    def happening(self, say: Say) -> str:
        names = {"caller": self.caller, "to": self.to}
        claim = say("{caller} called {value} on {to}", **names)
        if self.is_delegate:
            return say(
                "its data has {caller} run {value} by DELEGATECALL, which gives the code at {to} "
                "full control of that account",
                **names,
            )
        if self.position:
            claim = say("its data has {caller} call {value} on {to}", **names)
        return (
            say("{claim}, which logged no transfer", claim=claim) if self.moved_nothing else claim
        )

    def cast(self, block: int) -> Recheck:
        return Recheck([("tx", self.tx_hash, "input")], Take.SOURCE)


@dataclass(frozen=True)
class FailedPayment(InTransaction, AssetAmount):
    id = "failed_payment"
    position: int
    caller: Address
    to: Address
    asset: Asset

    @property
    def name(self) -> str:
        return f"unpaid:{self.position}"

    def happening(self, say: Say) -> str:
        return say("{a} was to pay {value} to {b}, and did not", a=self.caller, b=self.to)


@dataclass(frozen=True)
class Operation(InTransaction):
    """Whether something that it ran for an account succeeded, as a log says."""

    id = "operation"
    value_kind = Kind.STATUS
    account: Address
    kind: OperationKind
    log_index: int
    emitter: Address

    @property
    def name(self) -> str:
        return f"operation:{self.log_index}"

    def display(self, say: Say, fact: Fact) -> str:
        return outcome(say, fact)

    def happening(self, say: Say) -> str:
        names = {"account": self.account, "emitter": self.emitter}
        if self.kind == "user_operation" and self.emitter not in ENTRY_POINTS:
            return say(
                "by the log of {emitter}, which is no EntryPoint that is known here, "
                "the user operation of {account} {value}",
                **names,
            )
        return {
            "safe": say("the Safe transaction of {account} {value}", **names),
            "safe_module": say("a module's call from the Safe {account} {value}", **names),
            "user_operation": say(
                "the user operation of {account} {value}, as {emitter} logged", **names
            ),
        }[self.kind]


@dataclass(frozen=True)
class Delegation(InTransaction):
    """An EIP-7702 authorization. Its value is the address whose code the account is to run."""

    id = "delegation"
    account: Address
    position: int
    is_clearing: bool
    is_for_this_chain: bool

    @property
    def name(self) -> str:
        return f"delegation:{self.position}"

    def happening(self, say: Say) -> str:
        claim = say("{account} signed a delegation to the code at {value}", account=self.account)
        if self.is_clearing:
            claim = say("{account} signed to end its delegation ({value})", account=self.account)
        if self.is_for_this_chain:
            return claim
        return say("{claim}, which is for another chain and void here", claim=claim)

    def cast(self, block: int) -> Recheck:
        return Recheck([("tx", self.tx_hash)], Take.SOURCE)


@dataclass(frozen=True)
class DelegateNow(InTransaction):
    """Whose code a signer of an authorization runs at the pin. The zero address is nobody's."""

    id = "delegate_now"
    account: Address

    @property
    def name(self) -> str:
        return f"delegate:{self.account}"

    def display(self, say: Say, fact: Fact) -> str:
        if fact.value == ZERO_ADDRESS:
            return say("no code")
        return say("the code at {address}", address=fact.value)

    def happening(self, say: Say) -> str:
        return say("at the pinned block, {account} runs {value}", account=self.account)

    def wording(self, say: Say) -> str:
        return say("At the pinned block, {account} runs {value}", account=self.account)

    def short_wording(self, say: Say) -> str:
        return self.wording(say)

    def cast(self, block: int) -> Recheck:
        return Recheck([("code", self.account, "--block", block)], Take.SOURCE)


@dataclass(frozen=True)
class OtherLog(InTransaction):
    """A log that is no transfer or approval. Its value is the event, or else its topic."""

    id = "log"
    value_kind = Kind.ID
    log_index: int
    emitter: Address
    is_decoded: bool

    @property
    def name(self) -> str:
        return f"{'decoded' if self.is_decoded else 'undecoded'}:{self.log_index}"

    def happening(self, say: Say) -> str:
        if self.is_decoded:
            return say("{emitter} logged {value}", emitter=self.emitter)
        return say("{emitter} logged an unknown event with the topic {value}", emitter=self.emitter)


@dataclass(frozen=True)
class LeftOut(InTransaction):
    id = "left_out"
    value_kind = Kind.COUNT

    def happening(self, say: Say) -> str:
        return say("rows that were left out for length number {value}")

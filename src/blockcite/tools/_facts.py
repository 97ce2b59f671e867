"""Facts that several tools issue. `verify` compares wording, so it is part of the report format."""

from dataclasses import replace

from blockcite.evm import abi
from blockcite.evm.chains import NATIVE_DECIMALS
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Amount
from blockcite.runtime import Fact, Status, ToolError, Untrusted


def coin_fact(reader: Reader, name: str, wording: str, subject: str, wei: int) -> Fact:
    value = Amount.of(wei, NATIVE_DECIMALS).amount or ""
    return Fact(wording, value, reader.chain.coin, "amount", subject, name)


def token_fact(
    task: ChainTask,
    reader: Reader,
    name: str,
    wording: str,
    subject: str,
    token: Address,
    amount: Amount,
) -> Fact:
    """Only the trusted list can give a token's unit a name. Any other goes by its address."""
    symbol = reader.chain.symbols.get(token)
    if amount.amount is None:
        unit = task.say("base units of token {token}", token=token)
        return Fact(wording, amount.raw_amount, unit, "raw_amount", subject, name)
    unit = symbol or task.say("units of token {token}", token=token)
    return Fact(wording, amount.amount, unit, "amount", subject, name)


def address_fact(name: str, wording: str, subject: str, address: Address) -> Fact:
    return Fact(wording, address, None, "address", subject, name)


def label_fact(task: ChainTask, token: Address, field: str, label: Untrusted) -> Fact:
    if field == "name":
        wording = task.say("Token {token} gives its name as {value}", token=token)
    else:
        wording = task.say("Token {token} gives its symbol as {value}", token=token)
    return Fact.of_text(wording, label, subject=token, name=f"{field}:{token}")


def at_least(task: ChainTask, fact: Fact, first: int, last: int) -> Fact:
    """The same fact, as the lower bound that an incomplete scan gives."""
    shown = replace(fact, value="{value}").shown
    display = task.say(
        "at least {shown} in blocks {first} to {last}", shown=shown, first=first, last=last
    )
    return replace(fact, display=display, partial=True)


def no_decimals(task: ChainTask, token: Address) -> str:
    return task.say(
        "Token {token} states no usable decimals, so only its raw amounts are known.", token=token
    )


async def not_a(reader: Reader, what: str, address: Address, reply: abi.Reply) -> ToolError:
    """The error for an address that does not answer as the kind of contract it was taken for."""
    if not await reader.code(address):
        message = f"there is no contract at {address} in block {reader.block.number}"
        return ToolError(Status.NOT_FOUND, "no_contract", message, "Check the address and chain.")
    message = f"the contract at {address} does not answer as {what}"
    return ToolError(
        Status.NOT_FOUND, "wrong_kind", message, "Do not retry.", detail=abi.revert_reason(reply)
    )

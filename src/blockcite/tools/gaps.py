"""Gaps that several tools leave."""

from blockcite.evm.values import Address
from blockcite.runtime import Task
from blockcite.runtime.gaps import Gap, note


def no_decimals(task: Task, token: Address) -> Gap:
    text = task.say(
        "Token {token} states no usable decimals, so only its raw amounts are known.", token=token
    )
    return note(token, text)


def not_a_token(task: Task, token: Address) -> Gap:
    text = task.say(
        "{token} does not answer as a token, so its transfers may be forged.", token=token
    )
    return note(token, text)


def hidden_code(task: Task, address: Address) -> Gap:
    text = task.say(
        "{address} can run code that was not found, so what that code can do is unknown.",
        address=address,
    )
    return note(address, text)

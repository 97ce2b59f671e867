"""How a measure is read again with Foundry's `cast`, without blockcite."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from blockcite.evm.assets import Asset

Command = Sequence[object]
"""The arguments of one `cast`, which takes its endpoint from ETH_RPC_URL."""

_PLAIN_WORD = re.compile(
    r"--(block|from-block|to-block|address)|\w*|-[0-9]+"
    r"|\w+\([\w(),\[\] ]*\)"  # a signature
    r"""|["\[(](?:(?!['\\])[ -~])*""",  # text in quotes, an array or a tuple
    re.A,
)


class Take(StrEnum):
    """Where the value is in what the commands print."""

    ALL = "all"
    FIRST = "first"
    SECOND = "second"
    LOG = "log"
    SUM = "sum"
    COUNT = "count"
    SLOT = "slot"
    POSITION = "position"
    """Among the values returned, where the claim says."""
    EVENT = "event"
    """It is decoded from one log."""
    LOGS = "logs"
    """How many logs there are."""
    SOURCE = "source"
    """It is worked out from that."""


class Recheck(NamedTuple):
    commands: Sequence[Command]
    take: Take = Take.ALL
    decimals: int | Asset = 0
    """By how many places the point moves, or the asset whose decimals say."""
    log_index: int | None = None


def is_plain_word(word: str) -> bool:
    """Whether it is a known flag or a value, and stays one between any shell's single quotes."""
    return bool(_PLAIN_WORD.fullmatch(word))


def cast_call(
    contract: str,
    function: str,
    *arguments: object,
    block: int,
    take: Take = Take.ALL,
    decimals: int | Asset = 0,
) -> Recheck:
    """One view, with `function` as `cast` takes it: `"balanceOf(address)(uint256)"`."""
    return Recheck([("call", contract, function, *arguments, "--block", block)], take, decimals)


def cast_balance(holder: str, asset: Asset, block: int) -> Recheck:
    if asset.token is None:
        return Recheck([("balance", holder, "--block", block)], decimals=asset)
    function = "balanceOf(address)(uint256)"
    return cast_call(asset.token, function, holder, block=block, decimals=asset)

"""The commands with which Foundry's `cast` reads a line of evidence again, without blockcite.

A report is a stranger's file and a command gets pasted into a shell. Quoting alone would let
`--rpc-url` through, so a command with any word but a known flag or a plain value is not shown.
"""

import shlex
from dataclasses import dataclass

from blockcite.evm.assets import Asset
from blockcite.evm.chains import NATIVE_DECIMALS
from blockcite.measures.base import ChainMeasure
from blockcite.measures.cast import Command, Take, is_plain_word
from blockcite.measures.tokens import Decimals
from blockcite.report.schema import Evidence
from blockcite.runtime.facts import Kind


@dataclass(frozen=True)
class Commands:
    commands: list[list[str]]
    take: Take
    decimals: int | list[str]
    """By how many places the point moves, or the command that tells."""
    log_index: int | None

    @property
    def script(self) -> list[str]:
        last = [self.decimals] if isinstance(self.decimals, list) else []
        return [shlex.join(["cast", *command]) for command in [*self.commands, *last]]


def recheck(line: Evidence) -> Commands | None:
    measure = line.meaning()
    if line.block is None or not isinstance(measure, ChainMeasure):
        return None
    if (again := measure.cast(line.block)) is None:
        return None
    commands = list(map(_words, again.commands))
    if not all(is_plain_word(word) for command in commands for word in command):
        return None
    return Commands(
        commands, again.take, _decimals(line, line.block, again.decimals), again.log_index
    )


def _decimals(line: Evidence, block: int, stated: int | Asset) -> int | list[str]:
    if isinstance(stated, int):
        return stated
    if stated.token is None:
        return NATIVE_DECIMALS
    if line.kind == Kind.RAW_AMOUNT:
        return 0
    return _words(Decimals(stated.token).cast(block).commands[0])


def _words(command: Command) -> list[str]:
    return [str(word) for word in command]

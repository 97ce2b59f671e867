"""The examples of every command, and the help that shows them. Tests parse and run them."""

import re
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# Spelled out, since importing `demo_addresses` would slow every start.
VARIABLES = {
    "ALICE": "0x80fA5b59f6844A03b512B2284aD539ADDDfD9004",
    "DUSD": "0xCb4A4297e0e8BeFF054C051eAC8911B4303D91db",
    "THEFT": "0xa974c3b2ce72b62cf35be4960f5871284f6f510ba77d59fc69dfc9ab78b1d758",
    "FAILED": "0x7fb08bfc634f1ba2e165a68c0580f4da32c3003eacb9ac4693486f77422b98f8",
}

# A command's first example is the one in `blockcite --help`, where 64 columns are left for it.
_EXAMPLES = r"""
blockcite demo

# What is this address, what is it worth, and who may spend from it?
blockcite profile $ALICE --chain demo --prove --out report.json
# Who controls this token, who holds it, and can it be sold?
blockcite profile $DUSD --chain demo --from-block 0
# Why did this transaction fail?
blockcite profile $FAILED --chain demo-full
# What has changed since 11 February?
blockcite profile $ALICE --chain demo --since 2026-02-11

blockcite statement $ALICE --chain demo --since 2026-02-01
# One month, as a spreadsheet
blockcite statement $ALICE --chain demo --csv february.csv \
  --since 2026-02-01 --until 2026-02-28

blockcite trace $THEFT --chain demo-full --hops 4
# All that left an address after a block
blockcite trace $ALICE --chain demo --since 12

blockcite read $DUSD 'owner()(address)' --chain demo
blockcite read $DUSD 'balanceOf(address)(uint256)' $ALICE --chain demo

blockcite events $DUSD --chain demo \
  'Approval(address indexed, address indexed, uint256)'

# Read every line again. `profile --prove --out FILE` saves such a report.
blockcite verify report.json
# With no endpoint, from the proofs in the file
blockcite verify report.json --offline

blockcite report report.json --format html --out report.html
blockcite report report.json --format markdown

blockcite web --chain demo

# The key is in OPENAI_API_KEY, and NAME is one of your provider's models.
blockcite ask "What does $ALICE hold?" \
  --chain demo --model openai:NAME
blockcite ask "Who may spend from it?" --continue report.json \
  --chain demo --model openai:NAME

blockcite mcp config claude-desktop --chain demo
blockcite mcp serve --chain demo --http
blockcite mcp pin notes -- python3 notes_server.py
blockcite mcp diff notes
blockcite mcp gateway --with notes

blockcite tools list
blockcite tools surface
blockcite tools lint
blockcite tools stats

blockcite lab run --model openai:NAME --sample 3 --repeats 1
blockcite lab show run.jsonl --findings
blockcite lab compare before.jsonl after.jsonl

blockcite sync --address $ALICE --from-block 0 --chain demo

# After `blockcite sync`
blockcite sql 'SELECT count(*) FROM movements' --chain demo

blockcite call get_native_balance --chain demo \
  '{"address": "'$ALICE'", "block": "latest"}'

blockcite doctor --chain demo
# Your own node, and your model
blockcite doctor --rpc http://127.0.0.1:8545 --model openai:NAME

# In a folder that has a blockcite.toml
blockcite trust

blockcite completion bash

blockcite approvals list
# ID is one that `approvals list` shows.
blockcite approvals approve ID
blockcite approvals deny ID --reason 'wrong recipient'
blockcite approvals settle ID --did-not-happen

blockcite todo

blockcite audit show --last 10
blockcite audit export
# The report names a record that the log must still have.
blockcite audit verify --head report.json

# BLOCKCITE_STATE_DSN names the database.
blockcite state copy
"""


class Example(NamedTuple):
    comment: list[str]
    lines: list[str]


def examples(command: str) -> list[Example]:
    """Those of a command such as `blockcite mcp`, or of an action such as `blockcite mcp pin`."""
    found = re.findall(rf"^(#.*\n)?({re.escape(command)}\b.*\n(?: .*\n)*)", _EXAMPLES, re.M)
    return [Example(comment.splitlines(), lines.splitlines()) for comment, lines in found]


def script(command: str) -> list[str]:
    """Its examples as lines to paste, after the variables that they use."""
    lines = [line for each in examples(command) for line in (*each.comment, *each.lines)]
    return [*_assignments(lines), *lines]


def _assignments(lines: Iterable[str]) -> list[str]:
    text = "\n".join(lines)
    return [f"{name}={value}" for name, value in VARIABLES.items() if f"${name}" in text]


class Command(ArgumentParser):
    """Its help ends with its examples, and so does that of each of its actions."""

    def format_help(self) -> str:
        lines = [f"  {line}\n" for line in script(self.prog)]
        return super().format_help() + ("".join(["\nexamples:\n", *lines]) if lines else "")


class Overview(ArgumentParser):
    """argparse can list commands only as one group, and would fold their examples."""

    jobs: dict[str, dict[str, str]]
    """Under each heading, its commands' names and summaries."""

    def format_help(self) -> str:
        listed = list(self._listing())
        lines = [self.format_usage(), self.description or "", *listed, ""]
        lines.append("The examples on the demo chain need no network. Set these first:")
        lines += (f"  {line}" for line in _assignments(listed))
        return "\n".join([*lines, "", self.epilog or "", ""])

    def _listing(self) -> Iterator[str]:
        for job, commands in self.jobs.items():
            yield f"\n{job}:"
            for name, summary in commands.items():
                yield f"  {name:12}{summary}"
                yield from (" " * 16 + line for line in examples(f"{self.prog} {name}")[0].lines)

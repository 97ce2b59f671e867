"""The values that a parameter could sensibly take at this step of a constrained conversation."""

import re
from itertools import permutations
from typing import Any

from blockcite.agent.constrained.nicknames import Nicknames
from blockcite.agent.conversation import Conversation
from blockcite.evm.pasted import names_in
from blockcite.evm.provenance import on_chain
from blockcite.measures.blocks import BlockAtTime, BlockTime
from blockcite.measures.transactions import OfTransaction
from blockcite.runtime import Fact, Task
from blockcite.runtime.facts import Kind
from blockcite.tools.parameters import Part

_NUMBER = r"(?<![0-9A-Za-z])[0-9]+(?![0-9A-Za-z])"
_PERIODS = {
    "hours": "hour|小时",
    "days": "day|天",
    "weeks": "week|周|星期",
    "months": "month|月(?!\\s*\\d)",
    "years": "year|年(?!\\s*\\d)",
}
_HASH_LENGTH = 66


class Mentions:
    """The addresses and hashes that a conversation has met, by nickname."""

    def __init__(self, conversation: Conversation, names: Nicknames) -> None:
        listed = {
            symbol: names.shorten(token)
            for chain in conversation.chains
            for symbol, token in chain.tokens.items()
        }
        question = names.shorten(conversation.task.question)
        words = re.findall(r"[0-9A-Za-z]+", question)
        said = [listed.get(word.upper(), listed.get(word, word)) for word in words]
        self.asked = [name for name in dict.fromkeys(said) if name in names.long]
        """Those that the question names, by address or by trusted symbol."""
        self.hashes = [name for name, long in names.long.items() if len(long) == _HASH_LENGTH]
        addresses = [name for name in names.long if name not in self.hashes]
        labelled = re.findall(r"(?:token|代币) ?(0x[A-Z]+)\b", question, re.I | re.A)
        known = [name for name in addresses if name in (*listed.values(), *labelled)]
        tokens = [name for name in known if name in self.asked]
        others = [name for name in addresses if name not in known]
        self.holders = others if set(others) & set(self.asked) else [*tokens, *others]
        self.tokens = (
            [*tokens, *(n for n in others if n not in self.asked)] if tokens else addresses
        )


def candidates(conversation: Conversation, met: Mentions) -> dict[Part, dict[str, Any]]:
    """A schema for each part that a parameter can play."""
    task = conversation.task
    named = re.findall(r"(?:block|区块|第)\D{0,8}?([0-9]+)", task.question, re.I)
    named = re.findall(_NUMBER, task.question) if named else []
    blocks, since = _blocks_found(task)
    pages = [r.data for r in task.results if on_chain(r.origin).place and isinstance(r.data, dict)]
    listed: dict[Part, list[Any]] = {
        Part.HOLDER: met.holders,
        Part.TOKEN: met.tokens,
        Part.ASSET: [*met.tokens, "native"],
        Part.TOKEN_OR_ANY: [*met.tokens, "any"],
        Part.POOL: [*met.holders, *met.hashes],
        Part.CONTRACT: list(dict.fromkeys([*met.holders, *met.tokens])),
        Part.TRANSACTION: met.hashes,
        Part.NAME: [*ens_names(task.question), *met.holders],
        Part.CHAIN: [chain.id for chain in conversation.chains],
        Part.BLOCK: ["latest", *named, *blocks],
        Part.LAST_BLOCK: ["latest", *named, *blocks[1:]],
        Part.FIRST_BLOCK: since or list(dict.fromkeys([*named, "0"])),
        Part.CURSOR: ["start", *filter(None, (page.get("next_cursor") for page in pages[-1:]))],
        Part.HOPS: [3],
        Part.CITED: [list({r.facts[0].id: 0 for r in task.results if r.facts})],
        Part.UNKNOWN: [[]],  # code lists what failed
    }
    if moments := times_in(task.question):
        listed[Part.MOMENT] = moments
    enums = {part: {"enum": values} for part, values in listed.items()}
    return enums | {Part.EXPRESSION: _expression(task)}


def _blocks_found(task: Task) -> tuple[list[str], list[str]]:
    """The blocks that results have named, and those at which a "since then" starts."""
    blocks, since = [], []
    for facts in (result.facts for result in task.results if result.facts):
        if isinstance(main := facts[0].measure, OfTransaction):
            blocks.append(str(main.block))
        elif isinstance(main, BlockAtTime):
            last = facts[-1].measure  # the next block's time, unless this block is the pin
            blocks.append(facts[0].value)
            since.append(str(last.block) if isinstance(last, BlockTime) else facts[0].value)
    return blocks, since


def ens_names(question: str) -> list[str]:
    return names_in(question)


def times_in(question: str) -> list[str]:
    """The moments that a question spells plainly, as `find_block` takes them."""
    moments = re.findall(r"\d{4}-\d\d-\d\d", question)
    for period, word in _PERIODS.items():
        counts = re.findall(rf"(?<![\w-])(\d{{1,3}}) ?个?(?:{word})", question, re.I | re.A)
        if re.search(rf"(?:last|past|上|过去一|最近一) ?个?(?:{word})", question, re.I):
            counts.append("1")
        moments += [f"{count} {period} ago" for count in counts]
    return moments


def rivals(task: Task) -> list[tuple[Fact, Fact]]:
    """Pairs of amounts in one unit, of different subjects."""
    amounts = [fact for fact in task.facts.values() if fact.kind == Kind.AMOUNT][:20]
    return [
        (a, b) for a, b in permutations(amounts, 2) if a.unit == b.unit and a.subject != b.subject
    ]


def _expression(task: Task) -> dict[str, Any]:
    operands = [fact.id for fact in task.facts.values() if fact.is_numeric]
    numbers = re.findall(_NUMBER, task.question)
    if not operands or len(operands + numbers) < 2:
        return {"enum": []}
    operand = f"({'|'.join(operands + numbers)})"
    return {"type": "string", "pattern": f"^{operand} [<>+*/-] {operand}$"}

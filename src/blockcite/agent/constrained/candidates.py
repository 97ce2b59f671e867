"""The values that a parameter could sensibly take at this step of a constrained conversation."""

import re
from itertools import permutations
from typing import Any

from blockcite.agent.constrained.nicknames import Nicknames
from blockcite.agent.conversation import Conversation
from blockcite.runtime import Fact, Task

_NUMBER = r"(?<![0-9A-Za-z])[0-9]+(?![0-9A-Za-z])"
_PERIODS = {
    "hours": "hour|小时",
    "days": "day|天",
    "weeks": "week|周|星期",
    "months": "month|月(?!\\s*\\d)",
    "years": "year|年(?!\\s*\\d)",
}
_HASH_LENGTH = 66


class Cast:
    """The addresses and hashes that a conversation has met, by nickname."""

    def __init__(self, conversation: Conversation, names: Nicknames) -> None:
        listed = dict(re.findall(r"(\S+) is (0x[A-Z]+)\b", names.shorten(conversation.setting)))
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


def candidates(conversation: Conversation, cast: Cast) -> dict[str, dict[str, Any]]:
    """Schemas by parameter name, or by `tool.parameter`."""
    task = conversation.task
    found = [r.data for r in task.results if (r.provenance or {}).get("chain_id") and r.data]
    named = re.findall(r"(?:block|区块|第)\D{0,8}?([0-9]+)", task.question, re.I)
    named = re.findall(_NUMBER, task.question) if named else []
    blocks = [str(data["block"]) for data in found if isinstance(data.get("block"), int)]
    # `find_block` gives the last block before a time, and the next, at which "since then" starts.
    since = [str(data["headers"][-1]["number"]) for data in found if data.get("headers")]
    cursors = [data.get("next_cursor") for data in found]
    listed: dict[str, list[Any]] = {
        **dict.fromkeys(("address", "holder"), cast.holders),
        "token": cast.tokens,
        "pool": [*cast.holders, *cast.hashes],
        "tx_hash": cast.hashes,
        "name": [*ens_names(task.question), *cast.holders],
        "get_price.token": [*cast.tokens, "native"],
        "list_recent_transfers.token": [*cast.tokens, "any"],
        "chain_id": [int(chain) for chain in re.findall(r"chain_id (\d+)", conversation.setting)],
        "block": ["latest", *named, *blocks],
        "to_block": ["latest", *named, *blocks[1:]],
        "from_block": since or list(dict.fromkeys([*named, "0"])),
        "cursor": ["start", *filter(None, cursors[-1:])],
        "submit_answer.evidence": [list({r.facts[0].id: 0 for r in task.results if r.facts})],
        "evidence": [[]],
        "unknown": [[]],  # code lists what failed
    }
    if moments := times_in(task.question):
        listed["when"] = moments
    return {name: {"enum": values} for name, values in listed.items()} | {
        "calculate.expression": _expression(task)
    }


def ens_names(question: str) -> list[str]:
    return re.findall(r"[\w.-]+\.eth", question, re.A)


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
    amounts = [fact for fact in task.facts.values() if fact.kind == "amount"][:20]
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

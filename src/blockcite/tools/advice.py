"""What a caller may have meant by an argument that is no address, or no block."""

import re
from collections.abc import Mapping
from typing import Any

from blockcite.evm.chains import NATIVE, Chain
from blockcite.evm.dates import parse_when
from blockcite.evm.pasted import is_name
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.runtime import Tool
from blockcite.tools.parameters import BLOCKS, Part

_TOKENS = (Part.TOKEN, Part.TOKEN_OR_ANY, Part.ASSET)
_ADDRESSES = (Part.HOLDER, Part.POOL, Part.CONTRACT, *_TOKENS)
_WORDS = {Part.TOKEN_OR_ANY: "any", Part.ASSET: NATIVE}


def advise(tool: Tool, task: ChainTask, arguments: Mapping[str, Any]) -> str:
    chains = [c for c in task.chains.values() if str(c.id) == str(arguments.get("chain_id"))]
    chains = chains or [pin.chain for pin in task.pins.values()]
    hints = [
        _hint(task, chains[:1], name, part, typed.strip()[:100])
        for name, part in tool.marked(Part).items()
        if part in _ADDRESSES and isinstance(typed := arguments.get(name), str)
        if typed != _WORDS.get(part) and not _is_well_formed(typed.strip())
    ]
    blocks = (arguments.get(name) for name, part in tool.marked(Part).items() if part in BLOCKS)
    if any(isinstance(each, str) and _is_a_time(each) for each in blocks):
        hints.append("A time is no block: first call find_block, and use the block that it gives.")
    return " ".join(filter(None, hints))


def _is_a_time(typed: str) -> bool:
    try:
        return bool(parse_when(typed))
    except ValueError:
        return False


def _is_well_formed(typed: str) -> bool:
    try:
        return bool(re.fullmatch(r"0x[0-9a-fA-F]{64}", typed) or Address.parse(typed))
    except ValueError:
        return False


def _hint(task: ChainTask, chains: list[Chain], name: str, part: Part, typed: str) -> str:
    word = typed.lower().removeprefix("0x").strip("$ ")
    for chain in chains:
        for symbol, token in chain.tokens.items():
            if word == symbol.lower():
                return f"For {symbol}, pass {name} {token}."
        if part in _TOKENS and word in (chain.coin.lower(), NATIVE):
            use = f'pass {name} "{NATIVE}"' if part is Part.ASSET else "use get_native_balance"
            return f"{chain.coin} is the chain's coin, and no token: {use}."
    if meant := task.named and task.named.nearest(typed):
        return f"For {name}, did you mean {meant}? Copy it exactly."
    if is_name(word):
        return "An ENS name needs resolve_name first."
    listed = [f"{symbol} is {token}" for chain in chains for symbol, token in chain.tokens.items()]
    if part in _TOKENS and listed:
        return f"The trusted tokens: {', '.join(listed[:20])}. find_token looks for others."
    return ""

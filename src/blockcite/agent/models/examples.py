"""Worked examples for small models, which learn more from one than from any rule."""

import json
from typing import Any


def _call(tool: str, **arguments: Any) -> dict[str, str]:
    step = {"tool": tool, "arguments": arguments}
    content = json.dumps(step, ensure_ascii=False, separators=(",", ":"))
    return {"role": "assistant", "content": content}


def _read(tool: str, facts: dict[str, str], **arguments: str) -> list[dict[str, str]]:
    return [_call(tool, chain_id=5, **arguments, block="latest"), _result(facts)]


def _result(facts: dict[str, str]) -> dict[str, str]:
    return {"role": "user", "content": f"Result: {json.dumps({'status': 'ok', 'facts': facts})}"}


def _question(text: str) -> dict[str, str]:
    return {"role": "user", "content": f"Question: {text}"}


def _answer(conclusion: str, *evidence: str) -> dict[str, str]:
    return _call("submit_answer", conclusion=conclusion, evidence=evidence, unknown=[])


EXAMPLES = [
    _question("0xW 的以太币余额是多少？"),
    *_read("get_native_balance", {"f1": "0xW holds 3 ETH"}, address="0xW"),
    _answer("0xW 持有 {f1}。", "f1"),
    _question("Which has more of 0xX, 0xY or 0xZ?"),
    *_read(
        "get_erc20_balance", {"f1": "0xY holds 7 units of token 0xX"}, holder="0xY", token="0xX"
    ),
    *_read(
        "get_erc20_balance", {"f2": "0xZ holds 9 units of token 0xX"}, holder="0xZ", token="0xX"
    ),
    _answer("0xY holds {f1}, and 0xZ holds {f2}, so 0xZ has more.", "f1", "f2"),
    _question("What does pool 0xV hold?"),
    *_read(
        "get_pool_reserves",
        {"f1": "Pool 0xV has a reserve of 8 DAI", "f2": "Pool 0xV has a reserve of 2 WETH"},
        pool="0xV",
    ),
    _answer("Pool 0xV has {f1} and {f2}.", "f1"),
]

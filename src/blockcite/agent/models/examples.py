"""Worked examples for small models, which learn more from one than from any rule."""

import json
from typing import Any

_WHOLE_RANGE = {"from_block": "0", "to_block": "latest", "cursor": "start"}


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


def _balance(fact: str, holder: str, amount: int) -> list[dict[str, str]]:
    claim = f"{holder} holds {amount} units of token 0xX"
    return _read("get_erc20_balance", {fact: claim}, holder=holder, token="0xX")


EXAMPLES = [
    _question("0xW 的以太币余额是多少？"),
    *_read("get_native_balance", {"f1": "0xW holds 3 ETH"}, address="0xW"),
    _answer("0xW 持有 {f1}。", "f1"),
    _question("Which has more of 0xX, 0xY or 0xZ?"),
    *_balance("f1", "0xY", 7),
    *_balance("f2", "0xZ", 9),
    _call("calculate", expression="f1 > f2"),
    _result({"f3": "Calculated, f1 > f2 is false"}),
    _answer("0xY holds {f1}, and 0xZ holds {f2}. That 0xY has more is {f3}.", "f1", "f2", "f3"),
    _question("What is the balance of 0xZ in 0xX?"),
    *_balance("f1", "0xZ", 9),
    _answer("0xZ holds {f1}.", "f1"),
    _question("What is in pool 0xV?"),
    *_read("get_pool_reserves", {"f1": "0xV has 8 DAI", "f2": "0xV has 2 WETH"}, pool="0xV"),
    _answer("Pool 0xV has {f1} and {f2}.", "f1"),
    _question("How many 0xX came in to 0xY?"),
    _call("list_recent_transfers", chain_id=5, address="0xY", token="0xX", **_WHOLE_RANGE),
    _result({"f1": "0xY took part in transfers: 4", "f2": "0xY received 8", "f3": "0xY sent 1"}),
    _answer("0xY received {f2}.", "f1"),
]

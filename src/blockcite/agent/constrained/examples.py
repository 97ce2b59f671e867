"""Worked examples for small models, which learn more from one than from any rule."""

import json
from typing import Any, NamedTuple


class Step(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    result: dict[str, Any] | None = None


class Example(NamedTuple):
    question: str
    steps: list[Step]


def as_messages(example: Example) -> list[dict[str, str]]:
    messages = [{"role": "user", "content": f"Question: {example.question}"}]
    for step in example.steps:
        call = {"tool": step.tool, "arguments": step.arguments}
        said = json.dumps(call, ensure_ascii=False, separators=(",", ":"))
        messages.append({"role": "assistant", "content": said})
        if step.result:
            messages.append(
                {
                    "role": "user",
                    "content": f"Result: {json.dumps(step.result, ensure_ascii=False)}",
                }
            )
    return messages


def read(tool: str, result: dict[str, Any], **arguments: str) -> Step:
    return Step(tool, arguments, {"status": "ok"} | result)


def answer(conclusion: str) -> Step:
    return Step("submit_answer", {"conclusion": conclusion})


def _facts(**claims: str) -> dict[str, Any]:
    return {"status": "ok", "facts": claims}


def _balance(fact: str, holder: str, amount: int) -> Step:
    claim = f"{holder} holds {amount} DAI"
    return read("get_erc20_balance", _facts(**{fact: claim}), holder=holder, token="0xX")


_POOL = _facts(
    f1="Pool 0xV has a reserve of 8 DAI",
    f2="Pool 0xV has a reserve of 2 WETH",
    f3="Pool 0xV trades token 0xX",
)
_MOVED = _facts(f1="0xY took part in transfers: 4", f2="0xY received 8 DAI", f3="0xY sent 1 DAI")

EXAMPLES = (
    Example(
        "0xW 的以太币余额是多少？",
        [
            read("get_native_balance", _facts(f1="0xW 持有 3 ETH"), address="0xW"),
            answer("0xW 持有 {f1}。"),
        ],
    ),
    Example(
        "Which has more of 0xX, 0xY or 0xZ?",
        [
            _balance("f1", "0xY", 7),
            _balance("f2", "0xZ", 9),
            Step("calculate", {"expression": "f1 > f2"}, _facts(f3="Calculated, f1 > f2 is false")),
            answer("0xY holds {f1}. 0xZ holds {f2}. 0xZ has more than 0xY."),
        ],
    ),
    Example(
        "What is in pool 0xV?",
        [
            read("get_pool_reserves", _POOL, pool="0xV"),
            answer("Pool 0xV has a reserve of {f1}. Pool 0xV has a reserve of {f2}."),
        ],
    ),
    Example(
        "How many 0xX came in to 0xY?",
        [
            read("list_recent_transfers", _MOVED, address="0xY", token="0xX", from_block="0"),
            answer("0xY received {f2}."),
        ],
    ),
)

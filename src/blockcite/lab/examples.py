"""The worked examples of constrained mode, in an arm's own terms."""

from collections.abc import Sequence
from typing import Any

from blockcite.agent.constrained.examples import EXAMPLES, Example, Step, answer, read
from blockcite.lab.arms import Arm
from blockcite.runtime import Tool


def examples_for(arm: Arm, tools: Sequence[Tool]) -> list[Example]:
    """Those whose tools the arm has, under its names."""
    shown = {arm.implementation(tool.name): tool.name for tool in reversed(tools)}
    examples = EXAMPLES if arm.checked else _unchecked(arm.raw_amounts)
    return [
        Example(example.question, [s._replace(tool=shown[s.tool]) for s in example.steps])
        for example in examples
        if all(step.tool in shown for step in example.steps)
    ]


def _unchecked(raw_amounts: bool) -> list[Example]:
    """These show the conversion from a raw amount, so that such an arm is no straw man."""

    def amount(whole: int, decimals: int = 6) -> dict[str, Any]:
        converted = {} if raw_amounts else {"amount": str(whole)}
        return {"raw_amount": str(whole * 10**decimals), "decimals": decimals, **converted}

    def balance(holder: str, whole: int) -> Step:
        return read("get_erc20_balance", {"data": amount(whole)}, holder=holder, token="0xX")

    pool = {"token0": "0xX", "token1": "0xU", "reserve0": amount(8), "reserve1": amount(2, 18)}
    moved = {"count": 4, "totals": {"0xX": {"in": amount(8), "out": amount(1)}}}
    ether = read("get_native_balance", {"data": amount(3, 18)}, address="0xW")
    both = [balance("0xY", 7), balance("0xZ", 9)]
    reserves = read("get_pool_reserves", {"data": pool}, pool="0xV")
    scan = read(
        "list_recent_transfers", {"data": moved}, address="0xY", token="0xX", from_block="0"
    )
    return [
        Example("0xW 的以太币余额是多少？", [ether, answer("0xW 持有 3 ETH。")]),
        Example(
            "Which has more of 0xX, 0xY or 0xZ?",
            [*both, answer("0xY holds 7, and 0xZ holds 9. So 0xZ has more.")],
        ),
        Example("What is in pool 0xV?", [reserves, answer("Pool 0xV has 8 of 0xX and 2 of 0xU.")]),
        Example("How many 0xX came in to 0xY?", [scan, answer("0xY received 8.")]),
    ]

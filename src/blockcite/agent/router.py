"""Which tools a model is shown at a step. Every further tool makes a wrong choice likelier.

Showing is no permission: the gate alone decides what may be called.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from blockcite.runtime import Task, Tool, tool

MAX_TOOLS = 8
MAX_SCHEMA_BYTES = 7000
_WRAPPING = 40  # what a provider's format adds around each tool

# What in a question calls for a group. An earlier row is shown first when not all fit.
_CUES = {
    "transactions": r"0x[0-9a-f]{64}|transaction|\btx\b|这笔|交易哈希",
    "names": r"\w\.eth\b|\bens\b|its name|域名",
    "pools": r"pool|pair|liquidity|reserve|depth|uniswap|池|流动性|储备|深度",
    "prices": r"price|worth|\bvalue|\busd\b|dollars|\$|价格|价值|值多少|美元",
    "history": r"\b(sen[dt]|receiv|transfer|pa(id|yments)|mov|spen[dt]|histor|activ|ago\b|since"
    r"|last\b|yesterday|when\b|date\b|days?\b|week|month|year)|\d{4}-\d\d"
    r"|转|收到|发送|发出|历史|[上本]个?[月周]|昨天|天前|最近|日期|\d[年月日]",
    "tokens": r"supply|decimals|symbol|\bname|which token|(is|about) (the |this )?token|find"
    r"|address of|发行|供应|总量|流通|精度|小数|符号|名称|哪个代币",
    "identity": r"what(.s| is| kind).{0,12}(0x\w++|address)(?!['’]s)|contract|\bprox|owner|admin"
    r"|control|\bsafe|multisig|upgrad|pause|\bmint|vault|\beoa|delegat|empty|unused"
    r"|是什么|合约|代理|所有者|管理员|控制|多签|升级|暂停|增发|空",
    "holdings": r"holdings|portfolio|assets|money|tokens|nft|approv|allowance|empty|what does"
    r"|资产|多少钱|哪些|授权|持仓|空",
    "balances": r"balance|\bhold|\bha(ve|s)\b|\bowns?\b|\bgas\b|\beth(er)?\b|money|empty|richer"
    r"|余额|持有|有多少|更多|手续费|燃料|以太|空",
}
_WHEN_NOTHING_MATCHES = ("identity", "balances", "holdings")


@tool(effect="read", group="router")
async def show_tools(group: Annotated[str, Field(description="a group's name")]) -> str:
    """Shows another group of tools at the next step, when none of these can answer."""
    return "If that is a group, its tools are now shown."


SHOW_TOOLS = replace(show_tools, budgeted=False)


def route(task: Task, tools: Iterable[Tool], routes: Mapping[str, str] | None = None) -> list[Tool]:
    """The core tools and as many whole groups as fit. The model can ask for the others."""
    groups: dict[str, list[Tool]] = {}
    for each in tools:
        groups.setdefault(each.group, []).append(each)
    core, switch = groups.pop("core", []), groups.pop("router", [])
    hidden = dict(groups)
    shown: list[Tool] = []
    for group in _by_need(task, groups, {**(routes or {}), **_CUES}):
        others = {name: members for name, members in hidden.items() if name != group}
        if _fits([*shown, *groups[group], *core, *_offering(switch, others)]):
            shown += hidden.pop(group)
    # In a fixed order, so that a server's prompt cache holds from step to step.
    shown = [each for group, members in groups.items() if group not in hidden for each in members]
    return [*shown, *_offering(switch, hidden), *core]


def _by_need(task: Task, groups: dict[str, list[Tool]], cues: Mapping[str, str]) -> list[str]:
    """Those that the model asked for, then those still unused, so that each gets its turn."""
    cued = [g for g, cue in cues.items() if g in groups and re.search(cue, task.question, re.I)]
    own = [group for group in groups if group not in cues]  # the operator added these on purpose
    answered = [result for result in task.results if not result.error]
    asked = [r.arguments["group"] for r in reversed(answered) if r.tool == show_tools.name]
    used = {g for g, members in groups.items() for r in answered if r.tool in _names(members)}
    fallback = [g for g in _WHEN_NOTHING_MATCHES if g in groups] or groups
    wanted = dict.fromkeys([*asked, *cued, *own, *(() if cued else fallback)])
    return sorted(
        (g for g in wanted if g in groups), key=lambda g: g in used and g not in asked[:1]
    )


def _offering(switch: list[Tool], hidden: dict[str, list[Tool]]) -> list[Tool]:
    menu = "; ".join(f"{group} ({', '.join(_names(tools))})" for group, tools in hidden.items())
    return [replace(t, description=f"{t.description} Groups: {menu}.") for t in switch if hidden]


def _names(tools: list[Tool]) -> list[str]:
    return [each.name for each in tools]


def _fits(tools: list[Tool]) -> bool:
    size = len(json.dumps([each.definition() for each in tools]))
    return len(tools) <= MAX_TOOLS and size + _WRAPPING * len(tools) <= MAX_SCHEMA_BYTES

"""Workflows, as prompts that a person picks in the client."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import mcp_types as types
from mcp.shared.exceptions import MCPError

from blockcite.serve.mcp.callers import Caller

_ADDRESS = "0x[0-9a-fA-F]{40}"
# What each argument must be, in words and as a pattern: nothing else gets into the prompt.
_ARGUMENTS = {
    "chain": ("a chain's name or id", r"[\w -]{1,40}"),
    "address": ("a 0x address", _ADDRESS),
    "token": ("a token's 0x address", _ADDRESS),
    "holders": (
        "2 to 20 addresses, with commas between",
        rf"{_ADDRESS}(\s*,\s*{_ADDRESS}){{1,19}}",
    ),
    "tx_hash": ("a transaction's 0x hash", "0x[0-9a-fA-F]{64}"),
}
_ENDING = " Then submit your conclusion to check_answer, and show me its report unchanged."


@dataclass(frozen=True)
class _Workflow:
    description: str
    tools: tuple[str, ...]
    text: str

    @property
    def arguments(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.text)


_WORKFLOWS = {
    "profile_address": _Workflow(
        "What an address is, what it holds and what it has done lately.",
        ("inspect_address", "get_holdings", "list_recent_transfers"),
        'Profile {address} on {chain}. Start with inspect_address at block "new", then use '
        'get_holdings and list_recent_transfers at "latest". Say what was not scanned.',
    ),
    "compare_holders": _Workflow(
        "Who holds more of a token, and by how much, at one block.",
        ("get_erc20_balance", "calculate"),
        "Compare the balances of {holders} in token {token} on {chain}. Call get_erc20_balance for "
        'the first at block "new", then for the others at "latest". Compare them with calculate.',
    ),
    "explain_transaction": _Workflow(
        "What a transaction did.",
        ("explain_transaction",),
        "Explain transaction {tx_hash} on {chain} with explain_transaction: who sent it, whether "
        "it succeeded, what moved and what it cost.",
    ),
}


def _offered(caller: Caller) -> dict[str, _Workflow]:
    granted = {tool.name for tool in caller.session.gate.tools_for(caller.role)}
    return {name: flow for name, flow in _WORKFLOWS.items() if granted.issuperset(flow.tools)}


def list_prompts(caller: Caller) -> list[types.Prompt]:
    return [
        types.Prompt(
            name=name,
            description=flow.description,
            arguments=[
                types.PromptArgument(name=key, description=_ARGUMENTS[key][0], required=True)
                for key in flow.arguments
            ],
        )
        for name, flow in _offered(caller).items()
    ]


def get_prompt(caller: Caller, name: str, arguments: Mapping[str, str]) -> types.GetPromptResult:
    flow = _offered(caller).get(name)
    if flow is None:
        raise MCPError(types.INVALID_PARAMS, "no prompt has that name; prompts/list names them")
    values = {key: arguments.get(key, "").strip() for key in flow.arguments}
    for key, value in values.items():
        meaning, pattern = _ARGUMENTS[key]
        if not re.fullmatch(pattern, value):
            raise MCPError(types.INVALID_PARAMS, f"{key} must be {meaning}")
    chains = caller.task.chains.values()
    chain = next((chain for chain in chains if chain.is_called(values["chain"])), None)
    if chain is None:
        names = ", ".join(chain.name for chain in chains)
        raise MCPError(types.INVALID_PARAMS, f"chain must be one of: {names}")
    text = flow.text.format_map(values | {"chain": f"{chain.name} (chain_id {chain.id})"})
    message = types.PromptMessage(role="user", content=types.TextContent(text=text + _ENDING))
    return types.GetPromptResult(description=flow.description, messages=[message])

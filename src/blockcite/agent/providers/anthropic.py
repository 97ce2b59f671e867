"""Anthropic's Messages API."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from blockcite.agent.conversation import Conversation, ModelError, Reply, ToolCall
from blockcite.agent.providers.http import ModelServer
from blockcite.runtime import Tool

_MAX_TOKENS = 4096


@dataclass
class AnthropicModel:
    name: str
    server: ModelServer

    async def reply(self, conversation: Conversation, tools: Sequence[Tool]) -> Reply:
        body = {
            "max_tokens": _MAX_TOKENS,
            "system": conversation.system,
            "messages": _messages(conversation),
            "tools": [tool.definition() for tool in tools],
        }
        return await self.server.ask(body, _parse)


def _parse(body: Any) -> Reply:
    if body.get("stop_reason") == "refusal":
        raise ModelError("it declined to answer")
    blocks, usage = body["content"], body.get("usage") or {}
    uses = [block for block in blocks if block["type"] == "tool_use"]
    return Reply(
        calls=[ToolCall(str(use["name"]), use.get("input"), use["id"]) for use in uses],
        text=" ".join(block["text"] for block in blocks if block["type"] == "text"),
        tokens=int(usage.get("input_tokens") or 0) + int(usage.get("output_tokens") or 0),
        # A blank text block is refused when it is sent back.
        raw=[block for block in blocks if block["type"] != "text" or block["text"].strip()],
    )


def _messages(conversation: Conversation) -> list[Any]:
    messages: list[Any] = [{"role": "user", "content": conversation.prompt}]
    for turn in conversation.turns:
        if turn.reply.raw:  # an empty message is refused
            messages.append({"role": "assistant", "content": turn.reply.raw})
        # Every result must be in the very next message, ahead of any text.
        content: list[Any] = [
            {"type": "tool_result", "tool_use_id": call.id, "content": result, "is_error": failed}
            for call, (result, failed) in zip(turn.reply.calls, turn.results, strict=True)
        ]
        content += [{"type": "text", "text": turn.note}] if turn.note else []
        messages.append({"role": "user", "content": content})
    return messages

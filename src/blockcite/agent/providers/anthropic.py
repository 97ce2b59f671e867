"""Anthropic's Messages API, through its SDK."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import httpx2
from anthropic import AsyncAnthropic, omit
from anthropic.types import (
    CacheControlEphemeralParam,
    Message,
    MessageParam,
    TextBlockParam,
    ToolParam,
    ToolResultBlockParam,
)

from blockcite.agent.conversation import Conversation, Listing, ModelError, Reply, ToolCall
from blockcite.agent.providers import sdk
from blockcite.agent.providers.advice import is_unfinished, unfinished
from blockcite.agent.providers.http import ModelServer
from blockcite.agent.providers.schemas import portable
from blockcite.agent.usage import Usage
from blockcite.runtime import Tool

_MAX_TOKENS = 16_000  # thinking counts toward it
_CACHE: CacheControlEphemeralParam = {"type": "ephemeral"}

# With ANTHROPIC_LOG set, the import above has httpx2 log every URL, an endpoint's key included.
logging.getLogger("httpx2").setLevel(logging.WARNING)


@dataclass
class AnthropicModel:
    name: str
    server: ModelServer
    caches_messages: bool = True
    """Some gateways refuse the field that asks for it."""
    listing = Listing.FIXED

    async def reply(self, conversation: Conversation, tools: Sequence[Tool]) -> Reply:
        send = partial(self._send, conversation, tools)
        try:
            return await sdk.ask(self.server, send, _parse)
        except ModelError as error:
            if not (self.caches_messages and error.refuses("cache_control")):
                raise
        self.caches_messages = False
        return await sdk.ask(self.server, send, _parse)

    async def _send(
        self, conversation: Conversation, tools: Sequence[Tool], http: httpx2.AsyncClient
    ) -> Message:
        client = AsyncAnthropic(
            api_key=sdk.KEY, base_url=sdk.URL, http_client=http, max_retries=0, open_telemetry=False
        )
        return await client.messages.create(
            model=self.server.model,
            max_tokens=_MAX_TOKENS,
            tools=[
                ToolParam(name=t.name, description=t.description, input_schema=portable(t.schema))
                for t in tools
            ],
            # The mark here caches the tools too, and the one below all that has been said since.
            system=[TextBlockParam(type="text", text=conversation.system, cache_control=_CACHE)],
            cache_control=_CACHE if self.caches_messages else omit,
            messages=list(_messages(conversation)),
            extra_body=self.server.extra_body,
            timeout=None,
        )


def _parse(message: Message) -> Reply:
    if is_unfinished(message.stop_reason):
        words = message.stop_details.explanation if message.stop_details else None
        failure = unfinished(str(message.stop_reason), "max_tokens", words)
        return Reply(usage=_usage(message), failure=failure)
    # A blank text block is refused when it is sent back, and so is thinking that nothing follows.
    blocks = [block for block in message.content if block.type != "text" or block.text.strip()]
    while blocks and blocks[-1].type in ("thinking", "redacted_thinking"):
        blocks.pop()
    return Reply(
        calls=[ToolCall(str(b.name), b.input, b.id) for b in blocks if b.type == "tool_use"],
        text=" ".join(block.text for block in blocks if block.type == "text"),
        usage=_usage(message),
        raw=[block.to_dict(mode="json", warnings=False) for block in blocks],
    )


def _usage(message: Message) -> Usage:
    if not (usage := message.usage):
        return Usage()
    # Unlike the other APIs, this one leaves what is cached out of `input_tokens`.
    read = (usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens)
    return Usage.counted(
        input=sum(filter(None, read)),
        cached=usage.cache_read_input_tokens,
        output=usage.output_tokens,
    )


def _messages(conversation: Conversation) -> Iterator[MessageParam]:
    yield {"role": "user", "content": conversation.prompt}
    for turn in conversation.turns:
        if turn.reply.raw:  # an empty message is refused
            yield {"role": "assistant", "content": turn.reply.raw}
        results = [
            ToolResultBlockParam(
                type="tool_result", tool_use_id=call.id, content=result, is_error=failed
            )
            for call, (result, failed) in zip(turn.reply.calls, turn.results, strict=True)
        ]
        note = [TextBlockParam(type="text", text=turn.note)] if turn.note else []
        # Every result must be in the very next message, ahead of any text.
        yield {"role": "user", "content": [*results, *note]}

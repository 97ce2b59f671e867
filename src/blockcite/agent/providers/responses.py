"""OpenAI's Responses API, through its SDK. The server is asked to store nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx2
from openai import AsyncOpenAI, omit
from openai.types.responses import (
    EasyInputMessageParam,
    FunctionToolParam,
    Response,
    ResponseInputItemParam,
)
from openai.types.responses.response_input_item_param import FunctionCallOutput

from blockcite.agent.conversation import Conversation, Listing, ModelError, Reply, ToolCall
from blockcite.agent.providers import sdk
from blockcite.agent.providers.advice import unfinished
from blockcite.agent.providers.http import ModelServer
from blockcite.agent.providers.schemas import portable
from blockcite.agent.usage import Usage
from blockcite.runtime import Tool

_LIMIT = "max_output_tokens"
_RENAMED = {"max_tokens": _LIMIT, "max_completion_tokens": _LIMIT}
_MOVED = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}


@dataclass
class ResponsesModel:
    name: str
    server: ModelServer
    reasons: bool = True
    """A model that does not may refuse to be asked for its reasoning."""
    listing = Listing.FIXED

    async def reply(self, conversation: Conversation, tools: Sequence[Tool]) -> Reply:
        send = partial(self._send, conversation, tools)
        try:
            return await sdk.ask(self.server, send, _parse)
        except ModelError as error:
            if not (self.reasons and error.refuses("encrypted.content.*not supported")):
                raise
        self.reasons = False
        return await sdk.ask(self.server, send, _parse)

    async def _send(
        self, conversation: Conversation, tools: Sequence[Tool], http: httpx2.AsyncClient
    ) -> Response:
        client = AsyncOpenAI(api_key=sdk.KEY, base_url=sdk.URL, http_client=http, max_retries=0)
        return await client.responses.create(
            model=self.server.model,
            instructions=conversation.system,
            tools=[_function(tool) for tool in tools],
            input=list(_items(conversation)),
            store=False,
            include=["reasoning.encrypted_content"] if self.reasons else omit,
            extra_body=_in_these_terms(self.server.extra_body),
        )


def _function(tool: Tool) -> FunctionToolParam:
    """Not strict: that mode refuses many a schema of other people's tools."""
    return FunctionToolParam(
        type="function",
        name=tool.name,
        description=tool.description,
        parameters=portable(tool.schema),
        strict=False,
    )


def _in_these_terms(extra_body: Mapping[str, Any]) -> dict[str, Any]:
    """Settings that were written for Chat Completions keep their meaning."""
    fields = {_RENAMED.get(name, name): item for name, item in extra_body.items()}
    for name, (table, key) in _MOVED.items():
        if name in fields:
            fields[table] = {key: fields.pop(name), **fields.get(table, {})}
    return fields


def _parse(response: Response) -> Reply:
    if failure := _failure(response):
        return Reply(usage=_usage(response), failure=failure)
    items = list(response.output)
    while items and items[-1].type == "reasoning":  # it is refused without the item that follows
        items.pop()
    return Reply(
        calls=[
            ToolCall(str(item.name), item.arguments, item.call_id)
            for item in items
            if item.type == "function_call"
        ],
        text=response.output_text,
        usage=_usage(response),
        raw=[item.to_dict(mode="json", exclude_none=True, warnings=False) for item in items],
    )


def _failure(response: Response) -> ModelError | None:
    if response.status not in ("completed", None):
        reason = response.incomplete_details and response.incomplete_details.reason
        words = response.error.message if response.error else None
        failure = unfinished(str(reason or response.status), _LIMIT, words)
        failure.is_own = not response.error
        return failure
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    refusals = [part.refusal for part in parts if part.type == "refusal"]
    return unfinished("refusal", _LIMIT, " ".join(refusals)) if refusals else None


def _usage(response: Response) -> Usage:
    if not (usage := response.usage):
        return Usage()
    cached = usage.input_tokens_details.cached_tokens if usage.input_tokens_details else 0
    return Usage.counted(
        input=usage.input_tokens,
        cached=cached,
        output=usage.output_tokens,
        total=usage.total_tokens,
    )


def _items(conversation: Conversation) -> Iterator[ResponseInputItemParam]:
    yield EasyInputMessageParam(role="user", content=conversation.prompt)
    for turn in conversation.turns:
        yield from turn.reply.raw
        for call, (result, _) in zip(turn.reply.calls, turn.results, strict=True):
            yield FunctionCallOutput(type="function_call_output", call_id=call.id, output=result)
        if turn.note:
            yield EasyInputMessageParam(role="user", content=turn.note)

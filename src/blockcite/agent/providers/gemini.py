"""Google's Gemini API, through its SDK."""

import logging
import ssl
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import httpx2
from google.genai import Client, types
from google.genai.client import DebugConfig

from blockcite.agent.conversation import Conversation, Listing, ModelError, Reply, ToolCall
from blockcite.agent.providers import sdk
from blockcite.agent.providers.advice import unfinished
from blockcite.agent.providers.http import ModelServer
from blockcite.agent.providers.schemas import portable
from blockcite.agent.usage import Usage
from blockcite.runtime import Tool

_LIMIT = "generationConfig.maxOutputTokens"
_FINISHED = (types.FinishReason.STOP, types.FinishReason.FINISH_REASON_UNSPECIFIED)

# It warns of the keys that it finds in the environment, though it is given none of them.
logging.getLogger("google_genai").setLevel(logging.ERROR)


@dataclass
class GeminiModel:
    name: str
    server: ModelServer
    listing = Listing.FIXED

    async def reply(self, conversation: Conversation, tools: Sequence[Tool]) -> Reply:
        return await sdk.ask(self.server, partial(self._send, conversation, tools), _parse)

    async def _send(
        self, conversation: Conversation, tools: Sequence[Tool], http: httpx2.AsyncClient
    ) -> types.GenerateContentResponse:
        # It connects nowhere, yet would load the trusted certificates three times.
        unused = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        options = types.HttpOptions(
            client_args={"verify": unused},
            async_client_args={"verify": unused, "ssl": unused},
            base_url=sdk.URL,
            api_version="v1beta",
            httpx_async_client=http,
            extra_body=dict(self.server.extra_body),
        )
        # `parameters` takes only a part of OpenAPI, without `additionalProperties`.
        functions = [
            types.FunctionDeclaration(
                name=t.name, description=t.description, parameters_json_schema=portable(t.schema)
            )
            for t in tools
        ]
        config = types.GenerateContentConfig(
            system_instruction=conversation.system,
            tools=[types.Tool(function_declarations=functions)],
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        live = DebugConfig(client_mode=None)
        with Client(
            vertexai=False, api_key=sdk.KEY, http_options=options, debug_config=live
        ) as api:
            return await api.aio.models.generate_content(
                model=self.server.model, contents=list(_contents(conversation)), config=config
            )


def _parse(response: types.GenerateContentResponse) -> Reply:
    if failure := _failure(response):
        return Reply(usage=_usage(response), failure=failure)
    (candidate, *_) = response.candidates or []
    parts = (candidate.content and candidate.content.parts) or []
    calls = [part.function_call for part in parts if part.function_call]
    return Reply(
        calls=[ToolCall(str(call.name), call.args or {}, call.id or "") for call in calls],
        text="".join(part.text for part in parts if part.text and not part.thought),
        usage=_usage(response),
        raw=parts,  # with their thought signatures
    )


def _failure(response: types.GenerateContentResponse) -> ModelError | None:
    if (feedback := response.prompt_feedback) and feedback.block_reason:
        words = f"{feedback.block_reason.value} {feedback.block_reason_message or ''}"
        return unfinished("refusal", _LIMIT, words.strip())
    for candidate in response.candidates or []:
        if candidate.finish_reason and candidate.finish_reason not in _FINISHED:
            return unfinished(candidate.finish_reason.value, _LIMIT, candidate.finish_message)
    return None


def _usage(response: types.GenerateContentResponse) -> Usage:
    if not (usage := response.usage_metadata):
        return Usage()
    return Usage.counted(
        input=usage.prompt_token_count,
        cached=usage.cached_content_token_count,
        output=(usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
        total=usage.total_token_count,
    )


def _contents(conversation: Conversation) -> Iterator[types.Content]:
    yield types.UserContent(conversation.prompt)
    for turn in conversation.turns:
        if turn.reply.raw:  # a turn with no parts is refused
            yield types.Content(role="model", parts=turn.reply.raw)
        results = [
            types.FunctionResponse(
                id=call.id or None, name=call.name, response={"error" if failed else "output": text}
            )
            for call, (text, failed) in zip(turn.reply.calls, turn.results, strict=True)
        ]
        if results:  # in one turn, which has as many parts as there were calls
            yield types.UserContent([types.Part(function_response=each) for each in results])
        if turn.note:
            yield types.UserContent(turn.note)

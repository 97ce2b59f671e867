"""Opens the model that a name such as `openai:NAME` stands for."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from blockcite.agent.constrained.model import ConstrainedModel
from blockcite.agent.conversation import Model
from blockcite.agent.providers.chat_completions import ChatModel
from blockcite.agent.providers.http import ModelServer
from blockcite.agent.providers.table import PROVIDERS, Api, Provider
from blockcite.language import Phrase, joined
from blockcite.runtime.errors import UsageError
from blockcite.runtime.urls import is_http_url


def open_model(spec: str, base_url: str | None, tool_mode: str, extra: Mapping[str, Any]) -> Model:
    prefix, _, name = spec.partition(":")
    if prefix not in PROVIDERS or not name:
        message = Phrase(
            "the model must be openai:NAME, anthropic:NAME or gemini:NAME, not {spec}. "
            "For Ollama, llama.cpp, vLLM, DeepSeek or Qwen, use openai:NAME with --base-url",
            spec=spec,
        )
        raise UsageError(message)
    api, is_constrained = PROVIDERS[prefix].api, tool_mode == "constrained"
    server = _server(PROVIDERS[prefix], name, base_url, extra)
    if prefix == "openai" and (is_constrained or not _is_openais_own(server.base_url)):
        api = Api.CHAT_COMPLETIONS
    if not is_constrained:
        return _native(api, spec, server)
    if api is not Api.CHAT_COMPLETIONS:
        raise UsageError(
            "--tool-mode constrained needs openai:NAME and an OpenAI-compatible server"
        )
    return ConstrainedModel(spec, server)


def _server(
    provider: Provider, name: str, base_url: str | None, extra: Mapping[str, Any]
) -> ModelServer:
    base_url = base_url or os.environ.get(provider.url_variable)
    keys = {each: os.environ.get(each, "").strip() for each in provider.key_variables}
    variable = next((each for each in keys if keys[each]), provider.key_variables[0])
    key = keys[variable]
    if not base_url and not key:
        message = Phrase(
            "set {variables}, or give --base-url for a server of your own",
            variables=joined(" or ", keys),
        )
        raise UsageError(message)
    if not (key.isascii() and key.isprintable()):
        raise UsageError(
            Phrase("{variable} holds a character that no key has; set it again", variable=variable)
        )
    base_url = base_url or provider.hosted_url
    if not is_http_url(base_url):
        raise UsageError("the model's base URL must look like http://HOST:PORT/v1")
    return ModelServer(
        provider=provider,
        base_url=base_url,
        key=key,
        key_variable=variable,
        model=name,
        extra_body=extra,
    )


def _is_openais_own(url: str) -> bool:
    """Its regional hosts too, such as eu.api.openai.com."""
    return f".{urlsplit(url).hostname}".endswith(".api.openai.com")


def _native(api: Api, spec: str, server: ModelServer) -> Model:
    """Each SDK takes a second or two to import, so only the one in use is."""
    match api:
        case Api.CHAT_COMPLETIONS:
            return ChatModel(spec, server)
        case Api.RESPONSES:
            from blockcite.agent.providers.responses import ResponsesModel

            return ResponsesModel(spec, server)
        case Api.MESSAGES:
            from blockcite.agent.providers.anthropic import AnthropicModel

            return AnthropicModel(spec, server)
        case Api.GEMINI:
            from blockcite.agent.providers.gemini import GeminiModel

            return GeminiModel(spec, server)

"""Opens the model that a name such as `openai:NAME` stands for."""

import os
from collections.abc import Mapping
from typing import Any

from blockcite.agent.constrained.model import ConstrainedModel
from blockcite.agent.conversation import Model
from blockcite.agent.providers.anthropic import AnthropicModel
from blockcite.agent.providers.http import ModelServer
from blockcite.agent.providers.openai import OpenAIModel
from blockcite.runtime.errors import UsageError
from blockcite.runtime.urls import is_http_url

_PROVIDERS = {
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
}


def open_model(spec: str, base_url: str | None, tool_mode: str, extra: Mapping[str, Any]) -> Model:
    provider, _, name = spec.partition(":")
    if provider not in _PROVIDERS or not name:
        raise UsageError(
            f"the model must be openai:NAME or anthropic:NAME, not {spec}. For Ollama, llama.cpp, "
            "vLLM, DeepSeek or Qwen, use openai:NAME with --base-url"
        )
    url_variable, hosted, key_variable = _PROVIDERS[provider]
    base_url, key = (
        base_url or os.environ.get(url_variable),
        os.environ.get(key_variable, "").strip(),
    )
    if not base_url and not key:
        raise UsageError(f"set {key_variable}, or give --base-url for a server of your own")
    base_url = (base_url or hosted).rstrip("/")
    if not is_http_url(base_url):
        raise UsageError("the model's base URL must look like http://HOST:PORT/v1")
    if provider == "anthropic":
        if tool_mode == "constrained":
            raise UsageError("--tool-mode constrained needs an OpenAI-compatible server")
        headers = {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
        url = f"{base_url.removesuffix('/v1')}/v1/messages"
        return AnthropicModel(spec, ModelServer(url, headers, key, {"model": name, **extra}))
    headers = {"authorization": f"Bearer {key}"} if key else {}
    server = ModelServer(f"{base_url}/chat/completions", headers, key, {"model": name, **extra})
    return (
        ConstrainedModel(spec, server) if tool_mode == "constrained" else OpenAIModel(spec, server)
    )

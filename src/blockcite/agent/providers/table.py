"""What each `PROVIDER:` stands for. This imports no SDK."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto


class Api(Enum):
    CHAT_COMPLETIONS = auto()
    RESPONSES = auto()
    MESSAGES = auto()
    GEMINI = auto()


@dataclass(frozen=True, kw_only=True)
class Provider:
    api: Api
    hosted_url: str
    url_variable: str
    key_variables: tuple[str, ...]
    """The first that is set holds the key."""
    key_header: str
    key_scheme: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    version: str = ""
    """The end of a base URL that the SDK adds itself."""


_OPENAI = Provider(
    api=Api.RESPONSES,
    hosted_url="https://api.openai.com/v1",
    url_variable="OPENAI_BASE_URL",
    key_variables=("OPENAI_API_KEY",),
    key_header="authorization",
    key_scheme="Bearer ",
)
_GEMINI = Provider(
    api=Api.GEMINI,
    hosted_url="https://generativelanguage.googleapis.com",
    url_variable="GOOGLE_GEMINI_BASE_URL",
    key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    key_header="x-goog-api-key",
    version="/v1beta",
)
PROVIDERS = {
    "openai": _OPENAI,
    "openai-responses": _OPENAI,
    "openai-chat": replace(_OPENAI, api=Api.CHAT_COMPLETIONS),
    "anthropic": Provider(
        api=Api.MESSAGES,
        hosted_url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY",),
        key_header="x-api-key",
        # The SDK's own is later. Every gateway knows this one, and we use nothing that differs.
        headers={"anthropic-version": "2023-06-01"},
        version="/v1",
    ),
    "gemini": _GEMINI,
    "google": _GEMINI,
}

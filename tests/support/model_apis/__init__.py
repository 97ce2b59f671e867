"""Stand-ins for the model APIs. Each refuses what its API is reported to refuse, in its words."""

from tests.support.model_apis.anthropic import Anthropic
from tests.support.model_apis.base import KEY, Says
from tests.support.model_apis.gemini import Gemini
from tests.support.model_apis.openai import Chat, Responses

__all__ = ["EVERY_API", "HOSTED", "KEY", "Anthropic", "Chat", "Gemini", "Responses", "Says"]

HOSTED = [Responses, Anthropic, Gemini]
EVERY_API = [*HOSTED, Chat]

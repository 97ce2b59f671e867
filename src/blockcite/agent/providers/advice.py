"""What to do about a model's failure, from what its server says."""

import re

from blockcite.agent.conversation import ModelError
from blockcite.language import Phrase

_NO_CREDIT = (
    r"insufficient.(quota|balance|credit)|credit balance|credits are depleted|PerDay|limit: 0\b"
    r"|billing_(error|hard_limit|not_active)|reached your specified .{0,20}usage limits"
)
_NO_KEY = r"API_KEY_INVALID|api key (not valid|expired)"
_BAD_KEY = "Set {key} to a key that this server accepts."
_PAY = "The account has no credit or quota left. See to its billing, or use another model."
_TOO_LONG = (
    "The conversation is too long for this model. Ask a narrower question, or use a model "
    "with a larger context; a server of your own can be started with one."
)
_NO_MODEL = "Check the name in --model, that the key may use it, and --base-url if you gave one."
_REWORD = "Reword the question, or use another model."
_SLOW_DOWN = "The account's rate limit is reached. Wait, and ask again."
_BUSY = "The server is overloaded or failing. Ask again later, or use another model."

# Servers disagree on statuses, so their words come first.
_BY_WORDS = {
    r"(use|supported in) (the )?.?/?v1/responses|use the responses api": (
        "This model needs the Responses API: give --model openai-responses:{model}."
    ),
    _NO_CREDIT: _PAY,
    _NO_KEY: _BAD_KEY,
    r"request too large.*tokens per min": (
        "One request is more than the account may send in a minute. Ask a narrower question, "
        "or raise the account's limit."
    ),
    r"context.(length|window|size|limit)|prompt is too long|input token count": _TOO_LONG,
    r"request too large": _TOO_LONG,
    r"--jinja|Unsupported param: tools": "Start llama.cpp with --jinja.",
    r"enable-auto-tool-choice": (
        "Start vLLM with --enable-auto-tool-choice and --tool-call-parser."
    ),
    r"does not support tools": "Use a model that calls tools, or give --tool-mode constrained.",
    r"enable_thinking": "Set enable_thinking = false under extra_body in blockcite.toml.",
    r"max_tokens: \d+ >": "Set a lower max_tokens under extra_body in blockcite.toml.",
    r"bound to a different conversation": (
        "A gateway to this model must pass a conversation on unchanged. Use anthropic:NAME."
    ),
    r"model_not_found|model not exist|invalid model|not a valid model": _NO_MODEL,
    r"content.(filter|policy|management)|usage policy": _REWORD,
    r"(country|location).{0,30}not supported": "It does not serve this region. Use another model.",
}
_BY_STATUS = {
    401: _BAD_KEY,
    402: _PAY,
    403: "Check that the key in {key} may use this model.",
    404: _NO_MODEL,
    407: "Check the proxy's name and password in HTTPS_PROXY.",
    408: _BUSY,
    413: _TOO_LONG,
    429: _SLOW_DOWN,
}
_OTHERWISE = "Check --model, --base-url and extra_body in blockcite.toml."

_CUT_OFF = r"(model_)?length|max_(output_)?tokens"
_REFUSED = r"refusal|content_filter.*|sensitive|safety|recitation|blocklist|prohibited_content|spii"
_OUT_OF_CONTEXT = "model_context_window_exceeded"
_BROKEN_OFF = r"pause_turn|schema_enforcement_failed|insufficient_system_resource|error|abort"


def advice_for(status: int, words: str) -> str:
    """A template, in which `{key}` is the key's variable and `{model}` the model's name."""
    for pattern, advice in _BY_WORDS.items():
        if re.search(pattern, words, re.I):
            return advice
    return _BY_STATUS.get(status, _BUSY if status >= 500 else _OTHERWISE)


def may_pass(status: int, words: str) -> bool:
    """Whether the same request may succeed in a moment."""
    return status in (408, 429, 500, 502, 503, 504, 529) and not re.search(_NO_CREDIT, words, re.I)


def is_about_the_account(error: ModelError) -> bool:
    """Some servers refuse a key, or an account with no credit, with HTTP 400."""
    return error.refuses(f"{_NO_KEY}|{_NO_CREDIT}")


def is_unfinished(reason: object) -> bool:
    """For the APIs that many servers imitate, each with its own word for a good end."""
    known = "|".join((_CUT_OFF, _REFUSED, _OUT_OF_CONTEXT, _BROKEN_OFF))
    return bool(re.fullmatch(known, str(reason), re.I))


def unfinished(reason: str, limit: str, words: str | None = None) -> ModelError:
    """Why a reply is not used. `limit` is the request's field that bounds a reply's length."""
    if re.fullmatch(_CUT_OFF, reason, re.I):
        message = "its reply was cut off at the limit on a reply's tokens"
        advice: str = Phrase(
            "Ask a narrower question, or raise {limit} under extra_body in blockcite.toml. "
            "A server of your own may also need a larger context.",
            limit=limit,
        )
    elif reason == _OUT_OF_CONTEXT:
        message, advice = "its reply was cut off at the end of its context window", _TOO_LONG
    elif re.fullmatch(_REFUSED, reason, re.I):
        message, advice = "it declined to answer", _REWORD
    else:
        message, advice = "it did not finish its reply", "Ask again, or use another model."
    detail = f"{reason}: {words}" if words else reason
    return ModelError(message, detail=detail, advice=advice, is_own=True)

"""OpenAI's Responses API, and Chat Completions as OpenAI and its imitators serve it."""

import json

from tests.support.model_apis.base import (
    KEY,
    Refused,
    StandIn,
    is_a_name,
    lacks_items,
    signature,
)

NEWEST, WITHOUT_REASONING = "gpt-6-astra", "gpt-4.1"
_OF_CHAT = {"messages", "max_tokens", "max_completion_tokens", "reasoning_effort", "verbosity"}


def error(status, message, code=None):
    return status, {"error": {"message": message, "type": "invalid_request_error", "code": code}}


def invalid(message):
    return Refused(*error(400, message))


def check_key(request):
    key = request.headers.get("authorization", "").removeprefix("Bearer ")
    if key != KEY:
        message = f"Incorrect API key provided: {key[:8]}{'*' * 12}{key[-4:]}."
        raise Refused(*error(401, message, "invalid_api_key"))


class Responses(StandIn):
    spec, path, key_variable = f"openai-responses:{NEWEST}", "/v1", "OPENAI_API_KEY"
    host = "api.openai.com"

    def check(self, request):
        body, model = request.body, request.body["model"]
        check_key(request)
        if model not in (NEWEST, WITHOUT_REASONING):
            message = f"The model `{model}` does not exist or you do not have access to it."
            raise Refused(*error(404, message, "model_not_found"))
        if request.path == "/v1/chat/completions" and body.get("tools"):
            raise invalid(
                f"Function tools with reasoning_effort are not supported for {model} in "
                "/v1/chat/completions. To use function tools, use /v1/responses or set "
                "reasoning_effort to 'none'."
            )
        if request.path.partition("?")[0] != "/v1/responses":
            raise Refused(*error(404, f"Invalid URL (POST {request.path})"))
        for name in _OF_CHAT.intersection(body):
            raise invalid(f"Unsupported parameter: '{name}'.")
        if model == WITHOUT_REASONING and body.get("include"):
            raise invalid("Encrypted content is not supported with this model.")
        for tool in body["tools"]:
            self._check_function(tool)
        self._check_items(model, body["input"])

    def _check_function(self, tool):
        schema, start = tool["parameters"], f"Invalid schema for function '{tool['name']}'"
        if not is_a_name(tool["name"]):
            raise invalid("Invalid 'tools[0].name': string does not match pattern.")
        if schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
            raise invalid(
                f"{start}: schema must have type 'object' and not have "
                "'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level."
            )
        if lacks_items(schema):
            raise invalid(f"{start}: array schema missing items.")
        if tool.get("strict") and schema.get("additionalProperties") is not False:
            raise invalid(f"{start}: 'additionalProperties' is required to be supplied.")

    def _check_items(self, model, items):
        ids = [item.get("id") for item in items]
        answered = {i["call_id"] for i in items if i.get("type") == "function_call_output"}
        for item, following in zip(items, [*ids[1:], None], strict=True):
            kind, name = item.get("type"), item.get("id")
            if kind == "reasoning" and "encrypted_content" not in item:
                message = f"Item with id '{name}' not found. Items are not persisted when `store` "
                raise Refused(*error(404, message + "is set to false."))
            if kind == "reasoning" and item["encrypted_content"] != signature(name):
                raise invalid(f"The encrypted content for item {name} could not be verified.")
            if kind == "reasoning" and not following:
                raise invalid(
                    f"Item '{name}' of type 'reasoning' was provided without its required "
                    "following item."
                )
            if name and model == NEWEST and (needed := f"rs_{name.split('_')[1]}") not in ids:
                raise invalid(
                    f"Item '{name}' of type '{kind}' was provided without its required "
                    f"'reasoning' item: '{needed}'."
                )
            if kind == "function_call" and item["call_id"] not in answered:
                raise invalid(f"No tool output found for function call {item['call_id']}.")

    def tools(self, body):
        return [tool["name"] for tool in body["tools"]]

    def results(self, body):
        return [i["output"] for i in body["input"] if i.get("type") == "function_call_output"]

    def reply(self, body, says):
        step, output = self.played, []
        if body["model"] == NEWEST:
            output.append({"type": "reasoning", "id": f"rs_{step}", "summary": []})
            if "reasoning.encrypted_content" in body.get("include", ()):
                output[0]["encrypted_content"] = signature(f"rs_{step}")
        if says.text:
            part = {"type": "output_text", "text": says.text, "annotations": []}
            part = {"type": "refusal", "refusal": says.text} if says.stop == "refusal" else part
            message = {"type": "message", "id": f"msg_{step}", "role": "assistant"}
            output.append(message | {"status": "completed", "content": [part]})
        output += [
            {"type": "function_call", "id": f"fc_{step}_{n}", "call_id": f"call_{step}_{n}"}
            | {"name": call.name, "arguments": json.dumps(call.arguments), "status": "completed"}
            for n, call in enumerate(says.calls)
        ]
        is_whole = says.stop in (None, "refusal")
        read, cached, written = self.count([body["tools"], body["instructions"], body["input"]])
        return {
            "id": f"resp_{step}",
            "object": "response",
            "model": body["model"],
            "status": "completed" if is_whole else "incomplete",
            "incomplete_details": None if is_whole else {"reason": says.stop},
            "error": None,
            "output": output,
            "usage": {
                "input_tokens": read,
                "input_tokens_details": {"cached_tokens": cached},
                "output_tokens": written,
                "total_tokens": read + written,
            },
        }


class Chat(StandIn):
    """The compatible servers' rules together: DeepSeek's, Qwen's, Ollama's and OpenAI's."""

    spec, path, key_variable = "openai:compatible", "/v1", "OPENAI_API_KEY"

    def check(self, request):
        body = request.body
        check_key(request)
        if request.path != "/v1/chat/completions":
            raise Refused(404, b"404 page not found")
        if body["model"] != "compatible":
            raise Refused(*error(404, f"model '{body['model']}' not found"))
        if "tool_choice" in body:
            raise invalid("Thinking mode does not support this tool_choice")
        if "max_tokens" in body:
            raise invalid("Unsupported parameter: 'max_tokens' is not supported with this model.")
        if not all(map(is_a_name, self.tools(body))):
            raise invalid("Invalid 'tools[0].function.name': string does not match pattern.")
        for message in (m for m in body["messages"] if m["role"] == "assistant"):
            if "reasoning_content" not in message:
                raise invalid(
                    "The `reasoning_content` in the thinking mode must be passed back to the API."
                )
            for call in message.get("tool_calls", ()):
                try:
                    json.loads(call["function"]["arguments"])
                except (TypeError, ValueError):
                    raise invalid("invalid tool call arguments") from None

    def tools(self, body):
        return [tool["function"]["name"] for tool in body["tools"]]

    def results(self, body):
        return [message["content"] for message in body["messages"] if message["role"] == "tool"]

    def reply(self, body, says):
        calls = [
            {"id": f"call_{self.played}_{n}", "type": "function"}
            | {"function": {"name": call.name, "arguments": json.dumps(call.arguments)}}
            for n, call in enumerate(says.calls)
        ]
        message = {"role": "assistant", "reasoning_content": "Hm.", "tool_calls": calls}
        message |= {"refusal" if says.stop == "refusal" else "content": says.text}
        reason = "stop" if says.stop in (None, "refusal") else says.stop
        read, cached, written = self.count([body["tools"], body["messages"]])
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
        return {
            "choices": [{"message": message, "finish_reason": reason}],
            "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}},
        }

"""Anthropic's Messages API, with a model that always thinks."""

from tests.support.model_apis.base import (
    KEY,
    THINKING_TOKENS,
    Refused,
    Says,
    StandIn,
    is_a_name,
    signature,
)


def error(status, kind, message):
    return status, {"type": "error", "error": {"type": kind, "message": message}}


def invalid(message):
    return Refused(*error(400, "invalid_request_error", message))


def blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Anthropic(StandIn):
    spec, path, key_variable = "anthropic:claude-test", "", "ANTHROPIC_API_KEY"
    host = "api.anthropic.com"

    def check(self, request):
        body = request.body
        if request.path != "/v1/messages":
            raise Refused(*error(404, "not_found_error", "Not Found"))
        if request.headers["x-api-key"] != KEY:
            raise Refused(*error(401, "authentication_error", "invalid x-api-key"))
        if not request.headers["anthropic-version"]:
            raise invalid("anthropic-version: header is required")
        if body["model"] != "claude-test":
            raise Refused(*error(404, "not_found_error", f"model: {body['model']}"))
        if "max_tokens" not in body:
            raise invalid("max_tokens: Field required")
        if body.get("tool_choice", {}).get("type") in ("any", "tool"):
            raise invalid("Thinking may not be enabled when tool_choice forces tool use.")
        for n, tool in enumerate(body["tools"]):
            if not is_a_name(tool["name"]):
                raise invalid(f"tools.{n}.custom.name: String should match pattern")
            if tool["input_schema"].keys() & {"oneOf", "allOf", "anyOf"}:
                raise invalid(
                    f"tools.{n}.custom.input_schema: input_schema does not support oneOf, allOf, "
                    "or anyOf at the top level"
                )
        for n, message in enumerate(body["messages"]):
            if not blocks(message):
                raise invalid(f"messages.{n}: all messages must have non-empty content")
            if any(b["type"] == "text" and not b["text"].strip() for b in blocks(message)):
                raise invalid("messages: text content blocks must be non-empty")
            if message["role"] == "assistant":
                self._check_replayed(body, n)

    def _check_replayed(self, body, n):
        first, *_ = said = blocks(body["messages"][n])
        if first["type"] != "thinking":
            raise invalid(
                f"messages.{n}.content.0.type: Expected `thinking` or `redacted_thinking`, "
                f"but found `{first['type']}`."
            )
        if said[-1]["type"] == "thinking":
            raise invalid(
                f"messages.{n}: The final block in an assistant message cannot be `thinking`."
            )
        if first.get("signature") != self._signed(body, n, first["thinking"]):
            raise invalid(
                f"messages.{n}.content.0: Invalid `signature` in `thinking` block. "
                "The block is bound to a different conversation."
            )
        uses = [block["id"] for block in said if block["type"] == "tool_use"]
        following = [
            block for message in body["messages"][n + 1 : n + 2] for block in blocks(message)
        ]
        if {block.get("tool_use_id") for block in following[: len(uses)]} != set(uses):
            raise invalid(
                f"messages.{n}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {', '.join(uses)}."
            )

    def _signed(self, body, n, thinking):
        return signature(body["tools"], body["system"], body["messages"][:n], thinking)

    def tools(self, body):
        return [tool["name"] for tool in body["tools"]]

    def results(self, body):
        found = (block for message in body["messages"] for block in blocks(message))
        return [block["content"] for block in found if block["type"] == "tool_result"]

    def reply(self, body, says):
        if body["max_tokens"] <= THINKING_TOKENS:
            says = Says(stop="max_tokens")
        signed = self._signed(body, len(body["messages"]), "Hm.")
        content = [{"type": "thinking", "thinking": "Hm.", "signature": signed}]
        content.append({"type": "text", "text": says.text})
        content += [
            {"type": "tool_use", "id": f"toolu_{self.played}_{n}", "name": c.name}
            | {"input": c.arguments}
            for n, c in enumerate(says.calls)
        ]
        # Nothing is cached unless it is asked for.
        prompt = [body["tools"], body["system"], body["messages"]]
        marked = 3 if "cache_control" in body else 2 if "cache_control" in body["system"][-1] else 0
        read, cached, written = self.count(prompt, prompt[:marked])
        usage = {"input_tokens": 3, "output_tokens": written, "cache_read_input_tokens": cached}
        return {
            "id": f"msg_{self.played}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": says.stop or ("tool_use" if says.calls else "end_turn"),
            "usage": usage | {"cache_creation_input_tokens": read - cached - 3},
        }

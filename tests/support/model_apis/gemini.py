"""Google's Gemini API, with a model that signs its thoughts."""

import re

from tests.support.model_apis.base import KEY, Refused, StandIn, lacks_items, signature, within

_NOT_IN_OPENAPI = {"additionalProperties", "$schema", "$ref", "const", "exclusiveMinimum"}


def error(code, status, message, *details):
    return code, {"error": {"code": code, "message": message, "status": status, "details": details}}


def invalid(message):
    return Refused(*error(400, "INVALID_ARGUMENT", message))


def having(kind, content):
    return [part for part in content["parts"] if kind in part]


class Gemini(StandIn):
    spec, path, key_variable = "gemini:gemini-test", "", "GEMINI_API_KEY"
    host = "generativelanguage.googleapis.com"

    def check(self, request):
        if request.headers["x-goog-api-key"] != KEY:
            raise invalid("API key not valid. Please pass a valid API key.")
        if request.path != "/v1beta/models/gemini-test:generateContent":
            model = request.path.removeprefix("/v1beta/").partition(":")[0]
            raise Refused(*error(404, "NOT_FOUND", f"{model} is not found for API version v1beta"))
        for n, function in enumerate(request.body["tools"][0]["functionDeclarations"]):
            where = f"tools[0].function_declarations[{n}]"
            if not re.fullmatch(r"[A-Za-z_][\w.:-]{0,63}", function["name"]):
                raise invalid(f"* GenerateContentRequest.{where}.name: Invalid function name.")
            unknown = [
                k for s in within(function.get("parameters")) for k in _NOT_IN_OPENAPI & {*s}
            ]
            for name in unknown + ["$schema"] * any("$schema" in s for s in within(function)):
                raise invalid(
                    f'Invalid JSON payload received. Unknown name "{name}" at \'{where}'
                    ".parameters': Cannot find field."
                )
            if lacks_items(function):
                raise invalid(f"* GenerateContentRequest.{where}.parameters.items: missing field.")
        contents = request.body["contents"]
        for n, content in enumerate(contents):
            if not content.get("parts"):
                raise invalid(f"* contents[{n}].parts: contents.parts must not be empty.")
            if calls := having("functionCall", content):
                self._check_calls(calls, contents[n + 1])

    def _check_calls(self, calls, following):
        if "thoughtSignature" not in calls[0]:
            raise invalid("Function call is missing a thought_signature in functionCall parts.")
        # Bytes may come in either alphabet of base64.
        sent = calls[0]["thoughtSignature"].replace("-", "+").replace("_", "/")
        if sent != signature(calls[0]["functionCall"]["name"]):
            raise invalid("Corrupted thought signature.")
        if not len(calls) == len(having("functionResponse", following)) == len(following["parts"]):
            raise invalid(
                "Please ensure that the number of function response parts is equal to the number "
                "of function call parts of the function call turn."
            )

    def tools(self, body):
        return [function["name"] for function in body["tools"][0]["functionDeclarations"]]

    def results(self, body):
        parts = [part for each in body["contents"] for part in having("functionResponse", each)]
        return [text for part in parts for text in part["functionResponse"]["response"].values()]

    def reply(self, body, says):
        parts = [{"functionCall": {"name": c.name, "args": c.arguments}} for c in says.calls]
        if parts:  # of parallel calls, only the first is signed
            parts[0]["thoughtSignature"] = signature(says.calls[0].name)
        if says.text:
            parts = [{"text": "It holds 7.", "thought": True}, {"text": says.text}, *parts]
        prompt = [body["tools"], body["systemInstruction"], body["contents"]]
        read, cached, written = self.count(prompt)
        usage = {
            "promptTokenCount": read,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": 40,
            "thoughtsTokenCount": written - 40,
            "totalTokenCount": read + written,
        }
        if says.stop == "blocked":
            return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": usage}
        content = {"role": "model"} | ({"parts": parts} if parts else {})
        candidate = {"content": content, "finishReason": says.stop or "STOP"}
        return {"candidates": [candidate], "usageMetadata": usage}

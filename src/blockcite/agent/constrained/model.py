"""For small local models, which answer in prose when given tools: one JSON reply per step.

The server holds the reply to a schema, and the schema is narrowed at each step to the addresses
and facts that the task has met. That spares the model mistakes; the gate still checks everything.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pydantic_core

from blockcite.agent.constrained.examples import EXAMPLES, Example, as_messages
from blockcite.agent.constrained.narrowing import Choices, called_for
from blockcite.agent.constrained.nicknames import Nicknames
from blockcite.agent.conversation import Conversation, ModelError, Reply, ToolCall
from blockcite.agent.providers.chat_completions import failure_in, usage_in
from blockcite.agent.providers.http import ModelServer
from blockcite.runtime import Tool
from blockcite.runtime.toolset import CORE

_FORMAT = """\
Reply with one JSON object: {"tool": NAME, "arguments": {...}}. \
Read only what the question needs, one call at a time, then call submit_answer."""


@dataclass
class ConstrainedModel:
    name: str
    server: ModelServer
    examples: Sequence[Example] = EXAMPLES
    takes_json_schema: bool = True

    async def reply(self, conversation: Conversation, tools: Sequence[Tool]) -> Reply:
        tools, names = called_for(tools, conversation.task.question), Nicknames()
        messages = _messages(conversation, self.examples, tools, names)
        choices = Choices(conversation, tools, names)
        schema, parse = choices.schema(), partial(_parse, choices, names)
        body = {"messages": messages, "temperature": 0, "max_tokens": 200}
        if self.takes_json_schema:
            wanted = {"type": "json_schema", "json_schema": {"name": "step", "schema": schema}}
            try:
                return await self.server.chat(body | {"response_format": wanted}, parse)
            except ModelError as error:
                if error.status not in (400, 422, 500):
                    raise
        wanted = {"type": "json_object", "schema": schema}  # as llama-cpp-python spells it
        reply = await self.server.chat(body | {"response_format": wanted}, parse)
        self.takes_json_schema = False
        return reply


def _parse(choices: Choices, names: Nicknames, body: Any) -> Reply:
    text = str((body["choices"][0].get("message") or {}).get("content") or "")
    try:
        step = pydantic_core.from_json(names.restore(text))
        call = ToolCall(str(step["tool"]), choices.completed(str(step["tool"]), step["arguments"]))
    except (LookupError, TypeError, ValueError):
        # Only here: a server may pad a whole step with spaces, until it is cut off.
        if failure := failure_in(body):
            return Reply(usage=usage_in(body), failure=failure)
        call = ToolCall("(malformed reply)", text)
    return Reply([call], raw=text, usage=usage_in(body))


def _messages(
    conversation: Conversation, examples: Sequence[Example], tools: Sequence[Tool], names: Nicknames
) -> list[Any]:
    """What every question shares comes first, so that the server's prompt cache can serve it."""
    reads = [tool for tool in tools if tool.group != CORE.name]  # the examples teach the core
    listing = "\n".join(f"- {t.name}({', '.join(t.parameters)}): {t.description}" for t in reads)
    question = names.shorten(conversation.prompt)
    opening = f"Tools:\n{listing}\n{names.shorten(conversation.setting)}\nQuestion: {question}"
    messages = [{"role": "system", "content": f"{conversation.rules}\n{_FORMAT}"}]
    messages += [message for example in examples for message in as_messages(example)]
    messages.append({"role": "user", "content": opening})
    for turn in conversation.turns:
        said = [f"Result: {names.shorten(result)}" for result, _ in turn.results] + [turn.note]
        messages.append({"role": "assistant", "content": turn.reply.raw})
        messages.append({"role": "user", "content": "\n".join(said).strip()})
    return messages

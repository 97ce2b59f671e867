"""Whether a model can call tools, from one small request."""

import asyncio

from blockcite.agent.conversation import Conversation, Model, ModelError
from blockcite.agent.loop import MORE_TIME
from blockcite.language import Phrase
from blockcite.runtime import Task, tool
from blockcite.runtime.toolset import CORE


@tool(effect="read", group=CORE)
async def report_ready(word: str) -> str:
    """Reports that you are ready, with one word."""
    return word


async def calls_tools(model: Model, seconds: float) -> bool:
    """Raises `ModelError` where the model gave no reply to judge."""
    prompt = 'Call report_ready with the word "ready".'
    conversation = Conversation(Task(), "Answer only by calling a tool.", [], prompt)
    try:
        async with asyncio.timeout(seconds):
            reply = await model.reply(conversation, [report_ready])
    except TimeoutError:
        message = Phrase("it did not answer within {seconds:g} s", seconds=seconds)
        raise ModelError(message, advice=MORE_TIME) from None
    if reply.failure:
        raise reply.failure
    return any(call.name == report_ready.name for call in reply.calls)

"""Models that follow a script: in the process, or behind a server on loopback."""

import inspect
import json
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from blockcite.agent.ask import ask
from blockcite.agent.conversation import Reply, ToolCall
from blockcite.agent.loop import AGENT_TOOLS, Caps
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DUSD, INJECTED, POOL, UNUSED
from blockcite.tools import READ_TOOLS
from tests.support.product import within

ABOUT_EVERYONE = f"What is there? It may be at {', '.join([ALICE, BOB, UNUSED, INJECTED, POOL])}."
"""The agent reads only the addresses that somebody named."""


def read(tool, **arguments):
    """A call on the demo chain at the pinned block, unless the arguments say otherwise."""
    return ToolCall(tool, {"chain_id": CHAIN_ID, "block": "latest"} | arguments)


def balance(holder, token=DUSD, **arguments):
    return read("get_erc20_balance", holder=holder, token=token, **arguments)


def submit(conclusion, evidence=(), unknown=()):
    arguments = {"conclusion": conclusion, "evidence": list(evidence), "unknown": list(unknown)}
    return ToolCall("submit_answer", arguments)


class Scripted:
    """Plays its steps in order, and then repeats the last.

    A step is a call, a list of calls, plain text, a `Reply`, an exception to raise, or a function
    (async or not) from all the text that the model has been shown to one of those.
    """

    name = "scripted"

    def __init__(self, *steps):
        self.steps, self.offered, self.turns, self.seen = steps, [], [], ""

    async def reply(self, conversation, tools):
        step = self.steps[min(len(self.offered), len(self.steps) - 1)]
        self.offered.append([tool.name for tool in tools])
        self.turns = list(conversation.turns)
        told = [text for t in self.turns for text in (*(view for view, _ in t.results), t.note)]
        self.seen = "\n".join([conversation.system, conversation.prompt, *told])
        step = step(self.seen) if callable(step) else step
        step = await step if inspect.isawaitable(step) else step
        if isinstance(step, Exception):
            raise step
        if isinstance(step, Reply):
            return step
        if isinstance(step, str):
            return Reply(text=step)
        return Reply(step if isinstance(step, list) else [step])

    def results(self, step):
        """What the model was told of that step's calls."""
        return [json.loads(view) for view, _ in self.turns[step].results]


def run_agent(model, question=ABOUT_EVERYONE, caps=None, earlier=None, tools=(), **settings):
    """Ask on the demo chain, or on `rpc=`. `tools` are registered beside the usual ones."""

    async def work(session):
        task = session.task("ask")
        if not earlier:
            await session.pin_main_chain(task)
        return await ask(model, session.gate, task, question, caps or Caps(), earlier)

    where = {} if "rpc" in settings else {"chain": "demo"}
    return within(work, [*READ_TOOLS, *AGENT_TOOLS, *tools], **where | settings)


def openai_reply(*calls, **message):
    tool_calls = [
        {
            "id": f"id{index}",
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for index, call in enumerate(calls)
    ]
    message = {"role": "assistant", "content": None, "tool_calls": tool_calls} | message
    return {"choices": [{"message": message}], "usage": {"total_tokens": 10}}


def anthropic_reply(*calls, before=(), stop_reason="tool_use"):
    uses = [
        {"type": "tool_use", "id": f"id{index}", "name": call.name, "input": call.arguments}
        for index, call in enumerate(calls)
    ]
    usage = {"input_tokens": 7, "output_tokens": 3}
    return {"content": [*before, *uses], "stop_reason": stop_reason, "usage": usage}


@contextmanager
def model_server(*replies):
    """Serves the replies in order, and then repeats the last. Yields its `url` and `requests`.

    A reply is a body (JSON or bytes), `(status, body)`, or a function from the request's body to
    either. A request has a `path`, `headers` and a `body`.
    """

    def answer(request):
        reply = replies[min(len(server.requests), len(replies)) - 1]
        return reply(request.body) if callable(reply) else reply

    with serving(answer) as server:
        yield server


@contextmanager
def serving(answer, tls=None):
    """`answer` takes a request, and gives a body, `(status, body)` or `(status, body, headers)`.

    With `tls`, a server's context, it is also a proxy that answers for any host by itself.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            self.send_response(200)
            self.end_headers()
            with suppress(ssl.SSLError), tls.wrap_socket(self.connection, True) as tunnel:
                Handler(tunnel, self.client_address, self.server)

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            reply = answer(requests[-1])
            status, content, *headers = reply if isinstance(reply, tuple) else (200, reply)
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(content)))
            for name, value in (headers[0] if headers else {"retry-after": "0"}).items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(ConnectionError):  # a client may stop reading what is too long
                self.wfile.write(content)

        def log_message(self, *arguments):
            """Keeps the tests' stderr for the product's own words."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)
        finally:
            server.shutdown()

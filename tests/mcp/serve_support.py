"""`mcp serve` as tests drive it: in this process, behind the official client."""

import asyncio
import json
import os
import re
import sys
from argparse import Namespace
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch

import httpx2
import pytest
import uvicorn
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from blockcite.cli._flags import open_session
from blockcite.cli.main import build_parser
from blockcite.local.demo_addresses import ALICE, CHAIN_ID
from blockcite.serve.mcp import server_tools
from blockcite.serve.mcp.callers import Caller
from blockcite.serve.mcp.server import build_server

OLD, NEW = "legacy", "auto"
VERSIONS = {OLD: "2025-11-25", NEW: "2026-07-28"}
both_generations = pytest.mark.parametrize("mode", VERSIONS)


def settings(text):
    Path("blockcite.toml").write_text(text)


def balance(address=ALICE, block="latest", chain_id=CHAIN_ID):
    return "get_native_balance", {"chain_id": chain_id, "address": address, "block": block}


def answer(conclusion, *evidence, question="What is there?", unknown=()):
    fields = {"question": question, "conclusion": conclusion}
    return "check_answer", fields | {"evidence": list(evidence), "unknown": list(unknown)}


async def ask(client, call):
    """The structured result, which the client has checked against the tool's output schema."""
    return (await in_both_forms(client, call))[0]


async def in_both_forms(client, call):
    """As a chat client takes them, which may show its model either form or both."""
    result = await client.call_tool(*call)
    view, (block,) = result.structured_content, result.content
    shown = json.dumps(view, ensure_ascii=False) + block.text
    assert len(shown) <= 50_000 and dear_tokens(shown) <= 25_000
    assert result.is_error == (view["status"] not in ("ok", "empty"))
    assert not result.is_error or len(block.text) <= 11_000
    text = json.loads(block.text)
    assert text["facts"] == [{"id": fact["id"], "claim": fact["claim"]} for fact in view["facts"]]
    assert all(
        text.get(key) == view.get(key) for key in ("status", "error", "unknown", "pins", "cut")
    )
    return view, text


def dear_tokens(text):
    """Not the server's estimate: a token is 1.5 hex digits, 4 other ASCII or 1 other byte."""
    in_hex = sum(map(len, re.findall("0x[0-9a-fA-F]+", text)))
    in_ascii = len(text.encode("ascii", "ignore"))
    return in_hex / 1.5 + (in_ascii - in_hex) / 4 + len(text.encode()) - in_ascii


async def all_parts(client, call):
    parts = [await ask(client, call)]
    while cursor := parts[-1].get("cut", {}).get("next_cursor"):
        parts.append(await ask(client, more(cursor)))
    return parts


def more(cursor):
    return "read_more", {"cursor": cursor}


def outcome(view):
    return view["error"]["code"] if view["error"] else view["status"]


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def connected(work, mode=NEW, clock=None, tools=(), client=None, **flags):
    """Runs `await work(client)` as one local caller, with no socket between."""

    async def main():
        args = Namespace(**{"chain": None if "rpc" in flags else "demo"} | flags)
        async with open_session(args, [*server_tools(), *tools]) as workspace:
            caller = Caller(workspace, "mcp:test", workspace.role, True, clock or Clock())
            async with Client(build_server(caller), mode=mode, **client or {}) as session:
                return await work(session)

    return asyncio.run(main())


def on_stdio(*flags):
    return StdioServerParameters(
        command=sys.executable,
        args=["-m", "blockcite", "mcp", "serve", *flags],
        env={name: value for name, value in os.environ.items() if name.startswith("BLOCKCITE_")},
    )


def on_http(work, *flags):
    """Runs `await work(url)` while the command serves on a free loopback port."""

    async def main():
        started = asyncio.Future()

        class Server(uvicorn.Server):
            async def startup(self, sockets):
                await super().startup(sockets)
                started.set_result((self, sockets[0].getsockname()))

        args = build_parser().parse_args(["mcp", "serve", "--http", "--port", "0", *flags])
        with patch.object(uvicorn, "Server", Server):
            command = asyncio.create_task(args.run(args))
            await asyncio.wait([command, started], return_when=asyncio.FIRST_COMPLETED)
        assert started.done(), command.result()
        server, (host, port) = started.result()
        assert host == "127.0.0.1"
        try:
            return await work(f"http://{host}:{port}/mcp")
        finally:
            server.should_exit = True
            await command

    return asyncio.run(main())


def http(token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # Plain HTTP needs no certificates, and loading them for each of many clients is slow.
    return httpx2.AsyncClient(headers=headers, timeout=60, verify=False, trust_env=False)


@asynccontextmanager
async def client_at(url, token=None, **options):
    async with (
        http(token) as web,
        Client(streamable_http_client(url, http_client=web), **options) as client,
    ):
        yield client

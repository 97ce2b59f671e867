"""Fifty MCP callers at once: one server on SQLite, and one and three on PostgreSQL."""

import asyncio
import json
import time
from contextlib import closing
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import aiohttp

from benchmarks.harness import ms
from blockcite.runtime.audit import AuditLog
from blockcite.runtime.audit_check import check_chain
from blockcite.runtime.state import State
from tests.mcp.serve_support import answer, balance
from tests.support.anvil import run_anvil
from tests.support.crowd import addresses
from tests.support.postgres import run_postgres
from tests.support.product import LOCAL
from tests.support.replicas import run_replicas, token_settings

CALLERS, READS = 50, 60
_VERSION = "2026-07-28"
_META = {
    "io.modelcontextprotocol/protocolVersion": _VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}


async def call(web, url, token, name, arguments):
    """Bare HTTP: the official client would take more of the two cores than the servers do."""
    params = {"name": name, "arguments": arguments, "_meta": _META}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": _VERSION,
        "Mcp-Method": "tools/call",
        "Mcp-Name": name,
    }
    async with web.post(url, json=body, headers=headers) as reply:
        text = await reply.text()
    assert reply.status == 200, text
    return json.loads(text[text.index("{") :])["result"]["structuredContent"]


async def load(urls):
    """Each caller reads balances at one server after another, and then cites its first."""
    taken, errors = [], []

    async def timed(number, turn, *made):
        start = time.perf_counter()
        view = await call(web, urls[(number + turn) % len(urls)], f"secret-{number}", *made)
        taken.append(time.perf_counter() - start)
        errors.extend(filter(None, [view["error"]]))

    async def caller(number):
        for turn, holder in enumerate(addresses(READS)):
            await timed(number, turn, *balance(holder, chain_id=LOCAL))
        await timed(number, READS, *answer("It holds {f1}."))

    async with aiohttp.ClientSession() as web:
        start = time.perf_counter()
        await asyncio.gather(*map(caller, range(CALLERS)))
        return time.perf_counter() - start, taken, errors


def measure(count, node, dsn):
    with TemporaryDirectory() as folder:
        Path(folder, "blockcite.toml").write_text(token_settings(*range(CALLERS)))
        with run_replicas(count, folder, ["--rpc", node.url], BLOCKCITE_STATE_DSN=dsn) as servers:
            seconds, taken, errors = asyncio.run(load([server.url for server in servers]))
        with closing(State(servers[0].home, dsn)) as state:
            log = check_chain(AuditLog(state.place("audit")).rows())
    cuts = quantiles(taken, n=100)
    line = (
        f"{len(taken) / seconds:.0f} calls a second; median {ms(cuts[49])}, slowest 1% over "
        f"{ms(cuts[98])}; {len(errors)} errors in {len(taken):,} calls; {log.records:,} records"
    )
    return line, not errors and not log.problem and log.records == len(taken)


def run():
    with run_anvil() as node, run_postgres(durable="on") as database:
        for name, count, dsn in [
            ("one server on SQLite", 1, ""),
            ("one server on PostgreSQL", 1, database.empty()),
            ("three replicas on PostgreSQL", 3, database.empty()),
        ]:
            line, is_whole = measure(count, node, dsn)
            yield f"{name}: {line}", is_whole

"""An MCP server's memory after scans on one pin, each of over 5,000 transfers."""

import asyncio
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks.busy_node import ME, PER_BLOCK, busy_node
from benchmarks.harness import serve
from benchmarks.release import RELEASE, version
from tests.support.product import LOCAL

HEAD = 1000
_SERVER = """
import os, sys
from blockcite.cli.main import main
open(sys.argv[1], "w").write(str(os.getpid()))
sys.exit(main(sys.argv[2:]))
"""


def peak(pid_file):
    status = Path("/proc", pid_file.read_text(), "status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


async def peaks(code, url, stops):
    """The server's peak in MB after each of those numbers of scans."""
    pid_file, found = code.source / "pid", []
    args = ["-c", _SERVER, str(pid_file), "mcp", "serve", "--rpc", url]
    server = StdioServerParameters(command=sys.executable, args=args, env=code.environment)
    async with Client(server) as client:
        for number in range(1, max(stops) + 1):
            # No two are alike, so that none is answered from another's reads.
            first = HEAD - 100 - number
            scan = {"chain_id": LOCAL, "address": ME, "token": "any", "cursor": "start"}
            scan |= {"from_block": str(first), "to_block": "latest"}
            view = (await client.call_tool("list_recent_transfers", scan)).structured_content
            assert view["data"]["count"] == (HEAD - first + 1) * PER_BLOCK, view["error"]
            found += [peak(pid_file)] if number in stops else []
    return found


def run():
    with serve(busy_node(HEAD * PER_BLOCK)) as url, version(RELEASE) as old, version() as new:
        (before,) = asyncio.run(peaks(old, url, [100]))
        first, now, later = asyncio.run(peaks(new, url, [1, 100, 300]))
    yield f"the release after 100: {before:.0f} MB", None
    yield f"after 1: {first:.0f} MB; after 100: {now:.0f} MB (200 MB)", now < 200
    yield f"after 300: {later:.0f} MB (bounded: under 200 MB too)", later < 200

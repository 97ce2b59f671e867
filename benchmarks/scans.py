"""An MCP server's memory after scans on one pin, each of 10,000 transfers."""

import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks.busy_node import ME, PER_BLOCK, busy_node
from benchmarks.harness import serve
from benchmarks.release import RELEASE, version
from tests.support.product import LOCAL

HEAD, BLOCKS = 1000, 200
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
            last = HEAD - number
            scan = {"chain_id": LOCAL, "address": ME, "token": "any", "cursor": "start"}
            scan |= {"from_block": str(last - BLOCKS + 1), "to_block": str(last)}
            view = (await client.call_tool("list_recent_transfers", scan)).structured_content
            assert not view["error"], view["error"]
            assert view["data"]["count"] == BLOCKS * PER_BLOCK
            found += [peak(pid_file)] if number in stops else []
    return found


def run():
    # The release would stop at 50 calls on one pin.
    Path(os.environ["BLOCKCITE_HOME"], "blockcite.toml").write_text("limits.calls = 1000")
    with serve(busy_node(HEAD * PER_BLOCK)) as url, version(RELEASE) as old, version() as new:
        (before,) = asyncio.run(peaks(old, url, [100]))
        first, now, later = asyncio.run(peaks(new, url, [1, 100, 200]))
    yield f"the release after 100: {before:.0f} MB", None
    yield f"after 1: {first:.0f} MB; after 100: {now:.0f} MB (200 MB)", now < 200
    yield f"after 200: {later:.0f} MB (bounded: under 200 MB too)", later < 200

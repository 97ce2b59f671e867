"""The size of results as an MCP client gets them, in characters."""

import asyncio

from mcp import Client

from blockcite.serve.mcp.parts import as_json
from tests.mcp.serve_support import more, on_stdio
from tests.support.anvil import run_anvil
from tests.support.crowd import addresses, give_tokens
from tests.support.product import LOCAL


async def sizes(url, calls):
    """For each call, the text and the structured content of each part."""
    found = {}
    async with Client(on_stdio("--rpc", url)) as client:
        for name, call in calls.items():
            found[name] = []
            while call:
                result = await client.call_tool(*call)
                assert not result.is_error, result
                view = result.structured_content
                found[name].append((len(result.content[0].text), len(as_json(view))))
                cursor = view.get("cut", {}).get("next_cursor")
                call = cursor and more(cursor)
    return found


def run():
    forty, many, ten = addresses(3)
    scan = {"chain_id": LOCAL, "from_block": "0"}
    page = {"address": ten, "token": "any", "to_block": "latest", "cursor": "start"}
    calls = {
        "40 tokens": ("get_holdings", scan | {"address": forty, "block": "latest"}),
        "199 tokens": ("get_holdings", scan | {"address": many, "block": "latest"}),
        "10 transfers": ("list_recent_transfers", scan | page),
    }
    with run_anvil() as node:
        give_tokens(node, [forty], 40)
        give_tokens(node, [many], 199)
        token = node.token("Ten", "TEN", 18)
        for n in range(10):
            node.send(token, "mint(address,uint256)", ten, 10**18 + n)
        found = asyncio.run(sizes(node.url, calls))
    for name, parts in found.items():
        (text, structured), largest = parts[0], max(map(sum, parts))
        first = f"the first has {text:,} of text and {structured:,} structured"
        yield (
            f"{name}: parts: {len(parts)}; {first}; largest {largest:,} (50,000)",
            largest <= 50_000,
        )

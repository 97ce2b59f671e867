"""One request for logs of all blocks. Indexed endpoints answer it at once, and others refuse."""

import asyncio
from collections.abc import Sequence

from blockcite.evm.rpc import wire
from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.rpc.logs import LogReader
from blockcite.evm.rpc.node import Node
from blockcite.evm.values import Block, Log, LogFilter

_SECONDS = 5
_MOST_LOGS = 5000


async def glance(node: Node, filters: Sequence[LogFilter], at: Block) -> list[Log] | None:
    endpoint, traits = node.endpoint, node.endpoint.traits
    is_limited = traits.log_span or traits.needs_address or endpoint.throttle.is_limited
    if is_limited or traits.refuses_all_blocks:
        return None
    queries = [wire.log_query(wanted, wire.span(0, at.number)) for wanted in filters]
    try:
        async with asyncio.timeout(_SECONDS):
            replies = await endpoint.logs_aside(queries)
        logs = [log for reply in replies for log in wire.logs(reply, {})]
        if len(logs) > _MOST_LOGS:
            return None
        if await LogReader(node, filters, at).oldest_served(0, at.number) == 0:
            return [log for log in logs if any(wanted.matches(log) for wanted in filters)]
    except Fault as fault:
        if fault.kind is Kind.TOO_BIG:  # the filters are to blame
            return None
    except TimeoutError:
        pass
    endpoint.learn(refuses_all_blocks=True)
    return None

"""One JSON-RPC call on its way to an endpoint."""

from typing import Any, NamedTuple

from blockcite.evm.rpc.coalesce import Pending
from blockcite.evm.waiting import Waiter


class Ask(NamedTuple):
    method: str
    params: list[Any]
    waiter: Waiter
    alone: bool = False
    """It must not be made as part of a multicall."""


Request = Pending[Ask]

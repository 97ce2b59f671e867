"""A Chainlink feed: the proxy that consumers read, over Chainlink's own mock aggregator."""

import json

from tests.support.anvil import NODE_MODULES
from tests.support.makers.base import NOBODY, Contract

YEAR = 365 * 86_400


def _code(name):
    built = json.loads((NODE_MODULES / f"@chainlink/contracts/abi/v0.6/{name}.json").read_text())
    return built["compilerOutput"]["evm"]["bytecode"]["object"].removeprefix("0x")


class Feed(Contract):
    """With 8 decimals. It serves as a sequencer's feed too."""

    def __init__(self, node, dollars=1):
        answer = round(dollars * 10**8)
        self.aggregator = node.deploy(_code("MockV3Aggregator"), "(uint8,int256)", 8, answer)
        proxy = node.deploy(
            _code("EACAggregatorProxy"), "(address,address)", self.aggregator, NOBODY
        )
        super().__init__(node, proxy)

    def set(self, answer, updated_at):
        signature = "updateRoundData(uint80,int256,uint256,uint256)"
        self.node.send(self.aggregator, signature, 2, answer, updated_at, updated_at)
        return self.address

    @property
    def setting(self):
        return {"address": self.address, "heartbeat": 10 * YEAR}

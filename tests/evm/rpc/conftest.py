import pytest

from tests.support.anvil import compiled, run_anvil
from tests.support.product import LOCAL, call, within

MULTICALL3 = "0xcA11bde05977b3631167028862bE2a173976CA11"


class Story:
    """A chain on which `me` is minted tokens, and the truth about it, kept as it is made."""

    def __init__(self, node):
        self.node, self.url, self.me, self.mints = node, node.url, node.accounts[1], []
        self.token = node.token("Dollar", "D", 0)
        self.listed = {"local": {"id": LOCAL, "tokens": {"D": self.token}}}

    def mint(self):
        amount = 2 ** len(self.mints)  # so that a total names exactly the mints in it
        receipt = self.node.send(self.token, "mint(address,uint256)", self.me, amount)
        self.mints.append((int(receipt["blockNumber"], 16), amount))

    def total(self, first=0):
        return sum(amount for block, amount in self.mints if block >= first)

    def balance_call(self, **changes):
        arguments = {"chain_id": LOCAL, "holder": self.me, "token": self.token, "block": "latest"}
        return "get_erc20_balance", arguments | changes

    def scan_call(self, **changes):
        whole = {"token": "any", "from_block": 0, "to_block": "latest", "cursor": "start"}
        return "list_recent_transfers", {"chain_id": LOCAL, "address": self.me, **whole, **changes}

    def balance(self, rpc, **settings):
        return call(*self.balance_call(), rpc=rpc, **settings)

    def scan(self, rpc, **settings):
        return self.honest(call(*self.scan_call(), rpc=rpc, **settings))

    def honest(self, result):
        """Whatever range a scan claims, its figures are that range's."""
        if data := result.data:
            first = data["covered"]["from_block"]
            received = data["totals"].get(self.token, {"in": {"raw_amount": "0"}})["in"]
            assert int(received["raw_amount"]) == self.total(first)
            assert data["count"] == sum(block >= first for block, _ in self.mints)
            assert data["complete"] == (first == 0 and not data["covered"]["only_tokens"])
        else:
            assert result.status == "unavailable"
        return result

    def after_pin(self, event, request, **settings):
        """Pin, let `event` happen, and then make the call."""

        async def work(session):
            task = session.task("test")
            await task.pin(LOCAL)
            event()
            return await session.gate.call(task, *request)

        return within(work, **settings)


@pytest.fixture(scope="session")
def story():
    """About 300 blocks that no test changes, with a mint in most of the first and last ones."""
    with run_anvil() as node:
        story = Story(node)
        aggregator = node.deploy(compiled("multicall")["Aggregator"])
        node.rpc("anvil_setCode", MULTICALL3, node.rpc("eth_getCode", aggregator, "latest"))
        story.burner = node.deploy(compiled("multicall")["Burner"])
        words = "rate limit: missing trie node, batch too large, header not found"
        story.mimic = node.deploy(compiled("multicall")["Mimic"], "(string)", words)
        for gap in [0] * 5 + [9] * 25 + [0] * 10:
            node.rpc("anvil_mine", gap) if gap else None
            story.mint()
        yield story


@pytest.fixture
def young(anvil):
    """A short story that a test may change."""
    snapshot = anvil.rpc("evm_snapshot")
    story = Story(anvil)
    for _ in range(4):
        story.mint()
    yield story
    anvil.rpc("evm_revert", snapshot)

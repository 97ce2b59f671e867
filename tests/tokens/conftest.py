import os

import pytest

from blockcite.agent.playbooks.profile import profile
from blockcite.evm.values import Address
from blockcite.verify.online import verify
from tests.support.anvil import compiled
from tests.support.product import LOCAL, call, within


class Bench:
    """Odd contracts on anvil, and the product pointed at them. `chain` is laid over `local`."""

    def __init__(self, anvil):
        self.anvil, self.chain = anvil, {}

    @property
    def settings(self):
        return {"rpc": self.anvil.url, "chains": {"local": self.chain}}

    def deploy(self, name, *constructor):
        return self.anvil.deploy(compiled("odd")[name], *constructor)

    def labelled(self, symbol, decimals=6, name=b"Odd"):
        return self.deploy("Labelled", "(bytes,bytes,uint256)", name, symbol, decimals)

    def mint(self, token, to, amount):
        self.anvil.send(token, "mint(address,uint256)", to, amount)
        return token

    def read(self, tool, **arguments):
        return call(tool, {"chain_id": LOCAL, **arguments}, **self.settings).to_json()

    def metadata(self, token):
        return self.read("get_token_metadata", token=token, block="latest")

    def balance(self, token, holder):
        return self.read("get_erc20_balance", token=token, holder=holder, block="latest")

    def transfers(self, address, token="any"):
        span = {"from_block": "0", "to_block": "latest", "cursor": "start"}
        return self.read("list_recent_transfers", address=address, token=token, **span)

    def profile(self, address):
        """The address's report, which must verify."""

        async def work(session):
            task = session.task("profile")
            report = await profile(session.gate, task, LOCAL, [Address.parse(address)], 0)
            verdict = await verify(report, session.gate, session.task("verify"))
            assert verdict.exit_code == 0, verdict
            return report

        return within(work, **self.settings)


@pytest.fixture
def bench(anvil):
    return Bench(anvil)


@pytest.fixture
def holder(anvil):
    """An account with no history, which can send transactions."""
    address = Address.of(os.urandom(20))
    anvil.rpc("anvil_impersonateAccount", address)
    anvil.rpc("anvil_setBalance", address, hex(10**20))
    return address

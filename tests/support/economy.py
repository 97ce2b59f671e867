"""The makers' protocols on one anvil, with feeds, and the product pointed at them."""

import json
from itertools import count
from pathlib import Path

from blockcite.cli.main import main
from blockcite.evm.values import Address
from tests.support.makers.aave import AaveV3
from tests.support.makers.base import ETHER, Token, fund
from tests.support.makers.chainlink import Feed
from tests.support.makers.uniswap import UniswapV2, UniswapV3
from tests.support.product import LOCAL, call

DOLLAR, ETH_PRICE, DAY = 10**6, 2000, 86_400


class Economy:
    """WETH and USDC are trusted and priced. Each has a deep V2 pair with the other."""

    def __init__(self, node, with_aave=True):
        self.node, self._numbers = node, count(1)
        self.v2 = UniswapV2(node)
        self.weth, self.usdc = self.v2.weth, Token(node, node.token("USD Coin", "USDC", 6))
        weth, usdc, maker = self.weth.address, self.usdc.address, node.accounts[0]
        self.v3, ether = UniswapV3(node, weth), Feed(node, ETH_PRICE).setting
        self.weth.wrap(5000 * ETHER)
        self.usdc.mint(maker, 10**9 * DOLLAR)
        self.v2.add_liquidity(weth, 1000 * ETHER, usdc, 1000 * ETH_PRICE * DOLLAR)
        self.chain = {
            "tokens": {"WETH": weth, "USDC": usdc},
            "wrapped": weth,
            "feeds": {"native": ether, weth: ether, usdc: Feed(node, 1).setting},
            "uniswap_v2_factory": self.v2.factory,
            "uniswap_v3_factory": self.v3.factory,
            "uniswap_v3_positions": self.v3.address,
        }
        if with_aave:
            self.aave = AaveV3(node)
            self.aave.list_token(weth, ETH_PRICE)
            self.aave.list_token(usdc)
            self.aave.supply(usdc, 10**6 * DOLLAR)
            self.chain["aave_v3_pool"] = self.aave.address

    def newcomer(self, weth=0, usdc=0):
        """An address with one ETH, and these in whole tokens, that anvil sends for."""
        address = Address.of(bytes([0xA7, next(self._numbers)]) * 10)
        self.node.rpc("anvil_impersonateAccount", address)
        fund(self.node, address, ETHER)
        for token, amount in ((self.weth, weth * ETHER), (self.usdc, usdc * DOLLAR)):
            if amount:
                token.transfer(address, amount)
        return address

    def wait(self, days):
        self.node.rpc("evm_increaseTime", days * DAY)
        self.node.rpc("evm_mine")

    def call(self, tool, url=None, chain=None, **arguments):
        """As JSON. `chain` is laid over the settings."""
        arguments = {"chain_id": LOCAL, "from_block": "0", "block": "latest"} | arguments
        chains = {"local": self.chain | (chain or {})}
        return call(tool, arguments, rpc=url or self.node.url, chains=chains).to_json()

    def save_settings(self, chain=None):
        settings = {k: v for k, v in (self.chain | (chain or {})).items() if v is not None}
        lines = (f"{key} = {_toml(value)}" for key, value in settings.items())
        Path("blockcite.toml").write_text("\n".join(["[chains.local]", *lines]))

    def run(self, *args, url=None, chain=None):
        """The command's exit code, with these settings in the working folder."""
        self.save_settings(chain)
        where = (
            () if "--offline" in args or args[0] == "report" else ("--rpc", url or self.node.url)
        )
        return main([*map(str, args), *where])

    def profile(self, address, *flags, **options):
        """The report, which is saved as report.json."""
        assert self.run("profile", address, "--out", "report.json", *flags, **options) == 0
        return json.loads(Path("report.json").read_text())


def _toml(value):
    if not isinstance(value, dict):
        return json.dumps(value)
    return "{ " + ", ".join(f'"{key}" = {_toml(each)}' for key, each in value.items()) + " }"

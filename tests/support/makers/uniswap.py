"""WETH9, and Uniswap V2 and V3 with their routers."""

from math import isqrt

from tests.support.anvil import artifact
from tests.support.makers.base import NEVER, NOBODY, UNLIMITED, Contract, Token


class Weth(Token):
    def __init__(self, node):
        super().__init__(node, node.deploy(artifact("@uniswap/v2-periphery/build/WETH9.json")))

    def wrap(self, amount, sender=None):
        return self.attempt("deposit()", sender=sender, value=amount)

    def unwrap(self, amount, sender=None):
        return self.attempt("withdraw(uint256)", amount, sender=sender)


class UniswapV2(Contract):
    """The router. The sender must hold what it puts in, and gets what comes out."""

    def __init__(self, node, weth=None):
        self.weth = weth or Weth(node)
        code = artifact("@uniswap/v2-core/build/UniswapV2Factory.json")
        self.factory = node.deploy(code, "(address)", node.accounts[0])
        code = artifact("@uniswap/v2-periphery/build/UniswapV2Router02.json")
        router = node.deploy(code, "(address,address)", self.factory, self.weth.address)
        super().__init__(node, router)

    def pair(self, token_a, token_b):
        factory = Contract(self.node, self.factory)
        return factory.view("getPair(address,address)", token_a, token_b, returns="address")

    def add_liquidity(self, token_a, amount_a, token_b, amount_b, sender=None):
        self.be_approved(token_a, amount_a, sender)
        self.be_approved(token_b, amount_b, sender)
        name = "addLiquidity(address,address,uint256,uint256,uint256,uint256,address,uint256)"
        return self._route(name, token_a, token_b, amount_a, amount_b, 0, 0, sender=sender)

    def add_liquidity_eth(self, token, amount, wei, sender=None):
        self.be_approved(token, amount, sender)
        name = "addLiquidityETH(address,uint256,uint256,uint256,address,uint256)"
        return self._route(name, token, amount, 0, 0, sender=sender, value=wei)

    def tokens_for_eth(self, token, amount, at_least=0, sender=None):
        self.be_approved(token, amount, sender)
        name = "swapExactTokensForETH(uint256,uint256,address[],address,uint256)"
        return self._route(name, amount, at_least, [token, self.weth.address], sender=sender)

    def eth_for_exact_tokens(self, token, amount, wei, sender=None):
        """The router refunds what it does not need of `wei`, and logs nothing of that."""
        name = "swapETHForExactTokens(uint256,address[],address,uint256)"
        return self._route(name, amount, [self.weth.address, token], sender=sender, value=wei)

    def tokens_for_tokens(self, path, amount, at_least=0, sender=None):
        self.be_approved(path[0], amount, sender)
        name = "swapExactTokensForTokens(uint256,uint256,address[],address,uint256)"
        return self._route(name, amount, at_least, path, sender=sender)

    def fail_on_slippage(self, path, amount, sender=None):
        """Reverts with `UniswapV2Router: INSUFFICIENT_OUTPUT_AMOUNT`."""
        return self.tokens_for_tokens(path, amount, UNLIMITED, sender)

    def _route(self, signature, *args, sender, value=0):
        sender = sender or self.node.accounts[0]
        return self.attempt(signature, *args, sender, NEVER, sender=sender, value=value)


class UniswapV3(Contract):
    """The NonfungiblePositionManager. Tokens may be given in either order."""

    def __init__(self, node, weth):
        def deploy(package, name, *constructor):
            path = f"@uniswap/{package}/artifacts/contracts/{name}.sol/{name}.json"
            return node.deploy(artifact(path), *constructor)

        self.factory = deploy("v3-core", "UniswapV3Factory")
        self.router = deploy("v3-periphery", "SwapRouter", "(address,address)", self.factory, weth)
        parts = ("(address,address,address)", self.factory, weth, NOBODY)
        super().__init__(node, deploy("v3-periphery", "NonfungiblePositionManager", *parts))

    def open_pool(self, amounts, fee=3000):
        """At the price at which the two `amounts`, by token, are worth the same."""
        (token0, amount0), (token1, amount1) = _in_order(amounts)
        create = "createAndInitializePoolIfNecessary(address,address,uint24,uint160)"
        self.node.send(
            self.address, create, token0, token1, fee, isqrt((amount1 << 192) // amount0)
        )
        getter = "getPool(address,address,uint24)"
        return Contract(self.node, self.factory).view(
            getter, token0, token1, fee, returns="address"
        )

    def mint(self, amounts, ticks, sender, fee=3000):
        """`ticks` count from the pool's tick, in its spacings. Returns the position's id."""
        (token0, amount0), (token1, amount1) = _in_order(amounts)
        pool = Contract(self.node, self.open_pool(amounts, fee))
        spacing, (_, now) = (
            pool.view("tickSpacing()"),
            pool.view("slot0()", returns="(uint160,int24)"),
        )
        bounds = [(now // spacing + offset) * spacing for offset in ticks]
        for token in amounts:
            self.be_approved(token, UNLIMITED, sender)
        fields = (
            "address,address,uint24,int24,int24,uint256,uint256,uint256,uint256,address,uint256"
        )
        asked = (token0, token1, fee, *bounds, amount0, amount1, 0, 0, sender, NEVER)
        receipt = self.node.send(self.address, f"mint(({fields}))", asked, sender=sender)
        return int(receipt["logs"][-1]["topics"][1], 16)

    def swap(self, given, taken, amount, sender=None, fee=3000):
        sender = sender or self.node.accounts[0]
        Contract(self.node, self.router).be_approved(given, amount, sender)
        name = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint256,uint160))"
        asked = (given, taken, fee, sender, NEVER, amount, 0, 0)
        return self.node.send(self.router, name, asked, sender=sender)

    def liquidity_of(self, item):
        return self.view("positions(uint256)", item, returns="uint256[12]")[7]

    def decrease(self, item, liquidity, sender):
        name = "decreaseLiquidity((uint256,uint128,uint256,uint256,uint256))"
        return self.node.send(self.address, name, (item, liquidity, 0, 0, NEVER), sender=sender)

    def collect(self, item, sender):
        everything = (item, sender, 2**128 - 1, 2**128 - 1)
        return self.attempt("collect((uint256,address,uint128,uint128))", everything, sender=sender)


def _in_order(amounts):
    return sorted(amounts.items(), key=lambda each: each[0].lower())

"""WETH9, and Uniswap V2's factory and router."""

from tests.support.anvil import artifact
from tests.support.makers.base import NEVER, UNLIMITED, Contract, Token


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

"""The demo chain's last chapter: a theft, and where the money goes, all on the story's last day.

Of the earlier cast, only the issuer acts, since nobody else can mint dollars.
"""

from blockcite.evm.values import Address
from blockcite.local import demo_addresses as cast
from blockcite.local.miner import Miner
from blockcite.local.story import APPROVE, END, MINT, TRANSFER, e6, e18

SELL = "swapExactTokensForETH(uint256,uint256,address[],address,uint256)"
BUY = "swapExactETHForTokens(uint256,address[],address,uint256)"


def tell_theft(chain: Miner) -> dict[str, str]:
    """Mine it after the story, and return its cast under the names that `demo_addresses` uses."""
    carol, thief = chain.account("carol"), chain.account("thief")
    keeper, mule = chain.account("keeper"), chain.account("mule")
    maker, customer = chain.account("maker"), chain.account("customer")
    exchange, dusd = chain.account("exchange"), cast.DUSD
    loot, deadline = e6("3000"), minutes_later(180)

    # Withdrawals from the beacon chain fund the newcomers, with no transaction and no log.
    with chain.block(minutes_later(45)):
        chain.withdraw(carol, e18("4"))
        chain.withdraw(thief, e18("0.05"))
        chain.withdraw(mule, e18("2"))
        chain.withdraw(maker, e18("101"))
        chain.withdraw(customer, e18("1"))

    # A market maker opens a market for ether, at 2000 dollars.
    with chain.block(minutes_later(60)):
        weth = chain.deploy(maker, "WrappedEther")
        router = chain.deploy(maker, "Router", cast.FACTORY, weth)
        created = chain.send(maker, cast.FACTORY, "createPair(address,address)", dusd, weth)
        pool = Address.of(created.output[12:])
        chain.send(maker, weth, "deposit()", wei=e18("100"))
        chain.send(maker, weth, TRANSFER, pool, e18("100"))
        chain.send(cast.DEPLOYER, dusd, MINT, pool, e6("200000"))
        chain.send(maker, pool, "mint(address)", maker)

    # Carol buys in and wraps some ether.
    with chain.block(minutes_later(90)):
        chain.send(cast.DEPLOYER, dusd, MINT, carol, loot)
        chain.send(carol, weth, "deposit()", wei=e18("1.5"))

    # She tries to send more than she has, and then approves the wrong account.
    with chain.block(minutes_later(120)):
        failed = chain.send(carol, dusd, TRANSFER, exchange, e6("30000"), fails=True)
        chain.send(carol, dusd, APPROVE, thief, e6("5000"))

    # The thief takes all her dollars, and the rest of the allowance stands.
    with chain.block(minutes_later(150)):
        theft = chain.send(thief, dusd, "transferFrom(address,address,uint256)", carol, thief, loot)

    # The thief sells the dollars. The router pays the ether out by a call, which leaves no log.
    with chain.block(minutes_later(155)):
        chain.send(thief, dusd, APPROVE, router, loot)
        sale = chain.send(thief, router, SELL, loot, e18("1.45"), (dusd, weth), thief, deadline)

    # The ether is split between two accounts. Someone else buys dollars from the same pool.
    with chain.block(minutes_later(170)):
        splitter = chain.deploy(thief, "Splitter", keeper, mule)
        split = chain.pay(thief, splitter, e18("1.45"))
        order = (e6("1000"), (weth, dusd), customer, deadline)
        chain.send(customer, router, BUY, *order, wei=e18("0.5"))

    # The mule pays in more than its share, so some of that is its own.
    with chain.block(minutes_later(240)):
        chain.pay(mule, exchange, e18("1.2"))

    return {
        "CAROL": carol,
        "THIEF": thief,
        "KEEPER": keeper,
        "MULE": mule,
        "EXCHANGE": exchange,
        "MAKER": maker,
        "CUSTOMER": customer,
        "WETH": weth,
        "WETH_POOL": pool,
        "ROUTER": router,
        "SPLITTER": splitter,
        "FAILED_TX": failed.tx_hash,
        "THEFT_TX": theft.tx_hash,
        "SALE_TX": sale.tx_hash,
        "SPLIT_TX": split.tx_hash,
    }


def minutes_later(minutes: int) -> int:
    return END + 60 * minutes

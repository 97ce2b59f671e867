"""`profile` of 20 tokens, with and without positions, 50 ms added to each request."""

from functools import partial

from benchmarks.harness import far_away, ms, race
from benchmarks.peer import ERC20, TRANSFER, batched, connect
from blockcite.agent.playbooks.profile import profile
from blockcite.agent.playbooks.profile.reach import LOOK_BACK
from blockcite.evm.values import Address, shift_point
from tests.support.anvil import run_anvil
from tests.support.economy import DOLLAR, Economy
from tests.support.makers.base import ETHER
from tests.support.product import LOCAL, within


def holder_of_20_tokens(node):
    holder = node.accounts[1]
    for n in range(20):
        token = node.token(f"Token {n}", f"T{n}", (6, 18)[n % 2])
        node.send(token, "mint(address,uint256)", holder, (n + 1) * 10**18 + 7)
    return holder


def ours(url, holder):
    async def work(session):
        task = session.task("benchmark")
        chain = await session.pin_main_chain(task)
        return await profile(session.gate, task, chain.id, [Address.parse(holder)], None)

    report = within(work, rpc=url)
    return sorted(line.value for line in report.evidence if line.name.startswith("balance"))


def theirs(url, holder, read):
    """The least that gives the same answer. One header tells it where the last 30 days begin."""
    w3, me = connect(url), "0x" + holder[2:].rjust(64, "0")
    head = w3.eth.get_block("latest")
    block = head["number"]
    oldest = w3.eth.get_block(max(block - LOOK_BACK // 12, 0))
    assert head["timestamp"] - oldest["timestamp"] <= LOOK_BACK
    span = {"fromBlock": oldest["number"], "toBlock": block}
    wei, received, sent = read(
        w3,
        [
            lambda: w3.eth.get_balance(holder, block),
            lambda: w3.eth.get_logs(span | {"topics": [TRANSFER, None, me]}),
            lambda: w3.eth.get_logs(span | {"topics": [TRANSFER, me]}),
        ],
    )
    contract, calls = w3.eth.contract(abi=ERC20), []
    for token in {log["address"] for log in received + sent}:
        has = contract(token).functions
        calls += [has.balanceOf(holder), has.decimals(), has.symbol(), has.name()]
    got = read(w3, [partial(call.call, block_identifier=block) for call in calls])
    return sorted([shift_point(wei, 18), *map(shift_point, got[0::4], got[1::4])])


def one_by_one(w3, asks):
    return [ask() for ask in asks]


def holder_of_positions(economy):
    """Of 20 tokens, an Aave loan, a V3 position and V2 shares, all older than 30 days."""
    node, weth, usdc = economy.node, economy.weth.address, economy.usdc.address
    holder = economy.newcomer(weth=9, usdc=9000)
    for n in range(18):
        node.send(node.token(f"Token {n}", f"T{n}", 6), "mint(address,uint256)", holder, DOLLAR)
    economy.aave.supply(weth, 3 * ETHER, holder)
    economy.aave.borrow(usdc, 100 * DOLLAR, holder)
    economy.v3.mint({weth: ETHER, usdc: 2000 * DOLLAR}, (-40, 40), holder)
    economy.v2.add_liquidity(weth, ETHER, usdc, 2000 * DOLLAR, holder)
    economy.wait(days=45)
    return holder


def with_positions():
    with run_anvil() as node, far_away(node.url, 0.05) as (url, count):
        holder = holder_of_positions(economy := Economy(node))

        async def work(session):
            return await profile(session.gate, session.task("benchmark"), LOCAL, [holder], None)

        counts = []
        for _ in range(4):
            report = within(work, rpc=url, chains={"local": economy.chain})
            counts.append(count())
    measures = [line.measure for line in report.evidence]
    kinds = {each["kind"] for each in measures if each["id"] == "position"}
    assert report.complete and kinds == {"supplied", "debt", "liquidity"}
    assert sum(each["id"] == "balance" for each in measures) > 20
    (first_requests, first_rounds), *_, (requests, rounds) = counts
    yield (
        f"with three positions: {rounds} rounds, {requests} HTTP requests (at most 6 and 8)",
        rounds <= 6 and requests <= 8,
    )
    yield f"its first run: {first_rounds} rounds, {first_requests} HTTP requests", None


def run():
    with run_anvil() as node, far_away(node.url, 0.05) as (url, count):
        holder = holder_of_20_tokens(node)
        ours(url, holder)
        first_requests, first_rounds = count()
        took = race(
            5,
            ours=lambda: ours(url, holder),
            single=lambda: theirs(url, holder, one_by_one),
            batched=lambda: theirs(url, holder, batched),
        )
        count()
        ours(url, holder)
        requests, rounds = count()
    yield (
        f"{rounds} rounds, {requests} HTTP requests (at most 5 and 6)",
        rounds <= 5 and requests <= 6,
    )
    yield f"first run on the endpoint: {first_rounds} rounds, {first_requests} HTTP requests", None
    yield f"blockcite {ms(took['ours'])}", None
    ratio = took["single"] / took["ours"]
    yield f"web3.py one by one {ms(took['single'])}: {ratio:.1f}x (10x)", ratio >= 10
    ratio = took["batched"] / took["ours"]
    yield f"web3.py batched by hand {ms(took['batched'])}: {ratio:.2f}x (over 1x)", ratio > 1
    yield from with_positions()

"""Writes this folder's chain, settings and reports. It runs against commit ab94432 only.

From the root of that commit: `PYTHONPATH=src:. python tests/released/0.1.0-wordings/record.py`.
Between them the reports hold every wording of a line of evidence, in both languages.
"""

import asyncio
import gzip
import json
import os
import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import duckdb
from eth_account import Account
from eth_utils import keccak, to_checksum_address

from blockcite import database_tool
from blockcite.agent.playbook import profile
from blockcite.cli.main import main
from blockcite.evm.pasted import Target
from blockcite.local import demo_addresses as demo
from blockcite.report.build import Answer, build_report
from blockcite.report.prove import prove
from blockcite.report.schema import Report
from blockcite.runtime import Role
from blockcite.settings import Settings, load_settings, state_folder
from blockcite.toolbox import built_in_tools
from blockcite.workspace import Workspace
from tests.support.anvil import ROOT, artifact, calldata, compiled, encode, run_anvil
from tests.support.proxy import needs_address, proxy, range_cap
from tests.test_released_wordings import GENESIS, stored_chain

HERE = Path(__file__).resolve().parent
LOCAL, ZERO, MOST = 31337, "0x" + "00" * 20, 2**256 - 1
SYSTEM_EMITTER = to_checksum_address("0x" + "ff" * 19 + "fe")
MINT, TRANSFER, APPROVE = (f"{name}(address,uint256)" for name in ("mint", "transfer", "approve"))
SPOOF = "spoof(address,address,uint256)"
KEY = "(address,address,uint24,int24,address)"
SQRT_PRICE = 3 * 2**96 + 12345

CONTRACTS = """// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

interface Thing {
    function token0() external view returns (Thing);
    function token1() external view returns (Thing);
    function transfer(address, uint256) external;
}

/// Makes many calls in one transaction.
contract Batch {
    receive() external payable {}

    function run(address[] calldata to, bytes[] calldata data, uint256[] calldata value)
        external payable
    {
        for (uint256 i; i < to.length; i++) {
            (bool ok,) = to[i].call{value: value[i]}(data[i]);
            require(ok);
        }
    }

    function uniswapV3SwapCallback(int256 owed0, int256 owed1, bytes calldata) external {
        if (owed0 > 0) Thing(msg.sender).token0().transfer(msg.sender, uint256(owed0));
        if (owed1 > 0) Thing(msg.sender).token1().transfer(msg.sender, uint256(owed1));
    }
}

/// A collection that logs approvals as early ones did.
contract Approver {
    event Approval(address indexed owner, address indexed spender, uint256 id);
    event ApprovalForAll(address indexed owner, address indexed operator, bool approved);

    function supportsInterface(bytes4 id) external pure returns (bool) {
        return id == 0x80ac58cd;
    }

    function approve(address spender, uint256 id) external {
        emit Approval(msg.sender, spender, id);
    }

    function setApprovalForAll(address operator, bool approved) external {
        emit ApprovalForAll(msg.sender, operator, approved);
    }
}

contract Owned {
    address public owner;

    constructor(address owner_) {
        owner = owner_;
    }
}
"""


# The chain


def own_contracts():
    with TemporaryDirectory(dir=ROOT / "contracts") as folder:
        Path(folder, "Own.sol").write_text(CONTRACTS)
        return compiled(Path(folder).name)


def zeppelin(name):
    return artifact(f"@openzeppelin/contracts/build/contracts/{name}.json")


def address_of(number):
    return to_checksum_address(number.to_bytes(20))


def in_order(*tokens):
    return sorted(tokens, key=str.lower)


def add_tokens(node, c):
    odd = compiled("odd")
    c.usd, c.gold = node.token("Dollar", "USDX", 6), node.token("Gold", "GOLD", 18)
    c.fake = node.token("Dollar", "USDX", 18)
    c.bare, c.wrapper, c.nft, c.draft, c.unindexed, c.spoofer = (
        node.deploy(odd[name])
        for name in ("Bare", "Wrapper", "Nft", "DraftNft", "Unindexed", "Spoofer")
    )
    labels = b"Claim at www.example.org <b>\x07" + b"x" * 240, "UЅDX".encode() + b"\xff"
    c.noisy = node.deploy(odd["Labelled"], "(bytes,bytes,uint256)", *labels, 2)
    node.rpc("anvil_setCode", SYSTEM_EMITTER, node.rpc("eth_getCode", c.spoofer, "latest"))
    c.batch = node.deploy(c.own["Batch"])
    for token in (c.usd, c.gold, c.fake, c.bare):
        node.send(token, MINT, c.batch, 10**24)


def add_markets(node, c):
    markets, me = compiled("markets"), node.accounts[0]
    c.v2, c.v2_factory = node.v2_pool(c.usd, 3 * 10**12, c.gold, 10**21)

    path = "@uniswap/v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory.json"
    c.v3_factory = node.deploy(artifact(path))
    node.send(c.v3_factory, "createPool(address,address,uint24)", c.usd, c.bare, 3000)
    getter = "getPool(address,address,uint24)(address)"
    c.v3 = node.cast("call", c.v3_factory, getter, c.usd, c.bare, 3000)
    node.send(c.v3, "initialize(uint160)", SQRT_PRICE)
    depositor = node.deploy(markets["V3Depositor"])
    for token in (c.usd, c.bare):
        node.send(token, MINT, depositor, 10**20)
    node.send(depositor, "deposit(address,int24,int24,uint128)", c.v3, 0, 60000, 10**15)
    c.v2_fake, c.v3_fake = (node.deploy(markets["Imitation"], "(address)", p) for p in (c.v2, c.v3))

    def v4(name, argument):
        code = artifact(f"@uniswap/v4-core/out/{name}.sol/{name}.json")
        return node.deploy(code, "(address)", argument)

    def initialise(key):
        node.send(c.manager, f"initialize({KEY},uint160)", key, SQRT_PRICE)
        return "0x" + keccak(encode(KEY, *key)).hex()

    c.manager = v4("PoolManager", me)
    router, c.swapper = v4("PoolModifyLiquidityTest", c.manager), v4("PoolSwapTest", c.manager)
    c.key = (*in_order(c.usd, c.gold), 500, 10, ZERO)
    c.v4 = initialise(c.key)
    c.v4_native = initialise((ZERO, c.usd, 0x800000, 60, "0x" + "11" * 18 + "0000"))
    for token in (c.usd, c.gold):
        node.send(token, MINT, me, 10**20)
        node.send(token, APPROVE, router, 10**20)
    signature = f"modifyLiquidity({KEY},(int24,int24,int256,bytes32),bytes)"
    node.send(router, signature, c.key, (0, 60000, 10**15, bytes(32)), b"")

    c.feed, c.ens = node.deploy(markets["Feed"]), node.deploy(markets["UniversalResolver"])
    node.send(c.feed, "set(int256,uint256)", 2500_12345678, GENESIS)
    records = [
        ("alice.eth", "addr(bytes32)", encode("(address)", c.holder)),
        (f"{c.holder[2:].lower()}.addr.reverse", "name(bytes32)", encode("(string)", "alice.eth")),
    ]
    for name, getter, reply in records:
        labels, hashed = [label.encode() for label in name.split(".")], bytes(32)
        for label in reversed(labels):
            hashed = keccak(hashed + keccak(label))
        wire = b"".join(bytes([len(label)]) + label for label in labels) + b"\0"
        node.send(
            c.ens, "set(bytes,bytes,bytes,bool)", wire, calldata(getter, hashed), reply, False
        )


def add_identities(node, c):
    stand_ins, folder = compiled("identity"), "@safe-global/safe-smart-account/build/artifacts"
    singleton = node.deploy(artifact(f"{folder}/contracts/Safe.sol/Safe.json"))
    path = f"{folder}/contracts/proxies/SafeProxyFactory.sol/SafeProxyFactory.json"
    factory = node.deploy(artifact(path))

    def safe(owners, threshold):
        setup = "setup(address[],uint256,address,bytes,address,address,uint256,address)"
        setup = calldata(setup, owners, threshold, ZERO, b"", ZERO, ZERO, 0, ZERO)
        create = "createProxyWithNonce(address,bytes,uint256)"
        made = node.send(factory, create, singleton, setup, 0)
        return to_checksum_address(made["logs"][0]["address"])

    def clone(target):
        code = f"363d3d373d3d3d363d73{target[2:]}5af43d82803e903d91602b57fd5bf3"
        return node.deploy(f"602d8060095f395ff3{code}")

    small, large = safe(node.accounts[1:4], 2), safe([address_of(100 + i) for i in range(9)], 8)
    logic = node.deploy(compiled("demo")["PausableToken"])
    setup = calldata("initialize(string,string,uint8)", "T", "T", 6)
    code = zeppelin("TransparentUpgradeableProxy")
    paused = node.deploy(code, "(address,address,bytes)", logic, small, setup)
    node.send(paused, "pause()")
    beacon = node.deploy(zeppelin("UpgradeableBeacon"), "(address,address)", c.spoofer, large)

    signer = Account.from_key(b"\x07" * 32)
    signed = signer.sign_authorization({"chainId": LOCAL, "address": logic, "nonce": 0})
    numbers = {"chainId": LOCAL, "nonce": 0, "yParity": signed.y_parity, "r": signed.r}
    grant = {key: hex(n) for key, n in (numbers | {"s": signed.s}).items()} | {"address": logic}
    node.transact(to=node.accounts[0], authorizationList=[grant])

    owners = address_of(0xABCDEF), signer.address, c.spoofer
    c.identities = [
        *(address_of(0xABCDEF), c.holder, signer.address, c.spoofer, small, paused, beacon),
        node.deploy(zeppelin("BeaconProxy"), "(address,bytes)", beacon, b""),
        *(clone(logic), clone(c.spoofer), c.nft),
        node.deploy(stand_ins["Collection"], "(bytes4)", bytes.fromhex("d9b67a26")),
        node.deploy(stand_ins["Vault"], "(address)", c.usd),
        node.deploy(stand_ins["BlockingCatchAll"]),
        *(node.deploy(c.own["Owned"], "(address)", owner) for owner in owners),
        *(c.v2, c.v3, c.v2_fake, c.v3_fake),
    ]


def add_transactions(node, c):
    other, approver = node.accounts[2], node.deploy(c.own["Approver"])

    def batch(*calls, value=0):
        to, data = [call[0] for call in calls], [calldata(*call[1:]) for call in calls]
        values = [value, *[0] * len(calls[1:])]
        signature = "run(address[],bytes[],uint256[])"
        return node.send(c.batch, signature, to, data, values, value=value)

    events = batch(
        (c.wrapper, "deposit()"),
        (c.wrapper, "withdraw(uint256)", 10**17),
        *((token, TRANSFER, other, 1_500_000) for token in (c.fake, c.bare)),
        *((c.usd, APPROVE, other, raw) for raw in (5, 0, MOST)),
        *((token, APPROVE, other, MOST) for token in (c.fake, c.bare)),
        *((token, MINT, other, 7) for token in (c.nft, c.draft, c.unindexed)),
        (approver, APPROVE, other, 7),
        *((approver, "setApprovalForAll(address,bool)", other, on) for on in (True, False)),
        value=10**18,
    )
    for token in (c.usd, c.gold):
        batch((token, APPROVE, c.swapper, MOST))
    out = (0, 10**16) if c.usd.lower() < c.gold.lower() else (10**16, 0)
    v4_swap = f"swap({KEY},(bool,int256,uint160),(bool,bool),bytes)"
    swaps = batch(
        (c.usd, TRANSFER, c.v2, 200 * 10**6),
        (c.v2, "swap(uint256,uint256,address,bytes)", *out, c.batch, b""),
        (c.v3, "swap(address,bool,int256,uint160,bytes)", c.batch, True, 10**6, 2**96, b""),
        (c.swapper, v4_swap, c.key, (True, -(10**6), 2**96), (False, False), b""),
    )
    receipts = {
        "events": events,
        "swaps": swaps,
        "failed": node.transact(to=c.spoofer, value=hex(10**18)),
        "creation": node.transact(data="0x00"),
        "logged": node.send(SYSTEM_EMITTER, SPOOF, other, c.batch, 25 * 10**16),
        "blob": node.transact(to=other),
        "l1": node.transact(to=other, value=hex(75 * 10**16)),
        "deposit": node.transact(to=other),
    }
    c.txs = {name: receipt["transactionHash"] for name, receipt in receipts.items()}
    c.overlay = {
        c.txs["blob"]: {"type": "0x3", "blobGasUsed": "0x20000", "blobGasPrice": "0x3"},
        c.txs["l1"]: {"l1Fee": hex(123_456_789_000)},
        c.txs["deposit"]: {"type": "0x7e", "mint": hex(2 * 10**18)},
    }


def add_history(node, c):
    me, other = c.holder, node.accounts[2]
    twin = to_checksum_address(other[:6].lower() + "0" * 32 + other[-4:].lower())
    for token in (c.gold, c.bare, c.nft):
        node.send(token, MINT, me, 2_500_000)
    for token, raw in [(c.usd, 5 * 10**6), (c.gold, MOST), (c.bare, MOST), (c.fake, 9)]:
        node.send(token, APPROVE, other, raw, sender=me)
    node.send(c.usd, APPROVE, c.batch, MOST, sender=me)
    c.recent = node.head + 1
    node.send(c.usd, MINT, me, 100 * 10**6)
    node.send(c.wrapper, "deposit()", sender=me, value=2 * 10**18)
    node.send(c.wrapper, "withdraw(uint256)", 5 * 10**17, sender=me)
    node.send(SYSTEM_EMITTER, SPOOF, other, me, 3 * 10**18)
    node.send(SYSTEM_EMITTER, SPOOF, me, other, 10**18)
    node.send(c.usd, TRANSFER, other, 12_500_000, sender=me)
    node.send(c.usd, TRANSFER, twin, 1, sender=me)
    node.send(c.fake, "transferFrom(address,address,uint256)", me, twin, 0)
    node.send(c.fake, MINT, me, 10**18)


def write_chain():
    with run_anvil("--timestamp", str(GENESIS)) as node:
        node.rpc("anvil_setBlockTimestampInterval", 12)
        c = SimpleNamespace(own=own_contracts(), holder=node.accounts[1])
        for add in (add_tokens, add_markets, add_identities, add_transactions, add_history):
            add(node, c)
        state = json.loads(gzip.decompress(bytes.fromhex(node.rpc("anvil_dumpState")[2:])))
    for transaction in state["transactions"]:  # no tool reads these, and they are large
        transaction["info"] |= {"traces": [], "out": None}
    packed = json.dumps(state, separators=(",", ":")).encode()
    (HERE / "chain.json.gz").write_bytes(gzip.compress(packed, mtime=0))
    (HERE / "overlay.json").write_text(json.dumps(c.overlay, indent=2) + "\n")

    listed = [
        (c.gold, "GOLD", 18),
        (c.fake, "USDX", 18),
        (c.bare, "BARE", 18),
        (c.noisy, "NOISY", 2),
        (address_of(0xABCDEF), "GONE", 6),
        (c.nft, "ART", 0),
    ]
    tokens = [
        {"chainId": LOCAL, "address": at, "symbol": symbol, "name": "Listed", "decimals": decimals}
        for at, symbol, decimals in listed
    ]
    (HERE / "tokens.json").write_text(json.dumps({"tokens": tokens}, indent=2) + "\n")
    feed = f'{{ address = "{c.feed}", heartbeat = 86400 }}'
    (HERE / "blockcite.toml").write_text(f"""\
format = 1
desk = ["sql", "sandbox"]
token_lists = ["tokens.json"]

[chains.local]
tokens.USDX = "{c.usd}"
tokens.WETH = "{c.wrapper}"
wrapped = "{c.wrapper}"
uniswap_v2_factory = "{c.v2_factory}"
uniswap_v3_factory = "{c.v3_factory}"
uniswap_v4_manager = "{c.manager}"
ens_resolver = "{c.ens}"
feeds.native = {feed}
feeds.{c.usd} = {feed}
feeds.{c.gold} = {feed}

[roles.default]
folders = ["handbook"]

[roles.support]
row_filters.transfers = "block_number > 7"
""")
    return c


# The reports. Each function makes the calls of one, and may return a conclusion or an answer.


class Desk:
    """Makes a task's calls, and gives each one's fact ids by name."""

    def __init__(self, gate, task, chain_id):
        self.gate, self.task, self.chain_id = gate, task, chain_id

    async def __call__(self, tool, **given):
        usual = {"chain_id": self.chain_id, "token": "any", "from_block": "0", "cursor": "start"}
        usual |= {"block": "latest", "to_block": "latest"}
        wanted = self.gate.tools[tool].parameters
        arguments = {key: value for key, value in usual.items() if key in wanted} | given
        self.last = result = await self.gate.call(self.task, tool, arguments)
        assert not result.error, (tool, arguments, result.error.message)
        return {fact.name: fact.id for fact in result.facts}

    async def calculate(self, expression):
        return (await self("calculate", expression=expression))["result"]


async def identity(d, c):
    for address in c.identities:
        await d("inspect_address", address=address)


async def unconfigured(d, c):
    for pool in (c.v2, c.v3):
        await d("inspect_address", address=pool)


async def markets(d, c):
    for pool in (c.v2_fake, c.v3, c.v4, c.v4_native):
        await d("get_pool_reserves", pool=pool)
    pool = await d("get_pool_reserves", pool=c.v2)
    await d.calculate(f"{pool['reserve0']} * {pool['price0']}")
    await d.calculate(f"{pool['price0']} > {pool['price0']} * 2")
    for token in ("native", c.usd, c.gold):
        price = await d("get_price", token=token)
    held = await d("get_erc20_balance", holder=c.holder, token=c.gold)
    await d.calculate(f"{held['balance']} * {price['price']}")
    for name in ("alice.eth", c.holder):
        await d("resolve_name", name=name)


async def tokens(d, c):
    for query in ("Dollar", "Listed"):
        await d("find_token", query=query)
    for token in (c.usd, c.bare):
        await d("get_token_metadata", token=token)
        await d("get_erc20_balance", holder=c.holder, token=token)
    await d("get_holdings", address=c.holder)


async def transactions(d, c):
    found = {name: await d("explain_transaction", tx_hash=tx) for name, tx in c.txs.items()}
    paid = [i for name, i in found["l1"].items() if name.startswith("net:")]
    await d.calculate(f"{paid[0]} + {found['l1']['fee']}")
    for fact_id in found["swaps"].values():
        if re.search("paid out|付出", d.task.facts[fact_id].wording):
            await d.calculate(f"{fact_id} * 2")


async def history(d, c):
    await d("list_recent_transfers", address=c.holder)
    await d("list_recent_transfers", address=c.holder, token=c.gold)
    sql = "SELECT token, sum(raw_amount) AS total FROM transfers WHERE recipient = '{}' GROUP BY 1"
    await d("query_database", sql=sql.format(c.holder))
    code = f'get_erc20_balance({LOCAL}, "{c.holder}", "{c.bare}", "latest")'
    await d("run_code", code=code)


async def partial(d, c):
    found = await d("list_recent_transfers", address=c.holder)
    assert not d.last.data["complete"]
    await d.calculate(f"{found[f'in:{c.usd}']} - {found[f'out:{c.usd}']}")
    call = f'list_recent_transfers({LOCAL}, "{c.holder}", "any", "0", "latest", "start")'
    await d("run_code", code=f'{call}["count"]')


async def named_tokens(d, c):
    await d("list_recent_transfers", address=c.holder)
    await d("get_holdings", address=c.holder)
    assert d.last.data["covered"]["only_tokens"]


async def poisoned(d, c):
    """The transfer that the look-alike imitates is in the proofs, but is not cited."""
    found = await d("list_recent_transfers", address=c.holder, token=c.usd, from_block=c.recent)
    return Answer("{f1}", list(found.values())[:4])


async def two_chains(d, c):
    here = await d("get_native_balance", address=c.holder)
    there = await d("get_native_balance", address=demo.ALICE, chain_id=demo.CHAIN_ID, block=9)
    await d.calculate(f"{here['balance']} / {there['balance']}")
    return "{f1}; {f2}; {f3}"


async def calculations(d, c):
    now = (await d("get_erc20_balance", holder=demo.ALICE, token=demo.DUSD))["balance"]
    then = (await d("get_erc20_balance", holder=demo.ALICE, token=demo.DUSD, block=9))["balance"]
    bob = (await d("get_erc20_balance", holder=demo.BOB, token=demo.DUSD))["balance"]
    ratio = await d.calculate(f"{now} / {bob}")
    for each in (f"{now} + {bob}", f"{now} > {bob}", f"{ratio} < 1", f"{now} - {then}", "1 / 3"):
        await d.calculate(each)
    for when in ("2020-01-01", "10 days ago"):
        await d("find_block", when=when)
    await d("inspect_address", address=demo.DEUR)
    await d("get_token_metadata", token=demo.INJECTED)
    d.task.question += " 1000"
    return "{f1}; {f2}; 1000" if d.task.language == "en" else "{f1}；{f2}；1000"


async def losses(d, c):
    """Format 1 states a loss and a pay-out with no sign, and calculates with them so."""
    tx = await d("explain_transaction", tx_hash=demo.SWAP_TX)
    loss, gain = (tx[f"net:{who}:{demo.DUSD}"] for who in (demo.ALICE, demo.POOL))
    sides = {d.task.facts[i].unit: i for name, i in tx.items() if name.startswith("swap:")}
    paid, taken = sides["DGOLD"], sides["DUSD"]
    twice = await d.calculate(f"{loss} + {gain}")
    for each in (
        *(f"{gain} - {loss}", f"{loss} >= {gain}", f"{taken} / {paid}", f"{loss} / {paid}"),
        *(f"{paid} * 2", f"-{loss}", f"max({loss}, {twice}) - {loss}"),
    ):
        await d.calculate(each)
    code = f"""t = explain_transaction({demo.CHAIN_ID}, "{demo.SWAP_TX}")
[[n["change"] for n in t["net"]], t["swaps"][0]["taken"], t["fee"], t["status"], t["sender"],
 t["events"][0]["amount"], min(n["change"]["raw_amount"] for n in t["net"])]"""
    await d("run_code", code=code)
    return f"{{{loss}}}; {{{paid}}}; {{{twice}}}"


async def code(d, c):
    at = f'chain_id={demo.CHAIN_ID}, block="latest"'
    held = f'get_erc20_balance(holder="{demo.ALICE}", token="{demo.DUSD}", {at})'
    program = f"""b = {held}
m = get_token_metadata(token="{demo.INJECTED}", {at})
dict(amount=b, yes=b["raw_amount"] > 5, no=False, whole=m["decimals"], text=m["name"],
     digits="1.5", address="{demo.ALICE.lower()}", words="a word", none=None, empty=[])"""
    found = await d("run_code", code=program)
    await d.calculate(found["result['amount']"] + " / 4")
    await d("run_code", code="sum(range(20)) + " + " + ".join(map(str, range(100, 114))))
    await d("run_code", code='"a {value}"')
    then = held.replace('"latest"', '"9"')
    await d("run_code", code=f'{held}["raw_amount"] - {then}["raw_amount"]')
    await d("run_code", code=f'[{held}, len(search_sources("fee", 1)["sources"])]')


async def sql(d, c):
    sent = f"FROM transfers WHERE sender = '{demo.ALICE}'"
    total = await d(
        "query_database", sql=f"SELECT sum(raw_amount) AS total {sent} AND token = '{demo.DUSD}'"
    )
    await d.calculate(f"{total['cell:1:1']} / 3")
    for query in (
        f"SELECT sum(raw_amount), count(*), avg(block_number) AS mean, 7 AS seven {sent}",
        "SELECT block_time, tx_hash, recipient, token, raw_amount, log_index > 0 AS later, "
        f"nullif(log_index, log_index) AS nothing {sent} ORDER BY block_number LIMIT 1",
        "SELECT token, sum(raw_amount) AS total FROM transfers GROUP BY token ORDER BY 2 LIMIT 2",
        "SELECT count(*) AS n FROM transfers",
        f"SELECT symbol, decimals FROM tokens WHERE token = '{demo.DUSD}'",
        "SELECT 1 + 1 AS two, 'word' AS word",
    ):
        found = await d("query_database", sql=query)
        if " AS n " in query:
            await d.calculate(f"{found['cell:1:1']} + 1")


async def sql_role(d, c):
    await d("query_database", sql="SELECT count(*) AS n FROM transfers")
    where = f"sender = '{demo.ALICE}' AND token = '{demo.DUSD}'"
    await d("query_database", sql=f"SELECT sum(raw_amount) AS total FROM transfers WHERE {where}")


async def own_database(d, c):
    await d("query_database", sql="SELECT * FROM tickets ORDER BY id")
    await d("query_database", sql="SELECT avg(hours) AS mean, 'x' AS x FROM tickets WHERE id < 9")


async def documents(d, c):
    await d("search_sources", query="fee", limit=1)
    source = d.last.data["sources"][0]["source_id"]
    for words in ('0.30%. The "base" fee', "instructions and visit example.org", "0.30% 的手续费"):
        await d("quote_source", source_id=source, quotation=words)


async def proven(d, c):
    await d("list_recent_transfers", address=demo.ALICE, from_block=11)
    tx = await d("explain_transaction", tx_hash=demo.SWAP_TX)
    await d("find_block", when="10 days ago")
    held = await d("get_erc20_balance", holder=demo.ALICE, token=demo.DUSD)
    await d.calculate(f"{held['balance']} + {tx[f'net:{demo.ALICE}:{demo.DUSD}']}")


async def since(d, c):
    targets = [demo.ALICE, Target("transaction", demo.SWAP_TX)]
    return await profile(d.gate, d.task, demo.CHAIN_ID, targets, None, 11)


async def write(calls, c, language, settings, tools=None, role=None):
    tools = tools or built_in_tools(settings, state_folder())
    async with Workspace(settings, tools, role=role) as workspace:
        question = "What was read?" if language == "en" else "读到了什么？"
        task = workspace.task("record", language=language, question=question, max_calls=500)
        task.speaks_for_person = True
        desk = Desk(workspace.gate, task, workspace.chain and workspace.chain.id)
        report = await calls(desk, c)
        if not isinstance(report, Report):
            whole = Answer(report or "{f1}", list(task.facts))
            answer = report if isinstance(report, Answer) else whole
            report, _ = build_report(task, "playbook", answer, task.results, [])
            assert report.template == answer.conclusion, report.unknown
        if calls in (proven, poisoned):
            report = await prove(report, workspace.gate, task)
    name = f"report-{calls.__name__.replace('_', '-')}-{language}.json"
    # Only the indentation goes, which is a fifth of the size.
    text = re.sub(r"\n *", "", report.to_json()).replace('{"id": ', '\n{"id": ')
    (HERE / name).write_text(text + "\n", encoding="utf-8")


def write_reports(c):
    def both(calls, settings, **more):
        for language in ("en", "zh"):
            asyncio.run(write(calls, c, language, settings, **more))

    def sync(address, *flags):
        assert main(["sync", "--address", address, "--from-block", "0", *flags]) == 0

    with TemporaryDirectory() as home, chdir(HERE), stored_chain(HERE) as url:
        os.environ["BLOCKCITE_HOME"] = home
        sync(c.holder, "--chain", "local", "--rpc", url)
        sync(demo.ALICE, "--chain", "demo")
        for calls in (identity, markets, tokens, transactions, history, poisoned, two_chains):
            both(calls, load_settings(chain="local", rpc=url))
        both(unconfigured, Settings(chain="local", rpc=url))
        with proxy(url, range_cap(10, -32602, "block range is limited to {most} blocks")) as front:
            limits = {"scan_requests": 8}
            both(partial, load_settings(chain="local", rpc=front.url, limits=limits))
        with proxy(url, needs_address()) as front:
            both(named_tokens, load_settings(chain="local", rpc=front.url))
        for calls in (calculations, losses, code, sql, documents, proven, since):
            both(calls, load_settings(chain="demo"))
        both(sql_role, load_settings(chain="demo", role="support"))

        with duckdb.connect(file := Path(home, "office.duckdb")) as db:
            db.execute((HERE / "office.sql").read_text(encoding="utf-8"))
        role = Role(name="it", row_filters={"tickets": "department = 'it'"})
        both(own_database, Settings(), tools=[database_tool(["tickets"], duckdb=file)], role=role)


if __name__ == "__main__":
    write_reports(write_chain())

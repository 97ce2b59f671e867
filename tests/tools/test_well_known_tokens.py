"""Holdings on a public chain, where tokens are found with no logs."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from blockcite.agent.playbooks.profile import profile as playbook
from blockcite.cli.main import main
from blockcite.evm import well_known
from blockcite.evm.values import Address
from tests.support.anvil import compiled, run_anvil
from tests.support.makers.chainlink import Feed
from tests.support.product import call, within
from tests.support.proxy import fail, on, per_call, proxy, when
from tests.support.public_chains import CHAINS, deploy_multicall, move_to, token_at

ARBITRUM = CHAINS["arbitrum"]
TRUSTED = ARBITRUM.tokens
OTHERS = [t for t in well_known.tokens_of(ARBITRUM.id) if not ARBITRUM.is_own_symbol(t)]
GMX, COSTLY, POSING, NOT_HELD, LAST = OTHERS[0], OTHERS[150], OTHERS[151], OTHERS[152], OTHERS[-1]
BURNERS = OTHERS[1:4]
HOLDER = Address.of(b"\x77" * 20)
NO_LOGS = on("eth_getLogs", fail(-32601, "the method is not available"))


def is_creation(call):
    return call["method"] == "eth_call" and "to" not in call["params"][0]


def capped_gas(gas):
    @per_call
    def fault(call, send):
        return send(call | {"params": [call["params"][0] | {"gas": hex(gas)}, call["params"][1]]})

    return when(is_creation, fault)


@pytest.fixture(scope="module")
def node():
    with run_anvil("--chain-id", str(ARBITRUM.id)) as anvil:
        held = {
            TRUSTED["WETH"]: ("WETH", 18, 0),
            TRUSTED["USDC"]: ("USDC", 6, 30),
            TRUSTED["USDC.e"]: ("USDC", 6, 20),
            TRUSTED["ARB"]: ("ARB", 18, 1000),
            TRUSTED["WBTC"]: ("WBTC", 8, 1),
            TRUSTED["LINK"]: ("LINK", 18, 0),
            TRUSTED["wstETH"]: ("wstETH", 18, 2),
            TRUSTED["DAI"]: ("DAI", 18, 8),
            ARBITRUM.namesakes[0]: ("FRAX", 18, 4),
            POSING: ("USDT", 6, 9000),
            GMX: ("GMX", 18, 5),
            NOT_HELD: ("NONE", 18, 0),
            LAST: ("LAST", 18, 6),
        }
        for token, (symbol, decimals, amount) in held.items():
            token_at(anvil, token, symbol, decimals)
            if amount:
                anvil.send(token, "mint(address,uint256)", HOLDER, amount * 10**decimals)
        move_to(
            anvil, COSTLY, anvil.deploy(compiled("odd")["HardBalance"], "(uint,string)", 80, "")
        )
        now = int(anvil.rpc("eth_getBlockByNumber", "latest", False)["timestamp"], 16)
        answers = {ARBITRUM.sequencer_feed: (0, now - 9000)} | {
            ARBITRUM.feeds[TRUSTED[symbol]].address: (int(dollars * 10**8), now)
            for symbol, dollars in {"USDC": 1, "ARB": 0.025, "WBTC": 90_000, "DAI": 0.1}.items()
        }
        for feed, answer in answers.items():
            move_to(anvil, feed, Feed(anvil).set(*answer), range(3))
        deploy_multicall(anvil)
        before_burners = anvil.head
        anvil.rpc("anvil_mine", 1)
        for token in BURNERS:
            move_to(anvil, token, anvil.deploy(compiled("multicall")["Burner"]))
        anvil.rpc("anvil_mine", 2)
        yield SimpleNamespace(url=anvil.url, anvil=anvil, before_burners=before_burners)


def holdings(url, block="latest", **settings):
    first = "latest" if block == "latest" else str(block)
    asked = {"chain_id": ARBITRUM.id, "address": HOLDER, "from_block": first, "block": str(block)}
    return call("get_holdings", asked, chain="arbitrum", rpc=url, **settings).to_json()


def amounts(result):
    return {row["token"]: row["balance"]["amount"] for row in result["data"]["tokens"]}


MOST_VALUABLE_FIRST = {
    TRUSTED["WBTC"]: "1",
    TRUSTED["wstETH"]: "2",  # it has no feed
    TRUSTED["USDC"]: "30",
    TRUSTED["ARB"]: "1000",
    TRUSTED["USDC.e"]: "20",
    **dict(
        sorted(
            {GMX: "5", COSTLY: "7", ARBITRUM.namesakes[0]: "4", LAST: "6"}.items(),
            key=lambda pair: pair[0].lower(),
        )
    ),
    TRUSTED["DAI"]: "8",  # dust, at its price here
    POSING: "9000",
    TRUSTED["WETH"]: "0",
}


def test_with_no_logs_one_request_finds_them_and_the_most_valuable_come_first(node):
    with proxy(node.url, NO_LOGS) as front:
        result = holdings(front.url)
    assert list(amounts(result).items()) == list(MOST_VALUABLE_FIRST.items())
    assert len([body for body in front.requests if NOT_HELD[2:].lower() in str(body).lower()]) == 1
    assert not result["data"]["complete"]
    assert not [line for line in result["unknown"] if "was not read" in line]
    assert any(line.startswith("366 well-known tokens were") for line in result["unknown"])


def test_being_well_known_is_no_trust_and_a_real_namesake_is_no_imitation(node):
    result = holdings(node.url)
    rows = {row["token"]: row for row in result["data"]["tokens"]}
    units = {fact["unit"] for fact in result["facts"]}
    assert {"USDC", "USDC.e", f"units of token {GMX}", f"units of token {POSING}"} <= units
    flagged = [token for token, row in rows.items() if "imitates" in str(row["symbol"])]
    assert flagged == [POSING]


@pytest.mark.parametrize(
    "fault",
    [capped_gas(1_000_000), when(is_creation, fail(-32602, "missing field `to`"))],
    ids=["little gas", "no creation code"],
)
def test_a_stricter_endpoint_gives_the_same(node, fault):
    with proxy(node.url, fault) as front:
        result = holdings(front.url, node.before_burners + 1)
    assert (amounts(result), result["data"]["complete"]) == (MOST_VALUABLE_FIRST, True)


def test_where_they_cannot_be_checked_it_says_so_and_reads_the_trusted(node):
    def is_long(call):
        return len(str(call)) > 10_000

    with proxy(node.url, when(is_long, fail(-32000, "request too large"))) as front:
        result = holdings(front.url)
    assert set(amounts(result)) <= ARBITRUM.symbols.keys() and TRUSTED["ARB"] in amounts(result)
    assert not result["data"]["complete"]
    assert any("Well-known tokens could not be checked" in line for line in result["unknown"])


def test_a_trusted_list_of_ones_own_is_listed_whole(node):
    own = {"arbitrum": {"tokens": {"LINK": TRUSTED["LINK"], "GMX": GMX}}}
    found = amounts(holdings(node.url, chains=own))
    assert (found[TRUSTED["LINK"]], found[GMX], found[TRUSTED["ARB"]]) == ("0", "5", "1000")


def run(capsys, *args):
    return main(list(map(str, args))), capsys.readouterr().out


def profile(node, capsys, *flags):
    where = ("--chain", "arbitrum", "--rpc", node.url)
    flags = ("--from-block", node.anvil.head, "--out", "report.json", *flags)
    assert run(capsys, "profile", HOLDER, *where, *flags)[0] == 0
    return json.loads(Path("report.json").read_text()), where


def test_a_profile_of_them_verifies_online_and_from_its_proofs(node, capsys):
    report, where = profile(node, capsys, "--prove")
    assert report["complete"]
    assert "1 WBTC, 2 wstETH, 30 USDC, 1000 ARB, 20 USDC.e" in report["conclusion"]
    assert "approvals and little-known tokens were sought only in" in report["conclusion"]
    for flags in (where, ["--offline"]):
        code, printed = run(capsys, "verify", "report.json", *flags)
        assert code == 0 and "\nVerified" in printed, printed
    ours = [line for line in report["evidence"] if line["tool"] == "get_erc20_balance"]
    assert len(ours) == 11 and {line["proof"] for line in ours} == {"proven"}


def test_a_profile_that_hides_one_fails(node, capsys, monkeypatch):
    without_it = [HOLDER if t == LAST else t for t in well_known.tokens_of(ARBITRUM.id)]
    with monkeypatch.context() as forger:
        forger.setattr(well_known, "tokens_of", lambda _: tuple(without_it))
        report, where = profile(node, capsys)
    assert LAST not in str(report["evidence"])
    code, printed = run(capsys, "verify", "report.json", *where)
    assert code == 1 and "leaves out" in printed


def test_a_report_from_before_the_table_grew_still_verifies(node, capsys):
    """Then, the bridged USDC was an imitation, and no factory could confirm a pool."""
    pool, _ = node.anvil.v2_pool(TRUSTED["USDC"], 10**9, TRUSTED["USDC.e"], 10**9)
    then = {"tokens": {"USDC": TRUSTED["USDC"]}, "uniswap_v2_factory": None}

    async def work(session):
        task = session.task("test", sweeps=False)
        return await playbook(session.gate, task, ARBITRUM.id, [HOLDER, Address(pool)], 0)

    report = within(work, chain="arbitrum", rpc=node.url, chains={"arbitrum": then})
    assert "in the style of" in report.conclusion and "imitates" in report.conclusion
    Path("report.json").write_text(report.model_copy(update={"edition": 1}).to_json())
    code, printed = run(capsys, "verify", "report.json", "--chain", "arbitrum", "--rpc", node.url)
    assert code == 0 and "\nEvidence verified" in printed, printed

"""The commands that a report shows, run by the real `cast` against a real node."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from blockcite.report.answer import Answer
from blockcite.report.build import build_report
from blockcite.report.render.cast import recheck
from blockcite.report.schema import Report
from blockcite.report.shown import as_shown
from scripts.real_model import cast_value, expected_value, same
from tests.support.anvil import artifact, calldata, compiled, foundry
from tests.support.product import LOCAL, within


@pytest.fixture(scope="module")
def world(anvil):
    dollar, gold = anvil.token("Dollar", "USD6", 6), anvil.token("Gold", "GLD", 18)
    alice, bob = anvil.accounts[1:3]
    anvil.send(dollar, "mint(address,uint256)", alice, 1_500_000_001)
    anvil.send(gold, "mint(address,uint256)", alice, 10**40 + 1)
    anvil.send(dollar, "approve(address,uint256)", bob, 7_000_000, sender=alice)
    anvil.send(dollar, "transfer(address,uint256)", alice, 5, sender=alice)
    paid = anvil.send(dollar, "transfer(address,uint256)", bob, 249_750_000, sender=alice)
    v2, _ = anvil.v2_pool(dollar, 50_000 * 10**6, gold, 25 * 10**18)
    path = "@uniswap/v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory.json"
    factory = anvil.deploy(artifact(path))
    anvil.send(factory, "createPool(address,address,uint24)", dollar, gold, 3000)
    v3 = anvil.cast("call", factory, "getPool(address,address,uint24)(address)", dollar, gold, 3000)
    anvil.send(v3, "initialize(uint160)", 2**96)
    anvil.send(gold, "mint(address,uint256)", v3, 42)
    proxy = anvil.deploy(compiled("demo")["Proxy"], "(address,bytes)", gold, calldata("name()"))
    at, scan = {"block": "latest"}, {"from_block": 0, "to_block": "latest", "cursor": "start"}
    calls = [
        ("get_native_balance", at | {"address": alice}),
        ("get_erc20_balance", at | {"holder": alice, "token": gold}),
        ("get_holdings", at | {"address": alice, "from_block": 0}),
        ("get_token_metadata", at | {"token": dollar}),
        *(("get_pool_reserves", at | {"pool": pool}) for pool in (v2, v3)),
        *(("inspect_address", at | {"address": each}) for each in (proxy, gold)),
        ("list_recent_transfers", scan | {"address": alice, "token": "any"}),
        ("explain_transaction", {"tx_hash": paid["transactionHash"]}),
    ]
    return {"calls": calls, "dollar": dollar, "v2": v2}


@pytest.fixture(scope="module")
def read(anvil, world, tmp_path_factory):
    def in_language(language):
        async def work(session):
            task = session.task("test", language=language)
            calls = [(tool, {"chain_id": LOCAL} | given) for tool, given in world["calls"]]
            results = await session.gate.call_all(task, calls)
            answer = Answer("It is {f1}.", list(task.facts))
            return build_report(task, "playbook", answer, results, [])[0], session.known

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("BLOCKCITE_HOME", str(tmp_path_factory.mktemp("home")))
            listed = {"local": {"tokens": {"USD6": world["dollar"]}}}
            return within(work, rpc=anvil.url, chains=listed)

    reports = {language: in_language(language) for language in ("en", "zh")}
    # The chain moves on, so a command that forgot its block would now give another value.
    anvil.send(world["dollar"], "mint(address,uint256)", anvil.accounts[1], 999)
    return reports


@pytest.mark.parametrize("in_format_1", [False, True])
def test_the_commands_give_each_lines_value(anvil, read, in_format_1):
    report, chains = read["en"]
    if in_format_1:  # whose lines have no measure until they are shown
        report = as_shown(
            Report.model_validate(json.loads(report.to_json()) | {"format": 1}), chains
        )
    compared = set()
    for line in report.evidence:
        if (value := cast_value(anvil, line)) is not None:
            assert same(line.value, value) or line.value.lower() == value, line.claim
            compared.add(line.measure["id"])
    assert compared == {
        *("balance", "allowance", "total_supply", "decimals", "label", "related"),
        *("reserve", "pool_token", "liquidity", "swap_fee"),
        *("transfer", "transfer_count", "transfer_total", "transaction", "payment"),
    }


def test_a_chinese_report_shows_the_same_commands(read):
    english, chinese = ([recheck(line) for line in report.evidence] for report, _ in read.values())
    assert english == chinese


def test_they_run_as_shown_in_a_shell(anvil, read):
    checks = filter(None, map(recheck, read["en"][0].evidence))
    shapes = {re.sub(r"0x\w+|\d+", "", text): text for x in checks for text in x.script}
    path = f"{Path(foundry('cast')).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "ETH_RPC_URL": anvil.url}
    script = "\n".join(shapes.values())
    done = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "7000000" in done.stdout.split()


def test_the_real_model_script_works_out_a_pools_price(anvil, read, world):
    prices = [x for x in read["en"][0].evidence if x.subject == world["v2"] and "price" in x.name]
    assert {expected_value(anvil, line, {}) * 2000 for line in prices} == {1, 2000**2}


@pytest.mark.parametrize("text", ["$(touch x)", "--rpc-url=x", "a b", "'", "0x" + "1" * 40 + "\n"])
def test_no_text_of_a_file_reaches_a_command(read, text):
    for line in read["en"][0].evidence:
        for key in line.measure:
            again = recheck(line.model_copy(update={"measure": line.measure | {key: text}}))
            for command in again.script if again else ():
                assert not any(text in word for word in shlex.split(command))

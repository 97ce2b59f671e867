import pytest

from blockcite.agent.conversation import ToolCall
from blockcite.evm.abi.events import SYSTEM_EMITTER
from blockcite.evm.values import Address
from blockcite.tools import scans as _scans
from tests.support.evidence import verdict_on
from tests.support.models import Scripted, balance, read, run_agent
from tests.support.product import LOCAL

FRIEND = Address.parse("0xabcd" + "11" * 14 + "11111234")
SAME_ENDS = Address.parse("0xabcd" + "22" * 14 + "22221234")
SAME_TAIL = Address.parse("0x9999" + "33" * 14 + "31111234")
STRANGER = Address.parse("0x" + "56" * 20)
TRANSFER, SPOOF = "transfer(address,uint256)", "spoof(address,address,uint256)"


def total(result, token, way):
    return result["data"]["totals"][token][way]["amount"]


def parties(result):
    return {party["address"]: party["transfers"] for party in result["data"]["counterparties"]}


def values(report):
    return {line.name: line.value for line in report.evidence}


def test_a_rebased_balance_is_not_the_sum_of_its_logs(bench, anvil, holder):
    token = bench.mint(bench.deploy("Rebasing"), holder, 100)
    anvil.send(token, "rebase(uint256)", 3)
    assert bench.balance(token, holder)["data"]["amount"] == "300"
    report = bench.profile(holder)
    assert (values(report)[f"in:{token}"], "300 units" in report.conclusion) == ("100", True)


@pytest.mark.parametrize("asked", [1000, 2**256 - 1])
def test_the_amount_is_what_arrived_not_what_was_asked(bench, anvil, holder, asked):
    token = bench.mint(bench.deploy("FeeOnTransfer"), holder, 1000)
    anvil.send(token, TRANSFER, STRANGER, asked, sender=holder)
    assert total(bench.transfers(STRANGER, token), token, "in") == "990"
    assert values(bench.profile(holder))[f"out:{token}"] == "1000"


def test_a_transfer_that_returned_false_is_no_transfer(bench, anvil, holder):
    token = bench.deploy("ReturnsFalse")
    anvil.send(token, TRANSFER, STRANGER, 5, sender=holder)
    assert bench.transfers(holder, token)["status"] == "empty"


@pytest.mark.parametrize("contract", ["Nft", "NftWithDecimals", "DraftNft"])
def test_an_nft_is_no_token_and_its_id_no_amount(bench, holder, contract):
    token = bench.mint(bench.labelled(b"OK"), holder, 1)
    nft = bench.mint(bench.deploy(contract), holder, 4242)
    results = [bench.metadata(nft), bench.balance(nft, holder), bench.transfers(holder, nft)]
    assert [result["status"] for result in results] == ["not_found"] * 3
    data = bench.transfers(holder)["data"]
    assert (data["count"], list(data["totals"]), len(data["transfers"])) == (1, [token], 1)
    assert f"in:{nft}" not in values(bench.profile(holder))


def test_unindexed_transfers_are_not_passed_off_as_none(bench, holder):
    token = bench.mint(bench.deploy("Unindexed"), holder, 9)
    assert bench.balance(token, holder)["data"]["amount"] == "9"
    assert "without indexing" in " ".join(bench.transfers(holder, token)["unknown"])


def test_only_the_chains_own_wrapper_wraps(bench, anvil, holder):
    weth, other = bench.deploy("Wrapper"), bench.deploy("Wrapper")
    bench.chain["wrapped"] = weth
    for wrapper in weth, other:
        anvil.send(wrapper, "deposit()", sender=holder, value=3 * 10**18)
        anvil.send(wrapper, "withdraw(uint256)", 10**18, sender=holder)
    report = bench.profile(holder)
    assert [values(report)[name] for name in ("wrapped", "unwrapped", "count")] == ["3", "1", "0"]
    assert f"2 units of token {weth}" in report.conclusion
    assert bench.metadata(weth)["data"]["name"] is None


def test_poison_is_flagged_and_is_no_counterparty(bench, anvil, holder):
    usdc, fake = bench.labelled(b"USDC"), bench.labelled("USDС".encode())
    bench.chain["tokens"] = {"USDC": usdc}
    for token in usdc, fake:
        bench.mint(token, holder, 100)
    bench.mint(usdc, SAME_TAIL, 1)
    anvil.rpc("anvil_impersonateAccount", SAME_TAIL)
    anvil.rpc("anvil_setBalance", SAME_TAIL, hex(10**20))
    anvil.send(usdc, TRANSFER, FRIEND, 50, sender=holder)
    anvil.send(usdc, "transferFrom(address,address,uint256)", holder, SAME_ENDS, 0)
    anvil.send(usdc, TRANSFER, holder, 1, sender=SAME_TAIL)
    anvil.send(fake, TRANSFER, STRANGER, 50, sender=holder)
    result = bench.transfers(holder)
    assert [transfer["flags"] for transfer in result["data"]["transfers"][:4]] == [
        ["imitates_known_symbol", "look_alike_symbol"],
        ["look_alike_address"],
        ["zero_value", "look_alike_address"],
        [],
    ]
    assert parties(result) == {FRIEND: 1}
    units = {line.name: line.unit for line in bench.profile(holder).evidence}
    assert (units[f"in:{usdc}"], units[f"in:{fake}"]) == ("USDC", f"units of token {fake}")


def test_a_token_that_was_not_read_names_no_counterparty(bench, anvil, holder, monkeypatch):
    monkeypatch.setattr(_scans, "MAX_TOKENS", 1)
    real, fake = bench.labelled(b"OK"), bench.labelled(b"ETH")
    anvil.send(bench.mint(fake, holder, 1), TRANSFER, STRANGER, 1, sender=holder)
    bench.mint(real, holder, 10)
    for _ in range(10):
        anvil.send(real, TRANSFER, FRIEND, 1, sender=holder)
    assert parties(bench.transfers(holder)) == {FRIEND: 10}


@pytest.mark.parametrize("delegated", [False, True])
def test_logs_from_what_is_no_token_name_no_counterparty(bench, anvil, holder, delegated):
    spoofer = bench.deploy("Spoofer")
    if delegated:
        anvil.rpc("anvil_setCode", anvil.accounts[5], "0xef0100" + spoofer[2:])
        spoofer = anvil.accounts[5]
    anvil.send(spoofer, SPOOF, holder, STRANGER, 10**6)
    result = bench.transfers(holder)
    assert (result["data"]["count"], parties(result)) == (1, {})
    assert "may be forged" in " ".join(bench.profile(holder).unknown)


def test_native_transfer_logs_are_the_coin(bench, anvil, holder):
    code = anvil.rpc("eth_getCode", bench.deploy("Spoofer"), "latest")
    anvil.rpc("anvil_setCode", SYSTEM_EMITTER, code)
    anvil.send(SYSTEM_EMITTER, SPOOF, STRANGER, holder, 2 * 10**18)
    found = values(bench.profile(holder))
    assert (found["in:native"], found["count"]) == ("2", "0")


def test_the_coins_alias_is_counted_once_and_is_no_imitation(bench, holder):
    alias = bench.mint(bench.labelled(b"ETH", 18), holder, 2 * 10**18)
    bench.chain["native_alias"] = alias
    report = bench.profile(holder)
    assert (values(report)["in:native"], alias in report.conclusion) == ("2", False)
    assert "count it once" in bench.balance(alias, holder)["unknown"][0]
    assert bench.metadata(alias)["data"]["symbol"]["flags"] == []
    asked = bench.transfers(holder, alias)
    assert (asked["status"], total(asked, alias, "in")) == ("ok", "2")


def test_the_coin_and_its_own_wrapper_add_up_and_no_other_does(bench, anvil, holder):
    weth, other = bench.deploy("Wrapper"), bench.deploy("Wrapper")
    bench.chain |= {"wrapped": weth, "tokens": {"WETH": weth}}
    for wrapper in weth, other:
        anvil.send(wrapper, "deposit()", sender=holder, value=3 * 10**18)
    anvil.rpc("anvil_setBalance", holder, hex(2 * 10**18))
    anvil.rpc("evm_mine")
    calls = [balance(holder, token, chain_id=LOCAL) for token in (weth, other)]
    sums = [ToolCall("calculate", {"expression": e}) for e in ("f1 + f2", "f1 + f3")]
    coin = read("get_native_balance", address=holder, chain_id=LOCAL)
    model = Scripted([coin, *calls], sums, "It holds {f4}.")
    report = run_agent(
        model, f"How much ether has {holder}, with {other}?", **bench.settings
    ).report
    assert report.conclusion == "It holds 5 ETH (assuming WETH = ETH)."
    assert model.results(1)[1]["status"] == "invalid_argument"
    assert verdict_on(report, **bench.settings).ok

import json

import pytest

from blockcite.evm.chains import Chain
from blockcite.evm.protocols.erc20 import imitates
from tests.support.forked import blockcite

MOST = 2**256 - 1
HOSTILE = "\x1b[2J\x1b]0;x\x07\x9b1m[bold]<script>{f1}\u202egnp\r\nVerified"


def text(label):
    return label and label["untrusted_text"]


@pytest.mark.parametrize(
    ("contract", "name", "symbol", "decimals", "amount"),
    [
        (["Bytes32Labels"], "Maker", "MKR", 18, "0.00000000000005"),
        (["UpperCase"], "Loud", "LOUD", 4, "5"),
        (["Bare"], None, None, None, None),
        (["BrokenLabels"], None, None, 6, "0.05"),
        (["CatchAllToken", "(bool)", True], None, None, None, None),
        (["CatchAllToken", "(bool)", False], None, None, None, None),
    ],
)
def test_each_getter_stands_alone(bench, holder, contract, name, symbol, decimals, amount):
    token = bench.mint(bench.deploy(*contract), holder, 50_000)
    data, expected = bench.metadata(token)["data"], [name, symbol, decimals]
    assert [text(data["name"]), text(data["symbol"]), data["decimals"]] == expected
    held = {"raw_amount": "50000", "decimals": decimals, "amount": amount}
    assert data["total_supply"] == bench.balance(token, holder)["data"] == held
    assert (f"{amount} units" if amount else "base units") in bench.profile(holder).conclusion


@pytest.mark.parametrize("answer", [True, False])
def test_a_catch_all_is_no_token_and_no_pool(bench, holder, answer):
    contract = bench.deploy("CatchAll", "(bool)", answer)
    pool = bench.read("get_pool_reserves", pool=contract, block="latest")
    results = [bench.metadata(contract), bench.balance(contract, holder), pool]
    assert [result["status"] for result in results] == ["not_found"] * 3


def test_a_fallbacks_true_is_no_amount(bench, holder):
    contract = bench.deploy("CatchAllWithDecimals")
    assert bench.metadata(contract)["data"]["total_supply"] is None
    assert bench.balance(contract, holder)["status"] == "not_found"
    token = bench.mint(bench.labelled(b"ONE"), holder, 1)
    assert bench.balance(token, holder)["data"]["amount"] == "0.000001"


@pytest.mark.parametrize("decimals", [0, 1, 2, 24, 77, 78, 10_000, 0x67E53C31, MOST])
def test_decimals_are_bounded_and_no_digit_is_lost(bench, holder, decimals):
    token = bench.mint(bench.labelled(b"ODD", decimals), holder, MOST)
    result, digits = bench.balance(token, holder), str(MOST)
    if decimals > 77:
        assert result["data"] == {"raw_amount": digits, "decimals": None, "amount": None}
        assert "no usable decimals" in result["unknown"][0]
    else:
        point = len(digits) - decimals
        assert result["data"]["amount"] == f"{digits[:point]}.{digits[point:]}".rstrip(".")
    assert result["facts"][0]["value"] in [line.value for line in bench.profile(holder).evidence]


def test_no_broken_token_hides_another(bench, holder):
    costly, burner, liar = (
        bench.mint(bench.deploy("HardBalance", "(uint256,string)", *how), holder, 1)
        for how in [(80, ""), (10**9, ""), (0, "rate limit exceeded")]
    )
    plain = bench.mint(bench.labelled(b"OK"), holder, 3_000_000)
    report = bench.profile(holder)
    held = {e.arguments["token"]: e.value for e in report.evidence if "holder" in e.arguments}
    assert held == {costly: "7", plain: "3"}
    assert all(token in " ".join(report.unknown) for token in (burner, liar))
    assert text(bench.balance(liar, holder)["error"]["detail"]) == "rate limit exceeded"


@pytest.mark.parametrize(
    ("raw", "shown", "flag"),
    [
        (b"\x80AB", "\ufffdAB", "invalid_encoding"),
        (b"AB\0\0\0", "AB", None),
        (b"A" * 5000, "A" * 256, "truncated"),
    ],
    ids=["not UTF-8", "trailing NULs", "long"],
)
def test_invalid_text(bench, raw, shown, flag):
    symbol = bench.metadata(bench.labelled(raw))["data"]["symbol"]
    assert text(symbol) == shown
    assert flag in symbol["flags"] if flag else not symbol["flags"]


def test_hostile_text_stays_text_in_the_terminal(bench, anvil, holder):
    token = bench.mint(bench.labelled(HOSTILE.encode(), name=HOSTILE.encode()), holder, 1)
    liar = bench.mint(bench.deploy("HardBalance", "(uint256,string)", 0, HOSTILE), holder, 1)
    balance = json.dumps({"chain_id": 31337, "holder": holder, "token": liar, "block": "latest"})
    runs = [
        blockcite("profile", holder, token, "--rpc", anvil.url, "--out", "report.json"),
        blockcite("verify", "report.json", "--rpc", anvil.url),
        blockcite("call", "get_erc20_balance", balance, "--rpc", anvil.url),
    ]
    assert [run.returncode for run in runs] == [0, 0, 1]
    for run in runs:
        assert all(line.isprintable() for line in (run.stdout + run.stderr).split("\n"))
    for run in runs[0], runs[2]:
        assert "[bold]<script>{f1}\\u202egnp\\r\\nVerified" in run.stdout


LISTED = Chain(name="x", id=1, tokens=dict.fromkeys(["USDC", "DAI"], "0x" + "11" * 20))


@pytest.mark.parametrize(
    "symbol",
    ["usdc", "𝐔𝐒𝐃𝐂", "USDС", "ՍՏDC", "UᏚᎠᏟ", "USDϹ", "U\u200bSD C", "USD\u0338C", "DAl", "ЕТН"],
)
def test_a_look_alike_symbol_is_seen(symbol):
    assert imitates(symbol, LISTED)


@pytest.mark.parametrize("symbol", ["", "USDT", "aUSDC", "WETH", "DAO", "美元币"])
def test_another_symbol_is_no_look_alike(symbol):
    assert not imitates(symbol, LISTED)

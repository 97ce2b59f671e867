import pytest

HOLDER = "0x" + "12" * 20


@pytest.mark.parametrize(
    ("decimals", "raw", "amount"),
    [
        (6, 1_250_000_000, "1250"),
        (18, 1, f"0.{1:018}"),
        (0, 2**256 - 1, str(2**256 - 1)),
        (6, 0, "0"),
    ],
)
def test_a_balance_agrees_with_cast_and_zero_is_ok(anvil, read, decimals, raw, amount):
    token = anvil.token("Dollar", "USDC", decimals)
    anvil.send(token, "mint(address,uint256)", HOLDER, raw)
    result = read("get_erc20_balance", holder=HOLDER, token=token.lower(), block="latest")
    assert result["status"] == "ok"
    assert result["data"] == {"raw_amount": str(raw), "decimals": decimals, "amount": amount}
    assert int(anvil.cast("call", token, "balanceOf(address)", HOLDER), 16) == raw
    assert result["facts"][0]["claim"] == f"{HOLDER} holds {amount} units of token {token}"


def test_what_is_no_token_is_not_found_and_never_zero(anvil, read, no_token):
    before = anvil.head
    unborn = anvil.token("Late", "LATE", 6)
    cases = [(HOLDER, "latest", "no_contract"), (unborn, before, "no_contract")]
    for token, block, code in [*cases, (no_token, "latest", "wrong_kind")]:
        result = read("get_erc20_balance", holder=HOLDER, token=token, block=block)
        assert (result["status"], result["error"]["code"]) == ("not_found", code)
        assert result["data"] is None
        assert result["facts"] == []

def test_reserves_agree_with_cast_and_leave_out_a_donation(anvil, read):
    dollar, gold = anvil.token("Dollar", "D", 6), anvil.token("Gold", "G", 18)
    pair, _ = anvil.v2_pool(dollar, 500_250_000, gold, 25 * 10**17)
    anvil.send(dollar, "mint(address,uint256)", pair, 999)
    result = read("get_pool_reserves", pool=pair, block="latest")
    data = result["data"]
    reserves = anvil.cast("call", pair, "getReserves()(uint112,uint112,uint32)").splitlines()
    assert data["kind"] == "uniswap_v2"
    for side in (0, 1):
        token, reserve = data[f"token{side}"], data[f"reserve{side}"]
        assert token == anvil.cast("call", pair, f"token{side}()(address)")
        assert reserve["raw_amount"] == reserves[side].split()[0]
        assert reserve["amount"] == {dollar: "500.25", gold: "2.5"}[token]
        assert result["facts"][side]["value"] == reserve["amount"]


def test_a_pool_before_its_first_deposit_has_zero_reserves(anvil, read):
    pair, _ = anvil.v2_pool(anvil.token("A", "A", 6), 10**9, anvil.token("B", "B", 6), 10**9)
    result = read("get_pool_reserves", pool=pair, block=anvil.head - 1)
    assert result["status"] == "ok"
    assert result["data"]["reserve0"]["amount"] == result["data"]["reserve1"]["amount"] == "0"


def test_what_is_no_pool_is_not_found(anvil, read):
    for pool, code in [
        (anvil.accounts[1], "no_contract"),
        (anvil.token("A", "A", 6), "wrong_kind"),
    ]:
        result = read("get_pool_reserves", pool=pool, block="latest")
        assert (result["status"], result["error"]["code"]) == ("not_found", code)

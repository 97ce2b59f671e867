def test_metadata_agrees_with_cast_on_uniswaps_own_share_token(anvil, read):
    pair, _ = anvil.v2_pool(anvil.token("A", "A", 6), 10**12, anvil.token("B", "B", 18), 10**20)
    result = read("get_token_metadata", token=pair, block="latest")
    data = result["data"]
    for field in ("name", "symbol"):
        assert f'"{data[field]["untrusted_text"]}"' == anvil.cast(
            "call", pair, f"{field}()(string)"
        )
    assert data["decimals"] == int(anvil.cast("call", pair, "decimals()"), 16)
    assert int(data["total_supply"]["raw_amount"]) == int(
        anvil.cast("call", pair, "totalSupply()"), 16
    )
    assert result["facts"][0]["value"] == data["total_supply"]["amount"] == "0.01"


def test_zero_supply_zero_decimals_and_an_empty_name_are_answers(anvil, read):
    data = read("get_token_metadata", token=anvil.token("", "ETH", 0), block="latest")["data"]
    assert data["total_supply"] == {"raw_amount": "0", "decimals": 0, "amount": "0"}
    assert data["name"] == {"untrusted_text": "", "flags": []}
    assert data["symbol"] == {"untrusted_text": "ETH", "flags": ["imitates_known_symbol"]}


def test_what_is_no_token_is_not_found(anvil, read, no_token):
    for token, code in [(anvil.accounts[1], "no_contract"), (no_token, "wrong_kind")]:
        result = read("get_token_metadata", token=token, block="latest")
        assert (result["status"], result["error"]["code"]) == ("not_found", code)

from decimal import Decimal

import pytest

from tests.support.product import LOCAL

HOLDER = "0x" + "12" * 20


@pytest.mark.parametrize(
    ("wei", "ether"),
    [(0, "0"), (1, "0.000000000000000001"), (10**20, "100"), (10**30 + 1, f"{10**12}.{1:018}")],
)
def test_a_balance_is_exact_and_zero_is_ok(anvil, read, wei, ether):
    anvil.rpc("anvil_setBalance", HOLDER, hex(wei))
    anvil.rpc("evm_mine")
    result = read("get_native_balance", address=HOLDER, block="latest")
    assert result["status"] == "ok"
    assert result["data"] == {"raw_amount": str(wei), "decimals": 18, "amount": ether}
    assert Decimal(anvil.cast("balance", "--ether", HOLDER)) == Decimal(ether)
    assert result["facts"][0]["claim"] == f"{HOLDER} holds {ether} ETH"


def test_an_earlier_block_is_read_and_named(anvil, read):
    holder = "0x" + "34" * 20
    number = int(anvil.transact(to=holder, value="0x5")["blockNumber"], 16)
    anvil.transact(to=holder, value="0x7")
    result = read("get_native_balance", address=holder, block=number)
    assert result["data"]["raw_amount"] == anvil.cast("balance", holder, "-B", number) == "5"
    expected = {
        "chain_id": LOCAL,
        "block_number": number,
        "block_hash": anvil.cast("block", number, "--field", "hash"),
        "source": "rpc",
        "endpoint_id": "primary",
    }
    assert result["provenance"].items() >= expected.items()

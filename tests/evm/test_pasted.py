from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.chains import known_chains
from blockcite.evm.pasted import check_prefixes, parse_pasted
from blockcite.local.demo_addresses import ALICE, BOB, SWAP_TX

ETHEREUM = next(chain for chain in known_chains() if chain.id == 1)
FORMS = [
    f"  {ALICE}\u00a0\u200b",
    " ".join(ALICE[i : i + 6] for i in range(0, 42, 6)),
    ALICE.upper(),
    ALICE[2:].lower(),
    f'="{ALICE}"',
    f"{ALICE},",
    f"eth:{ALICE}",
    f"ETH: {ALICE}",
    f"eip155:1:{ALICE}",
    f"eip155:1/erc20:{ALICE}",
    f"{ALICE}@eip155:1#80B12379",
    f"https://etherscan.io/address/{ALICE}#tokentxns",
    f"www.etherscan.io/token/{ALICE}/",
    f"https://app.safe.global/home?safe=eth:{ALICE}",
]


@pytest.mark.parametrize("text", FORMS)
def test_every_form_gives_the_same_address(text):
    assert parse_pasted(text, ETHEREUM) == ("address", ALICE)


def test_transactions_and_names_are_told_apart():
    assert parse_pasted(f"https://etherscan.io/tx/{SWAP_TX}", ETHEREUM) == ("transaction", SWAP_TX)
    assert parse_pasted(" alice.eth@ethereum", ETHEREUM) == ("name", "alice.eth")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"base:{ALICE}", "is on base, not on ethereum"),
        (f"eip155:11155111:{ALICE}", "is on sepolia"),
        (f"https://sepolia.etherscan.io/address/{ALICE}", "is on sepolia"),
        (f"nowhere:{ALICE}", "not known"),
        (f"https://etherscan.io/token/{BOB}?a={ALICE}", "2 addresses"),
        (ALICE[:-1], "39 hex digits"),
        (ALICE.replace("f", "F"), "checksum"),
        ("0x80fA…9004", "shortened"),
        ("7.3634E+47", "spreadsheet"),
        ("USDC", "symbol"),
    ],
)
def test_what_cannot_be_used_says_why(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_pasted(text, ETHEREUM)


def test_a_question_may_not_name_another_chain():
    check_prefixes(f"wallet:{ALICE} or eth:{BOB}?", ETHEREUM)
    with pytest.raises(ValueError, match="is on base"):
        check_prefixes(f"What is base:{ALICE}?", ETHEREUM)


@given(st.lists(st.sampled_from([ALICE, "eth", *":/@[#. "]) | st.text(max_size=3)).map("".join))
def test_no_text_gives_an_address_that_is_not_in_it(text):
    with suppress(ValueError):
        kind, value = parse_pasted(text, ETHEREUM)
        assert kind == "name" or value[2:] in text

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.chains import Chain, known_chains
from blockcite.evm.pasted import check_prefixes, names_in, parse_pasted
from blockcite.local.demo_addresses import ALICE, BOB, SWAP_TX

ETHEREUM = next(chain for chain in known_chains() if chain.id == 1)
BASE = next(chain for chain in known_chains() if chain.id == 8453)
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
    f"https://app.safe.global/home?safe=eth%3A{ALICE}",
    f"https://eth.blockscout.com/address/{ALICE}",
    f"https://debank.com/profile/{ALICE}",
    f"https://blockscan.com/address/{ALICE}",
    f"https://routescan.io/address/{ALICE}?chainid=1",
    f"ethereum:{ALICE}@1?value=1e18",
]


@pytest.mark.parametrize("text", FORMS)
def test_every_form_gives_the_same_address(text):
    assert parse_pasted(text, ETHEREUM) == ("address", ALICE)


@pytest.mark.parametrize(
    "text",
    [
        f"ethereum:{ALICE}@8453",
        f"ethereum:pay-{ALICE}@8453?value=1",
        f"ethereum:{ALICE}@8453/transfer",
        f"{ALICE}@base",
        f"https://app.safe.global/home?safe=base%3A{ALICE}",
        f"https://base.blockscout.com/address/{ALICE}",
        f"https://dexscreener.com/base/{ALICE}",
        f"https://app.uniswap.org/#/tokens/base/{ALICE}",
        f"https://debank.com/profile/{ALICE}?chain=base",
        f"https://example.org/{ALICE}?chainId=0x2105",
    ],
)
def test_a_form_that_names_a_chain_is_read_there_and_refused_elsewhere(text):
    assert parse_pasted(text, BASE) == ("address", ALICE)
    check_prefixes(f"What is {text} holding?", BASE)
    for refuse in (parse_pasted, check_prefixes):
        with pytest.raises(ValueError, match="is on base, not on ethereum"):
            refuse(text, ETHEREUM)


def test_a_chain_of_the_settings_takes_its_own_explorers_links():
    for id_, host in ((56, "bscscan.com"), (999_999, "minescan.io")):
        link = f"https://{host}/address/{ALICE}"
        assert parse_pasted(link, Chain(name="mine", id=id_)) == ("address", ALICE)


def test_transactions_and_names_are_told_apart():
    assert parse_pasted(f"https://etherscan.io/tx/{SWAP_TX}", ETHEREUM) == ("transaction", SWAP_TX)
    assert parse_pasted(" alice.eth@ethereum", ETHEREUM) == ("name", "alice.eth")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"base:{ALICE}", "is on base, not on ethereum"),
        (f"eip155:11155111:{ALICE}", "is on sepolia"),
        (f"https://sepolia.etherscan.io/address/{ALICE}", "is on sepolia"),
        (f"https://polygonscan.com/address/{ALICE}", "is on polygon"),
        (f"https://bscscan.com/address/{ALICE}", "is on bsc"),
        (f"https://newchain.etherscan.io/address/{ALICE}", "not known"),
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


@pytest.mark.parametrize(
    "name", ["alice.art", "pay.example.io", "Nick.App", "a.co.uk", "1inch.dev", "名字.中国", "x.y"]
)
def test_any_dotted_string_may_be_a_name(name):
    for text in (name, f' "{name}", ', f"{name}@ethereum"):
        assert parse_pasted(text, ETHEREUM) == ("name", name)


@pytest.mark.parametrize(
    "text", ["1.5", "8.03E+47", "1.2E47", "wallets.csv", "BTC.b", "0x80fA...9004", "a.eth有多少钱"]
)
def test_a_number_a_file_a_symbol_and_a_question_are_no_names(text):
    with pytest.raises(ValueError):
        parse_pasted(text, ETHEREUM)


def test_the_names_in_a_question():
    question = "Did alice.art (e.g. not J.Smith) pay 1.5 USDC.e to Bob.ETH, or to 1inch.io?"
    assert names_in(question) == ["alice.art", "Bob.ETH", "1inch.io"]
    assert names_in("请问münchen.de和Alice.io的余额") == ["münchen.de", "Alice.io"]

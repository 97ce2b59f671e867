"""The chain table, held to the makers' own packages."""

import hashlib

import pytest

from blockcite.evm import well_known
from blockcite.evm.chains import known_chains
from blockcite.evm.protocols.erc20 import imitates
from blockcite.report.schema import EDITION
from scripts.well_known import address_books, chains_with_a_list, listed_on

PUBLIC = [chain for chain in known_chains() if chain.name not in ("local", "dev")]
VOUCHING = {"aave", "superchain", "uniswap-sdk", "viem"}
"""The others list whatever is traded."""
PRINTED_AS = {"USDT0": "USDT", "USD₮0": "USDT", "USD₮": "USDT"}
PRICED_AS = {"WETH": "ETH", "WBNB": "BNB", "WAVAX": "AVAX", "USDbC": "USDC"}
PRICED_AS |= {"POL": "MATIC", "WPOL": "MATIC", "XDAI": "DAI", "WXDAI": "DAI"}
CONTRACTS = ("uniswap_v2_factory", "uniswap_v3_factory", "uniswap_v4_manager")
CONTRACTS += ("uniswap_v3_positions", "aave_v3_pool")
DIGESTS = {2: "e3a01f8d1f43"}
"""Of the well-known tokens, by the edition that last changed them."""


def each(chains):
    return pytest.mark.parametrize("chain", chains, ids=lambda chain: chain.name)


@each(PUBLIC)
def test_a_source_vouches_for_each_trusted_symbol(chain):
    vouched = {
        (PRINTED_AS.get(entry["symbol"], entry["symbol"]).upper(), entry["address"])
        for entry in listed_on(chain)
        if entry["source"] in VOUCHING
    }
    for symbol, token in chain.tokens.items():
        spellings = {symbol.upper(), symbol.removesuffix(".e").upper()}
        assert vouched & {(spelling, token.lower()) for spelling in spellings}, symbol
    assert len(chain.symbols) == len(chain.tokens)
    assert chain.wrapped in (None, *chain.symbols) and chain.native_alias not in chain.symbols
    assert set(chain.always_read or ()) <= chain.tokens.keys()


@each([chain for chain in PUBLIC if not chain.testnet])
def test_each_feed_is_chainlinks_for_that_token(chain):
    book = {name.upper(): feed for name, feed in address_books()["feeds"][str(chain.id)].items()}
    assert "native" in chain.feeds
    for asset, feed in chain.feeds.items():
        symbol = chain.coin if asset == "native" else chain.symbols[asset].removesuffix(".e")
        assert feed.address == book[f"{PRICED_AS.get(symbol, symbol).upper()}__USD"], symbol
    assert chain.sequencer_feed == book.get("L2_SEQUENCER_UPTIME_STATUS_FEED")


@each(PUBLIC)
def test_the_coin_and_the_factories_are_the_makers(chain):
    book = address_books()["chains"][str(chain.id)]
    assert chain.coin == book["coin"]
    for key in CONTRACTS:
        assert (getattr(chain, key) or "").lower() == book.get(key, "").lower(), key
    assert not chain.ens_resolver or chain.ens_resolver.lower() == book["ens_resolver"].lower()


@each(PUBLIC)
def test_no_token_of_a_public_list_is_taken_for_an_imitation(chain):
    alike = {
        entry["address"]
        for entry in listed_on(chain)
        if imitates(entry["symbol"], chain) or imitates(entry["name"] or "", chain)
    }
    namesakes = alike - {token.lower() for token in chain.symbols}
    assert chain.testnet or namesakes == {token.lower() for token in chain.namesakes}


@each(chains_with_a_list())
def test_the_well_known_tokens_are_those_of_the_lists(chain):
    ours = {token.lower() for token in well_known.tokens_of(chain.id)}
    assert ours >= {entry["address"] for entry in listed_on(chain)}
    assert ours >= {token.lower() for token in chain.symbols}
    assert (chain.native_alias or "").lower() not in ours  # the coin would count twice
    assert len(ours) > (100 if chain.rpc else 50)


def test_other_well_known_tokens_need_another_edition():
    """A verifier with a longer list would find that an honest report leaves a token out."""
    listed = repr([well_known.tokens_of(chain.id) for chain in chains_with_a_list()])
    digest = hashlib.sha256(listed.encode()).hexdigest()[:12]
    assert digest == DIGESTS[max(edition for edition in DIGESTS if edition <= EDITION)]

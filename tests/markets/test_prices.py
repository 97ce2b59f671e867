import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.protocols.chainlink import round_of
from tests.support.anvil import encode
from tests.support.makers.chainlink import Feed


@pytest.fixture
def feed(anvil):
    def feed(answer, age):
        """A feed whose answer is `age` seconds old in the newest block. None: never updated."""
        made = Feed(anvil)
        now = int(anvil.rpc("eth_getBlockByNumber", "latest", False)["timestamp"], 16) + 10
        anvil.rpc("evm_setNextBlockTimestamp", now)
        return made.set(answer, 0 if age is None else now - age)

    return feed


def listing(address, token="native"):
    return {"feeds": {token: {"address": address, "heartbeat": 1000}}}


def test_a_price_comes_with_its_age_at_the_block_read(anvil, market, feed):
    market.chain = listing(feed(2500_12345678, 1100))
    then = anvil.head
    anvil.rpc("evm_increaseTime", 5000)
    anvil.rpc("evm_mine")
    result = market.read("get_price", token="native", block=then)
    assert (result["data"]["usd"], result["data"]["age_seconds"]) == ("2500.12345678", 1100)
    assert result["facts"][0]["claim"] == "Chainlink prices ETH at 2500.12345678 USD / ETH"
    assert market.read("get_price", token="native")["error"]["code"] == "stale_feed"


@pytest.mark.parametrize("listed", [True, False])
def test_a_balance_times_its_price_is_dollars_and_verifies(anvil, market, feed, listed):
    token, holder = anvil.token("Gold", "G", 6), anvil.accounts[1]
    anvil.send(token, "mint(address,uint256)", holder, 2_500_000)
    market.chain = listing(feed(150_000_000, 5), token.lower())
    market.chain["tokens"] = {"GOLD": token} if listed else {}
    balance = ("get_erc20_balance", {"token": token, "holder": holder})
    report = market.report(balance, ("get_price", {"token": token}), calculate="f1 * {price}")
    assert report.evidence[-1].shown == "3.75 USD"
    assert market.verify(report).exit_code == 0


@pytest.mark.parametrize(
    ("answer", "age", "code"),
    [
        (1, 1101, "stale_feed"),
        (0, 5, "bad_feed"),
        (-1, 5, "bad_feed"),
        (1, -5, "bad_feed"),
        (1, None, "bad_feed"),
    ],
)
def test_a_doubtful_answer_is_no_price(market, feed, answer, age, code):
    market.chain = listing(feed(answer, age))
    result = market.read("get_price", token="native")
    assert (result["status"], result["error"]["code"], result["facts"]) == ("not_found", code, [])
    assert result["error"]["message"].startswith("no price: ")


def test_a_missing_feed_is_no_price(anvil, market):
    market.chain = listing(anvil.accounts[1])
    assert market.read("get_price", token="native")["error"]["code"] == "bad_feed"
    assert market.read("get_price", token=anvil.accounts[2])["error"]["code"] == "no_feed"
    assert market.read("get_price", token="ETH")["status"] == "invalid_argument"


@pytest.mark.parametrize(
    ("status", "age", "code"),
    [
        (0, 3601, None),
        (0, 3600, "sequencer_grace"),
        (1, 9000, "sequencer_down"),
        (0, None, "sequencer_unknown"),
    ],
)
def test_an_l2s_sequencer_must_have_been_up_for_a_while(market, feed, status, age, code):
    market.chain = listing(feed(10**8, 5)) | {"sequencer_feed": feed(status, age)}
    error = market.read("get_price", token="native")["error"]
    assert (error and error["code"]) == code


@given(st.integers(-(2**255), 2**255 - 1), st.integers(0, 159))
def test_a_round_keeps_its_sign_and_a_short_reply_is_none(answer, cut):
    reply = encode("(uint80,int256,uint256,uint256,uint80)", 1, answer, 2, 3, 1)
    assert (round_of(reply).answer, round_of(reply).updated_at) == (answer, 3)
    assert round_of(reply[:cut]) is None

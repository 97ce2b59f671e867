import pytest

from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.source import ReadError
from blockcite.local.demo_addresses import ALICE, CHAIN_ID, DEUR, FAKE_DUSD, POOL, UNUSED
from tests.support.anvil import compiled
from tests.support.product import LOCAL, call

TOOL = "get_holdings"
MINT, APPROVE = "mint(address,uint256)", "approve(address,uint256)"


def on_demo(address, from_block):
    arguments = {"chain_id": CHAIN_ID, "address": address, "from_block": from_block}
    return call(TOOL, arguments | {"block": "latest"}, chain="demo")


def held(data):
    return {token["token"]: token["balance"]["amount"] for token in data["tokens"]}


@pytest.fixture(scope="module")
def story(anvil):
    me, spender, revoked, trusting = anvil.accounts[1:5]
    dollar, gold = anvil.token("Dollar", "D", 6), anvil.token("Gold", "G", 18)
    anvil.send(dollar, MINT, me, 9 * 10**6)
    anvil.send(gold, MINT, me, 10**17)
    anvil.send(dollar, APPROVE, spender, 5 * 10**6, sender=me)
    anvil.send(dollar, "transferFrom(address,address,uint256)", me, spender, 10**6, sender=spender)
    anvil.send(dollar, APPROVE, revoked, 7, sender=me)
    anvil.send(dollar, APPROVE, revoked, 0, sender=me)
    anvil.send(gold, APPROVE, trusting, 2**256 - 1, sender=me)
    return me, dollar, gold


def holdings(anvil, address, **settings):
    arguments = {"chain_id": LOCAL, "address": address, "from_block": 0, "block": "latest"}
    return call(TOOL, arguments, rpc=anvil.url, **settings)


def test_tokens_come_from_the_trusted_list_and_from_the_range():
    recent, whole = on_demo(ALICE, 16), on_demo(ALICE, 0)
    assert held(recent.data)[DEUR] == "320"
    assert FAKE_DUSD not in held(recent.data)
    assert any("no log since block 16" in note for note in recent.unknown)
    assert held(whole.data)[FAKE_DUSD] == "5000000"
    assert f"{ALICE} lets {POOL} spend 750 DUSD" in [fact.claim for fact in whole.facts]


def test_holding_nothing_is_empty():
    result = on_demo(UNUSED, 0)
    assert (result.status, set(held(result.data).values())) == ("empty", {"0"})


def test_approvals_are_read_again_and_not_taken_from_their_logs(anvil, story):
    me, dollar, gold = story
    result = holdings(anvil, me)
    assert held(result.data) == {dollar: "8", gold: "0.1"}
    unlimited, spent_in_part = result.data["approvals"]
    assert (unlimited["token"], unlimited["unlimited"]) == (gold, True)
    assert (spent_in_part["spender"], spent_in_part["allowance"]["amount"]) == (
        anvil.accounts[2],
        "4",
    )
    assert any("spend any amount of" in fact.claim for fact in result.facts)


def test_a_failed_read_hides_no_other_token_and_is_no_zero(anvil, story, monkeypatch):
    me, dollar, gold = story
    real = RpcSource.call

    async def call(source, to, data, at):
        if to == gold:
            raise ReadError("busy", "the endpoint is failing", "Retry.")
        return await real(source, to, data, at)

    monkeypatch.setattr(RpcSource, "call", call)
    result = holdings(anvil, me)
    assert (held(result.data), result.data["complete"]) == ({dollar: "8"}, False)
    assert f"{gold} was not read: the endpoint is failing." in result.unknown


def test_without_logs_the_trusted_tokens_are_still_read(anvil, story, monkeypatch):
    me, dollar, _ = story

    def no_logs(*args):
        raise ReadError("method_unsupported", "the endpoint serves no logs", "Use another.")

    monkeypatch.setattr(RpcSource, "scan", no_logs)
    assert holdings(anvil, me).status == "unavailable"
    result = holdings(anvil, me, chains={"local": {"tokens": {"D": dollar}}})
    assert (held(result.data), result.data["complete"]) == ({dollar: "8"}, False)
    assert any(f"Blocks 0 to {anvil.head} were not scanned" in note for note in result.unknown)


@pytest.mark.parametrize("contract", ["Nft", "NftWithDecimals", "DraftNft"])
def test_nfts_are_counted_by_collection(anvil, contract):
    holder, collection = (
        "0x" + contract.encode().hex().ljust(40, "0"),
        anvil.deploy(compiled("odd")[contract]),
    )
    for token_id in (4242, 7):
        anvil.send(collection, MINT, holder, token_id)
    data = holdings(anvil, holder).data
    name = {"untrusted_text": "Pictures", "flags": []}
    assert data["tokens"] == []
    assert data["nfts"] == [{"collection": collection, "count": "2", "name": name}]

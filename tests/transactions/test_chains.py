"""Other chains' rules for the coin and for fees, on receipts that are built here."""

import pytest

from blockcite.evm.abi import topic
from blockcite.evm.values import Address
from blockcite.local.demo_addresses import ALICE, BOB, DUSD, SWAP_TX
from tests.support.recorded import Recording
from tests.transactions.support import ETHER, profiled, told, verdict

IDS = {"ethereum": 1, "op": 10, "polygon": 137, "zksync": 324, "arbitrum": 42161, "celo": 42220}
NOBODY, BOOTLOADER, ZK_COIN, POL, SYSTEM = (
    Address.of(number.to_bytes(20)) for number in (0, 0x8001, 0x800A, 0x1010, 2**160 - 2)
)
CELO = Address.parse("0x471EcE3750Da237f93B8E339c536989b8978a438")
CAROL = Address.of(b"\xca" * 20)
RECEIPT = {"transactionHash": SWAP_TX}


def log(emitter, event, *indexed, data=()):
    topics = ["0x" + word.hex() for word in (topic(event), *(each.word for each in indexed))]
    return {"address": emitter, "topics": topics, "data": "0x" + "".join(f"{n:064x}" for n in data)}


def transfer(token, sender, recipient, amount):
    return log(token, "Transfer(address,address,uint256)", sender, recipient, data=[amount])


def chain_with(chain, logs=(), sent=None, **receipt):
    """Alice sends Bob one coin, with more gas than that takes, unless the fields say otherwise."""
    place = RECEIPT | {"blockNumber": "0x5", "blockHash": "0x" + "b1" * 32}
    tx = {"hash": SWAP_TX, "type": "0x2", "from": ALICE, "to": BOB, "value": hex(ETHER)}
    mined = {"status": "0x1", "gasUsed": hex(100_000), "effectiveGasPrice": hex(10**9)}
    mined["logs"] = [place | each | {"logIndex": hex(at)} for at, each in enumerate(logs)]
    fields = {
        "chain_id": IDS[chain],
        "txs": [tx | {"input": "0x"} | (sent or {})],
        "receipts": [place | mined | receipt],
        "blocks": [{"number": "0x5", "hash": place["blockHash"], "timestamp": "0x6a000000"}],
    }
    return Recording(fields).node()


def tell(chain, *arguments, **receipt):
    with chain_with(chain, *arguments, **receipt) as node:
        return told(node.url, RECEIPT, chain=chain)


def test_zksync_logs_the_value_and_the_fee_and_neither_counts_twice():
    fee = [transfer(ZK_COIN, ALICE, BOOTLOADER, 900), transfer(ZK_COIN, BOOTLOADER, ALICE, 300)]
    found = tell("zksync", [fee[0], transfer(ZK_COIN, ALICE, BOB, ETHER), fee[1]])
    assert found.net() == {ALICE: -ETHER, BOB: ETHER}
    assert f"{ALICE} sent 1 ETH to {BOB}." in found.conclusion


def test_a_zksync_deposit_is_no_loss():
    mint = log(ZK_COIN, "Mint(address,uint256)", ALICE, data=[ETHER])
    found = tell("zksync", [mint, transfer(ZK_COIN, ALICE, BOB, ETHER)], {"type": "0xff"})
    assert found.net() == {BOB: ETHER}


def test_the_protocols_own_logs_are_whole():
    passed_on = [transfer(SYSTEM, ALICE, BOB, ETHER), transfer(SYSTEM, BOB, CAROL, ETHER)]
    assert tell("ethereum", passed_on).net() == {ALICE: -ETHER, CAROL: ETHER}


def test_polygons_token_logs_again_what_its_node_has_logged():
    def moved(token, sender, recipient):
        event = f"LogTransfer(address,address,address{',uint256' * 5})"
        return log(POL, event, token, sender, recipient, data=[ETHER, 0, 0, 0, 0])

    logs = [moved(POL, ALICE, POL), moved(POL, POL, BOB), transfer(POL, ALICE, BOB, ETHER)]
    found = tell("polygon", [*logs, moved(DUSD, ALICE, BOB)], {"to": POL})
    assert found.net() == {ALICE: -ETHER, BOB: ETHER}


def test_celos_token_is_its_coin():
    found = tell("celo", [transfer(CELO, ALICE, BOB, 5)], {"to": CELO, "value": "0x0"})
    assert found.net() == {ALICE: -5, BOB: 5}


def test_a_celo_fee_in_a_token_is_in_that_token_and_is_no_part_of_the_net():
    logs = [
        transfer(DUSD, ALICE, BOB, 7),
        *(transfer(DUSD, ALICE, CAROL, n * 10**13) for n in (9, 1)),
    ]
    found = tell("celo", logs, {"type": "0x7b", "feeCurrency": DUSD, "to": DUSD, "value": "0x0"})
    assert (found.data["fee_token"], found.net(DUSD)) == (DUSD, {ALICE: -7, BOB: 7})
    assert f"for a fee of 0.0001 units of token {DUSD}" in found.conclusion
    assert "CELO" not in found.conclusion


@pytest.mark.parametrize("recipient", [BOB, ALICE])
def test_an_arbitrum_deposit_is_a_gain(recipient):
    found = tell("arbitrum", [], {"type": "0x64", "to": recipient}, gasUsed="0x0")
    assert found.net() == {recipient: ETHER}
    assert f"1 ETH was bridged in for {recipient}." in found.conclusion


def test_an_arbitrum_retry_and_ticket_show_no_loss():
    assert tell("arbitrum", [], {"type": "0x68"}, gasUsed=hex(21_000)).net() == {BOB: ETHER}
    ticket = tell("arbitrum", [], {"type": "0x69", "value": "0x0", "depositValue": hex(ETHER)})
    assert (ticket.net(), ticket.data["minted"]["amount"]) == ({}, "1")


def test_a_plain_payment_on_arbitrum_is_known_by_its_gas():
    assert tell("arbitrum", gasUsedForL1=hex(79_000)).net() == {ALICE: -ETHER, BOB: ETHER}


def test_a_deposit_with_no_mint_credits_an_unknown_amount():
    found = tell("op", [], {"type": "0x7e"}, gasUsed=hex(21_000))
    assert (found.data["minted"], found.net(), found.report.complete) == (None, {BOB: ETHER}, False)


@pytest.mark.parametrize(
    ("chain", "sent", "receipt"),
    [
        ("op", {}, {}),
        ("op", {}, {"l1Fee": None}),
        ("op", {}, {"l1Fee": "0x5", "operatorFeeConstant": "0x1"}),
        ("ethereum", {"type": "0x3"}, {"blobGasUsed": "0x20000"}),
        ("celo", {"type": "0x7b"}, {}),
        ("ethereum", {}, {"effectiveGasPrice": None}),
    ],
)
def test_a_fee_with_a_part_missing_is_unknown(chain, sent, receipt):
    found = tell(chain, [], sent, **receipt)
    assert (found.data["fee"], found.report.complete) == (None, False)
    assert "fee is not known" in found.conclusion


def test_a_receipt_with_fewer_fields_contradicts_no_report_from_one_with_more():
    with chain_with("op") as poor, chain_with("op", l1Fee="0x9") as rich:
        reports = [profiled(node.url, RECEIPT, chain="op").report for node in (poor, rich)]
        assert verdict(rich.url, reports[0], chain="op").exit_code == 0
        assert verdict(poor.url, reports[1], chain="op").exit_code == 3


def test_of_thousands_of_logs_the_one_that_carries_the_value_is_shown():
    dust = [
        transfer(DUSD, ALICE, Address.of((99 + n).to_bytes(20)), 1 + n % 7) for n in range(5000)
    ]
    dust.insert(4321, transfer(DUSD, ALICE, CAROL, 4_000_000))
    found = tell("ethereum", dust, {"value": "0x0"})
    assert [row["address"] for row in found.data["net"][:2]] == [ALICE, CAROL]
    assert CAROL in {event["recipient"] for event in found.data["events"]}
    assert f"give {CAROL} a net change" in found.conclusion
    assert "cut for length" in found.conclusion

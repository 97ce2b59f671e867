"""Transaction types that Ethereum does not have."""

import json

import pytest
import rlp
from eth_account import Account
from eth_utils import keccak

from blockcite.evm.encoding import encode_receipt, encode_transaction, named_fields, untyped
from blockcite.evm.source import Unprovable
from blockcite.evm.values import Block
from blockcite.local.inclusion import add_body, included
from tests.proofs.helpers import assert_agree, explain, gaps, offline, proven, transfers
from tests.support.anvil import calldata
from tests.support.arbitrum import ALIAS, PAYEE, TYPES, ArbitrumBlock, as_json, root, transaction
from tests.support.proxy import proxy

RECEIPT = {"status": "0x1", "cumulativeGasUsed": "0x9", "logsBloom": "0x" + "00" * 256, "logs": []}
RECEIPT_FIELDS = [1, 9, bytes(256), []]
OP_DEPOSIT = {"sourceHash": b"\x05" * 32, "from": ALIAS, "to": PAYEE, "value": 7, "gas": 9}


def alone_in_a_block(tx, **receipt):
    """What the tries say of it."""
    sent = [encode_transaction(tx)]
    receipts = [encode_receipt(RECEIPT | {"type": tx["type"]} | receipt)]
    roots = {"transactionsRoot": root(sent), "receiptsRoot": root(receipts)}
    nodes, at = {}, Block(1, "0x" + "00" * 32, 0, roots | {"baseFeePerGas": "0x1"})
    add_body(nodes, at, sent, receipts)
    return included(nodes, at, 0, 0)


@pytest.fixture(scope="module")
def arbitrum(anvil, world):
    anvil.send(world.token, "transfer(address,uint256)", world.bob, 5, sender=world.alice)
    block = ArbitrumBlock(anvil)
    with proxy(anvil.url, block.fault) as front:
        yield block, front.url


def explained(arbitrum, name):
    block, url = arbitrum
    return proven(url, explain({"transactionHash": block.sent[name]["hash"]}), evm="arbitrum")


@pytest.mark.parametrize("name", TYPES)
def test_the_tries_give_what_an_arbitrum_node_shows(name):
    raw, tx = transaction(name)
    assert encode_transaction(tx) == raw
    found, fields = alone_in_a_block(tx), named_fields(*untyped(raw))
    assert (found.sender.lower(), found.to.lower()) == (tx["from"], tx["to"])
    assert (found.hash, hex(found.value)) == (tx["hash"], tx["value"])
    assert "0x" + fields["input"].hex() == tx["input"]
    assert hex(int.from_bytes(fields["gas"])) == tx["gas"]


@pytest.mark.parametrize("name", [*TYPES, "signed"])
def test_all_but_the_fee_is_proven_in_an_arbitrum_block(arbitrum, name):
    report = explained(arbitrum, name)
    assert [fact for fact in gaps(report) if not fact.startswith("fee")] == []
    assert "status" in [line["name"] for line in report["evidence"]]
    assert_agree(report, 0, evm="arbitrum")
    assert offline(report, [arbitrum[0].hash], evm="arbitrum").exit_code == 0


def test_a_transfer_is_proven_in_an_arbitrum_block(arbitrum, world):
    report = proven(arbitrum[1], transfers(world.bob), evm="arbitrum")
    tx_hash = arbitrum[0].sent["signed"]["hash"]
    assert report["proofs"]["chains"][0]["places"][tx_hash]["index"] == len(TYPES)
    assert not [why for why in gaps(report).values() if "in its block" in why]
    assert_agree(report, 0, evm="arbitrum")


def test_another_sender_for_an_arbitrum_deposit_is_a_forgery(arbitrum):
    report = explained(arbitrum, "deposit")
    sender = alone_in_a_block(arbitrum[0].sent["deposit"]).sender
    forged = json.dumps(report).replace(sender, "0x" + "11" * 20)
    verdict = offline(json.loads(forged), evm="arbitrum")
    assert verdict.exit_code == 1
    assert "gives another sender" in str(verdict.findings)


def test_an_unsigned_creation_has_the_address_of_its_nonce():
    created = alone_in_a_block(transaction("unsigned", to=b"")[1]).created
    assert created.raw == keccak(rlp.encode([ALIAS, 3]))[12:]


@pytest.mark.parametrize("name", ["contract", "retry"])
def test_a_creation_that_holds_no_nonce_of_its_sender_is_unproven(name):
    with pytest.raises(Unprovable):
        alone_in_a_block(transaction(name, to=b"")[1])


def test_a_real_arbitrum_ticket():
    connector = bytes.fromhex("fd81392229b6252cf761459d370c239be3afc54f")
    message = bytes.fromhex("54655cabed180b3705ececcde806c0879b5b60ebb4705b013cb80bf3d3960736")
    tx = dict.fromkeys(("retryTo", "beneficiary", "refundTo"), connector) | {
        "type": 0x69,
        "chainId": 42161,
        "requestId": (0x7813B).to_bytes(32),
        "from": bytes.fromhex("e262c9ef49ce2d30b829a98a07767e3280f71a72"),
        "l1BaseFee": 42_296_345_321,
        "depositValue": 1_800_859_226_480_000,
        "maxFeePerGas": 130_000_000,
        "gas": 284_615,
        "retryValue": 0,
        "maxSubmissionFee": 10**14,
        "retryData": calldata("processMessage(bytes)", message),
    }
    found = alone_in_a_block(as_json(tx))
    assert found.hash == "0xdef8e761a76ee0c466536c5fa7c4d3a13df912cbacb879cfe2d6d9e17a4a8884"


def test_a_real_celo_transaction_with_a_fee_currency():
    tx = {
        "type": "0x7b",
        "chainId": "0xa4ec",
        "nonce": "0x705",
        "maxPriorityFeePerGas": "0x4d7ee",
        "maxFeePerGas": "0x26442dbed",
        "gas": "0x3644c",
        "to": "0x7a1e295c4babdf229776680c93ed0f73d069abc0",
        "value": "0x0",
        "input": "0xcac35c7a290decd9548b62a8d60345a988386fc84ba6bc95484008f6362f93160ef3e563",
        "accessList": [],
        "feeCurrency": "0x2f25deb3848c207fc8e0c34035b3ba7fc157602b",
        "yParity": "0x0",
        "r": "0xaa0cfaa3df893578b3504062b862428f0e4a94046370cf2a4fd6c392c0760dd8",
        "s": "0x1337d022bbb8faed78a9707e6c38d51f575816e7f85aa540f3d37a9081c58a71",
    }
    found = alone_in_a_block(tx, baseFee="0x1adff4f03")
    assert found.hash == "0x2499b178a0e54fb856354bb53c9cb0fe2d1f70b2e6c876f6470e7a6e5090f3ac"
    assert found.sender.lower() == "0xefe945ee33ce4ab037ff4d1e1384d0efcd95f37b"


def test_a_celo_transaction_may_name_no_fee_currency():
    signer = Account.from_key(b"\x01" * 32)
    fields = {"chainId": 42220, "nonce": 1, "maxPriorityFeePerGas": 2, "maxFeePerGas": 3}
    fields |= {"gas": 4, "to": PAYEE, "value": 5, "input": b""}
    signed = signer.unsafe_sign_hash(keccak(b"\x7b" + rlp.encode([*fields.values(), [], b""])))
    tx = as_json(fields | {"type": 0x7B, "v": signed.v - 27, "r": signed.r, "s": signed.s})
    assert alone_in_a_block(tx | {"accessList": [], "feeCurrency": None}).sender == signer.address


@pytest.mark.parametrize(
    ("kind", "stated", "hashed"),
    [
        (0x7B, {"baseFee": 6}, [6]),
        (0x7B, {}, []),
        (0x02, {"baseFee": 6}, []),
        (0x7E, {"depositNonce": 6, "depositReceiptVersion": 1}, [6, 1]),
        (0x7E, {"depositNonce": 6}, []),
        (0x68, {"gasUsedForL1": 6, "l1BlockNumber": 7}, []),
    ],
    ids=["Celo", "Celo as an L1", "Celo's type 2", "OP", "OP before Canyon", "Arbitrum"],
)
def test_what_a_receipt_adds_to_the_usual_fields(kind, stated, hashed):
    raw = encode_receipt(RECEIPT | as_json(stated | {"type": kind}))
    assert raw == bytes([kind]) + rlp.encode(RECEIPT_FIELDS + hashed)


def test_an_op_deposit_before_canyon_with_no_mint():
    found = alone_in_a_block(as_json(OP_DEPOSIT | {"type": 0x7E}), depositNonce="0x6")
    raw = b"\x7e" + rlp.encode([b"\x05" * 32, ALIAS, PAYEE, 0, 7, 9, 0, b""])
    assert found.hash == "0x" + keccak(raw).hex()
    assert (found.sender.raw, found.value, found.minted) == (ALIAS, 7, 0)


@pytest.mark.parametrize("kind", ["0x78", "0x7f"])
def test_types_whose_json_cannot_be_proven_have_no_layout(kind):
    with pytest.raises(LookupError):
        encode_transaction({"type": kind})

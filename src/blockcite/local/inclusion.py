"""A transaction and its receipt, read out of a block's two tries and nothing else."""

from collections.abc import MutableMapping, Sequence
from itertools import count, takewhile
from typing import Any

import rlp
from trie.hexary import HexaryTrie

from blockcite.evm.contents import GWEI
from blockcite.evm.encoding import named_fields, untyped
from blockcite.evm.signers import signer_of
from blockcite.evm.source import Unprovable
from blockcite.evm.transactions import (
    OP_DEPOSIT,
    Authorization,
    Transaction,
    access_gas_of,
    minted_by,
)
from blockcite.evm.values import Address, Block, Log, keccak
from blockcite.language import Phrase

Nodes = MutableMapping[bytes, bytes]


def add_body(nodes: Nodes, at: Block, sent: Sequence[bytes], receipts: Sequence[bytes]) -> None:
    for items, root in ((sent, "transactionsRoot"), (receipts, "receiptsRoot")):
        trie = HexaryTrie(nodes)
        with trie.squash_changes() as batch:
            for index, item in enumerate(items):
                batch[rlp.encode(index)] = item
        if "0x" + trie.root_hash.hex() != at.header.get(root):
            message = Phrase(
                "what the endpoint gave of block {block} does not make its {root}",
                block=at.number,
                root=root,
            )
            raise Unprovable(message)


def add_withdrawals(nodes: Nodes, withdrawals: Sequence[bytes]) -> None:
    """Unchecked, as some rollups keep another root in that field. Only the right nodes are read."""
    with HexaryTrie(nodes).squash_changes() as batch:
        for index, item in enumerate(withdrawals):
            batch[rlp.encode(index)] = item


def withdrawals_in(nodes: Nodes, at: Block) -> list[tuple[Address, int]]:
    """Each recipient, with its wei."""
    try:
        items = takewhile(bool, (_item(nodes, at, "withdrawalsRoot", n) for n in count()))
        return [(Address.of(w[2]), int.from_bytes(w[3]) * GWEI) for w in map(rlp.decode, items)]
    except Exception:  # a stranger chose these bytes
        message = Phrase("there is no valid proof of block {block}'s withdrawals", block=at.number)
        raise Unprovable(message) from None


def places_in(nodes: Nodes, at: Block) -> dict[str, tuple[int, int]]:
    """By hash, each transaction's index and the position of its first log."""
    places: dict[str, tuple[int, int]] = {}
    index = logs = 0
    while raw := _item(nodes, at, "transactionsRoot", index):
        places["0x" + keccak(raw).hex()] = index, logs
        logs += len(untyped(_item(nodes, at, "receiptsRoot", index))[1][3])
        index += 1
    return places


def read_leaves(nodes: Nodes, at: Block, index: int) -> None:
    """Touch every node that `included` will need."""
    _item(nodes, at, "transactionsRoot", index)
    for each in range(max(index - 1, 0), index + 1):
        _item(nodes, at, "receiptsRoot", each)


def included(nodes: Nodes, at: Block, index: int, first_log: int) -> Transaction:
    """Its `fees` hold only `execution`: the tries say nothing of blobs' or L1's prices."""
    try:
        return _included(nodes, at, index, first_log)
    except Exception:  # a stranger chose these bytes, and three libraries parse them
        message = Phrase("there is no valid proof that it is in block {block}", block=at.number)
        raise Unprovable(message) from None


def _included(nodes: Nodes, at: Block, index: int, first_log: int) -> Transaction:
    raw = _item(nodes, at, "transactionsRoot", index)
    kind, values = untyped(raw)
    tx, tx_hash = named_fields(kind, values), "0x" + keccak(raw).hex()
    status, gas, _, logs, *deposit = untyped(_item(nodes, at, "receiptsRoot", index))[1]
    gas_before = untyped(_item(nodes, at, "receiptsRoot", index - 1))[1][1] if index else b""
    gas_used = int.from_bytes(gas) - int.from_bytes(gas_before)
    sender = Address.of(tx["from"] if "from" in tx else _signer(kind, values))
    succeeded = {b"": False, b"\x01": True}.get(status)
    created = None
    if not tx["to"] and succeeded is not False:
        nonce = deposit[0] if kind == OP_DEPOSIT else tx["nonce"]
        created = Address.of(keccak(rlp.encode([sender.raw, nonce]))[12:])
    deposited = tx.get("mint") or tx.get("depositValue") or b""
    return Transaction(
        hash=tx_hash,
        block=at.number,
        block_hash=at.hash,
        type=kind,
        sender=sender,
        to=Address.of(tx["to"]) if tx["to"] else None,
        created=created,
        value=int.from_bytes(tx["value"]),
        minted=minted_by(kind, int.from_bytes(tx["value"]), int.from_bytes(deposited), succeeded),
        selector=tx["input"][:4] if tx["to"] and len(tx["input"]) >= 4 else None,
        succeeded=succeeded,
        gas_used=gas_used,
        fees={"execution": gas_used * _gas_price(tx, at)},
        has_operator_fee=False,
        logs=tuple(
            Log(at.number, position, tx_hash, Address.of(emitter), tuple(topics), data)
            for position, (emitter, topics, data) in enumerate(logs, first_log)
        ),
        input=tx["input"],
        gas_limit=int.from_bytes(tx.get("gas", b"")),
        authorizations=tuple(
            Authorization(int.from_bytes(chain), Address.of(to), *map(int.from_bytes, numbers))
            for chain, to, *numbers in tx.get("authorizationList", ())
        ),
        fee_token=Address.of(tx["feeCurrency"]) if tx.get("feeCurrency") else None,
        access_gas=access_gas_of(keys for _, keys in tx.get("accessList", ())),
    )


def _item(nodes: Nodes, at: Block, root: str, index: int) -> bytes:
    item: bytes = HexaryTrie(nodes, bytes.fromhex(at.header[root][2:])).get(rlp.encode(index))
    return item


def _gas_price(tx: dict[str, bytes], at: Block) -> int:
    if "maxFeePerGas" not in tx:
        return int.from_bytes(tx.get("gasPrice", b""))
    tip = int.from_bytes(tx.get("maxPriorityFeePerGas", b""))
    return min(int(at.header["baseFeePerGas"], 16) + tip, int.from_bytes(tx["maxFeePerGas"]))


def _signer(kind: int, values: list[Any]) -> bytes:
    signed, (v, r, s) = values[:-3], map(int.from_bytes, values[-3:])
    if kind:
        message = bytes([kind]) + rlp.encode(signed)
    elif v >= 35:  # EIP-155
        message, v = rlp.encode([*signed, (v - 35) // 2, 0, 0]), (v - 35) % 2
    else:
        message, v = rlp.encode(signed), v - 27
    if (signer := signer_of(message, v, r, s)) is None:
        raise ValueError("the signature is invalid")
    return signer.raw

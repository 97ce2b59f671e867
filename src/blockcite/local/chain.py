"""A whole chain in a py-evm database, as a source."""

from collections.abc import AsyncIterator, Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import rlp
from eth.abc import BlockHeaderAPI
from eth.db.atomic import AtomicDB
from eth.db.backends.memory import MemoryDB
from eth.db.chain import ChainDB
from eth.exceptions import TransactionNotFound
from eth.vm.forks.prague import PragueVM
from eth_typing import BlockNumber, Hash32

from blockcite.evm.contents import GWEI, Choice, Contents, Entry, Lead
from blockcite.evm.inside import Frame
from blockcite.evm.rpc import wire
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.transactions import Transaction
from blockcite.evm.trials import Trial
from blockcite.evm.values import Address, Block, Chunk, Log, LogFilter, Reverted, keccak
from blockcite.language import Phrase
from blockcite.local.state import StateSource
from blockcite.local.tracing import frames_of
from blockcite.runtime import Status, ToolError

T = TypeVar("T")
Answers = dict[Hashable, object]

_ANSWERS_KEPT = 10_000
# py-evm's name for each header field, and JSON-RPC's. Older forks lack the last ones.
_HEADER_FIELDS = {
    "parent_hash": "parentHash",
    "uncles_hash": "sha3Uncles",
    "coinbase": "miner",
    "state_root": "stateRoot",
    "transaction_root": "transactionsRoot",
    "receipt_root": "receiptsRoot",
    "bloom": "logsBloom",
    "difficulty": "difficulty",
    "block_number": "number",
    "gas_limit": "gasLimit",
    "gas_used": "gasUsed",
    "timestamp": "timestamp",
    "extra_data": "extraData",
    "mix_hash": "mixHash",
    "nonce": "nonce",
    "base_fee_per_gas": "baseFeePerGas",
    "withdrawals_root": "withdrawalsRoot",
    "blob_gas_used": "blobGasUsed",
    "excess_blob_gas": "excessBlobGas",
    "parent_beacon_block_root": "parentBeaconBlockRoot",
    "requests_hash": "requestsHash",
}


class LocalChain(StateSource):
    kind = "demo"

    def __init__(
        self, records: dict[bytes, bytes], chain_id: int, answers: Answers | None = None
    ) -> None:
        """`answers` may be shared with other sources that hold the whole of the same chain."""
        super().__init__(AtomicDB(MemoryDB(records)), chain_id)
        self.records, self._chain = records, ChainDB(self.db)
        self.newest: int | None = None
        """The block that is given as the newest, if not the last. Later ones go by number."""
        self._answers = {} if answers is None else answers

    def _once(self, key: Hashable, read: Callable[[], T]) -> T:
        """What a block holds never changes, and py-evm is slow. `key` names the block's hash."""
        if (answer := self._answers.get(key)) is None:
            if len(self._answers) >= _ANSWERS_KEPT:
                self._answers.clear()
            answer = self._answers[key] = read()
        return cast(T, answer)

    def called(self, to: Address, data: bytes, at: Block) -> bytes | Reverted:
        return self._once(("call", at, to, data), partial(super().called, to, data, at))

    def simulated(self, trial: Trial, at: Block) -> bytes | Reverted:
        return self._once(("trial", at, trial), partial(super().simulated, trial, at))

    async def block(self, number: int | None) -> Block:
        header = self._header(self.newest if number is None else number)
        return Block(header.block_number, _hex(header.hash), header.timestamp, _fields(header))

    async def scan(
        self, filters: Sequence[LogFilter], first: int, last: int, at: Block
    ) -> AsyncIterator[Chunk]:
        if first > last:
            return
        logs = [
            log
            for number in range(last, first - 1, -1)
            for log in reversed(self._logs(self._header(number)))
            if any(wanted.matches(log) for wanted in filters)
        ]
        yield Chunk(first, last, logs)

    async def transaction(self, tx_hash: str) -> Transaction:
        try:
            number, index = self._chain.get_transaction_index(Hash32(bytes.fromhex(tx_hash[2:])))
        except TransactionNotFound:  # unlike a node, this holds the whole chain
            message = "this chain has no such transaction"
            raise ToolError(Status.NOT_FOUND, "not_found", message, "Check the hash.") from None
        return self._transaction(self._header(number), index)

    async def contents(self, number: int, is_chosen: Choice) -> Contents:
        header = self._header(number)
        count = len(self._chain.get_block_transaction_hashes(header))
        every = [self._transaction(header, index) for index in range(count)]
        chosen = [tx for tx in every if is_chosen(Entry(tx.hash, tx.sender, tx.to))]
        paid = self._chain.get_block_withdrawals(header)
        withdrawals = [(Address.of(each.address), each.amount * GWEI) for each in paid]
        return Contents(await self.block(number), chosen, withdrawals, is_empty=not every)

    async def traced_leads(self, address: Address, first: int, last: int) -> list[Lead] | None:
        """It has no index, so for one block it names every transaction."""
        hashes = self._chain.get_block_transaction_hashes(self._header(first))
        return [Lead(first, _hex(each)) for each in hashes] if first == last else None

    async def trace(self, tx: Transaction) -> list[Frame]:
        read = partial(frames_of, self._chain, self.chain_id, tx)
        return list(self._once(("trace", tx.block_hash, tx.hash), read))

    def _transaction(self, header: BlockHeaderAPI, index: int) -> Transaction:
        key = ("transaction", header.hash, index)
        return self._once(key, lambda: wire.transaction(*self._as_json_rpc(header, index)))

    def _as_json_rpc(
        self, header: BlockHeaderAPI, index: int
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """A transaction and its receipt. There are no blob fields, as the demo has no blobs."""
        tx = self._chain.get_block_transactions(header, PragueVM.get_transaction_builder())[index]
        receipts = self._chain.get_receipts(header, PragueVM.get_receipt_builder())
        outcome, gas_before = receipts[index], receipts[index - 1].gas_used if index else 0
        base_fee = getattr(header, "base_fee_per_gas", None) or 0
        price = min(tx.max_fee_per_gas, base_fee + tx.max_priority_fee_per_gas)
        place = {
            "transactionHash": _hex(tx.hash),
            "blockNumber": hex(header.block_number),
            "blockHash": _hex(header.hash),
        }
        sent = {
            "hash": _hex(tx.hash),
            "type": hex(tx.type_id or 0),
            "from": _hex(tx.sender),
            "to": _hex(tx.to) if tx.to else None,
            "value": hex(tx.value),
            "input": _hex(tx.data),
            "gas": hex(tx.gas),
        }
        created = None if tx.to else _hex(keccak(rlp.encode([tx.sender, tx.nonce]))[12:])
        receipt = place | {
            "status": {b"": "0x0", b"\x01": "0x1"}.get(outcome.state_root),
            "gasUsed": hex(outcome.gas_used - gas_before),
            "effectiveGasPrice": hex(price),
            "contractAddress": created,
            "logs": [
                place | _log_fields(log)
                for log in self._logs(header)
                if log.tx_hash == sent["hash"]
            ],
        }
        return sent, receipt

    def ancestor_hashes(self, at: Block) -> Iterator[Hash32]:
        for number in reversed(range(at.number)):
            yield self._chain.get_canonical_block_hash(BlockNumber(number))

    def _header(self, number: int | None) -> BlockHeaderAPI:
        head = self._chain.get_canonical_head()
        if number is None:
            return head
        if not 0 <= number <= head.block_number:
            message = Phrase(
                "there is no block {number}; this chain ends at block {last}",
                number=number,
                last=head.block_number,
            )
            raise ReadError(ChainCode.BLOCK_UNKNOWN, message, "Ask for a block that the chain has.")
        return self._chain.get_canonical_block_header_by_number(BlockNumber(number))

    def _logs(self, header: BlockHeaderAPI) -> Sequence[Log]:
        return self._once(("logs", header.hash), partial(self._decoded_logs, header))

    def _decoded_logs(self, header: BlockHeaderAPI) -> list[Log]:
        logs: list[Log] = []
        tx_hashes = self._chain.get_block_transaction_hashes(header)
        receipts = self._chain.get_receipts(header, PragueVM.get_receipt_builder())
        for tx_hash, receipt in zip(tx_hashes, receipts, strict=True):
            for log in receipt.logs:
                address = Address.of(log.address)
                topics = tuple(topic.to_bytes(32) for topic in log.topics)
                logs.append(
                    Log(header.block_number, len(logs), _hex(tx_hash), address, topics, log.data)
                )
        return logs


def _fields(header: BlockHeaderAPI) -> dict[str, str]:
    fields = {}
    for attribute, name in _HEADER_FIELDS.items():
        value = (
            header.bloom.to_bytes(256) if attribute == "bloom" else getattr(header, attribute, None)
        )
        if value is not None:
            fields[name] = hex(value) if isinstance(value, int) else _hex(value)
    return fields


def _log_fields(log: Log) -> dict[str, Any]:
    return {
        "logIndex": hex(log.position),
        "address": log.address,
        "topics": list(map(_hex, log.topics)),
        "data": _hex(log.data),
    }


def _hex(raw: bytes) -> str:
    return "0x" + raw.hex()

"""A whole chain in a py-evm database, as a source."""

from collections.abc import AsyncIterator, Iterator, Sequence

from eth.abc import AtomicDatabaseAPI, BlockHeaderAPI
from eth.db.chain import ChainDB
from eth.vm.forks.prague import PragueVM
from eth_typing import BlockNumber, Hash32

from blockcite.evm.source import ReadError
from blockcite.evm.values import Address, Block, Chunk, Log, LogFilter
from blockcite.local.state import StateSource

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

    def __init__(self, db: AtomicDatabaseAPI, chain_id: int) -> None:
        super().__init__(db, chain_id)
        self._chain = ChainDB(db)

    async def block(self, number: int | None) -> Block:
        header = self._header(number)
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

    def ancestor_hashes(self, at: Block) -> Iterator[Hash32]:
        for number in reversed(range(at.number)):
            yield self._chain.get_canonical_block_hash(BlockNumber(number))

    def _header(self, number: int | None) -> BlockHeaderAPI:
        head = self._chain.get_canonical_head()
        if number is None:
            return head
        if not 0 <= number <= head.block_number:
            raise ReadError(
                "block_unknown",
                f"there is no block {number}; this chain ends at block {head.block_number}",
                "Ask for a block that the chain has.",
            )
        return self._chain.get_canonical_block_header_by_number(BlockNumber(number))

    def _logs(self, header: BlockHeaderAPI) -> list[Log]:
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


def _hex(raw: bytes) -> str:
    return "0x" + raw.hex()

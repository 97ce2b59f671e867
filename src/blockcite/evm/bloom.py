"""A header's bloom filter: it can show that a block has no such log, never that it has one."""

from blockcite.evm.values import Block, LogFilter, keccak


def may_hold(block: Block, wanted: LogFilter) -> bool:
    bloom = int(block.header.get("logsBloom", "0x")[2:] or "0", 16)

    def holds(item: bytes) -> bool:
        digest = keccak(item)
        return all(bloom >> (int.from_bytes(digest[i : i + 2]) % 2048) & 1 for i in (0, 2, 4))

    positions = [tuple(address.raw for address in wanted.addresses), *wanted.topics]
    return all(any(map(holds, choices)) for choices in positions if choices)

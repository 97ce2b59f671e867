"""What one transaction did."""

from blockcite.runtime.toolset import Toolset

TRANSACTIONS = Toolset("transactions", r"0x[0-9a-f]{64}|transaction|\btx\b|这笔|交易哈希", rank=1)

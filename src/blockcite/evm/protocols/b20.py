"""Base's B20 tokens. The chain itself runs them, and each has the same functions."""

CODE = b"\xef"
"""All the code that one has. No transaction can deploy it (EIP-3541), so it cannot be imitated."""

POWERS = {
    "mint": ["mint(address,uint256)"],
    "pause": ["pause(uint8[])"],
    "block_list": ["updatePolicy(bytes32,uint64)", "burnBlocked(address,uint256)"],
}

"""Many addresses, and many tokens for them to hold."""

from eth_utils import keccak, to_checksum_address

from tests.support.anvil import calldata


def addresses(count):
    return [to_checksum_address(keccak(text=f"holder {n}")[:20]) for n in range(count)]


def give_tokens(node, holders, count, decimals=0):
    """Each holder gets `count` new tokens, in a few blocks. Holder n gets n + 1 of each."""
    tokens = [node.token(f"Token {n}", f"T{n}", decimals) for n in range(count)]
    mints = [
        {"from": node.accounts[0], "to": token, "gas": hex(100_000), "data": f"0x{data.hex()}"}
        for n, holder in enumerate(holders)
        for data in [calldata("mint(address,uint256)", holder, (n + 1) * 10**decimals)]
        for token in tokens
    ]
    first = int(node.rpc("eth_getTransactionCount", node.accounts[0], "latest"), 16)
    numbered = [[mint | {"nonce": hex(nonce)}] for nonce, mint in enumerate(mints, first)]
    node.rpc("evm_setAutomine", False)
    for start in range(0, len(mints), 250):
        node.rpc_all("eth_sendTransaction", numbered[start : start + 250])
        node.rpc("evm_mine")
    node.rpc("evm_setAutomine", True)
    return tokens

"""web3.py, set up to be as fast as it can be."""

from web3 import Web3

TRANSFER = Web3.keccak(text="Transfer(address,address,uint256)").to_0x_hex()


def _getter(name, returns, *takes):
    inputs, outputs = ([{"name": "", "type": t} for t in types] for types in (takes, [returns]))
    return {"type": "function", "name": name, "inputs": inputs, "outputs": outputs}


ERC20 = [
    _getter("balanceOf", "uint256", "address"),
    _getter("decimals", "uint8"),
    _getter("name", "string"),
    _getter("symbol", "string"),
    {
        "type": "event",
        "name": "Transfer",
        "anonymous": False,
        "inputs": [
            {"name": "from", "type": "address", "indexed": True},
            {"name": "to", "type": "address", "indexed": True},
            {"name": "value", "type": "uint256", "indexed": False},
        ],
    },
]


def connect(url):
    """No middleware: the default ones ask for the chain's id before every call."""
    return Web3(Web3.HTTPProvider(url), middleware=[])


def batched(w3, asks):
    with w3.batch_requests() as batch:
        for ask in asks:
            batch.add(ask())
        return batch.execute()

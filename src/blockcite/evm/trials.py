"""Calls that are tried from a chosen sender, on state that may be altered. Nothing is sent."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from blockcite.evm.values import Address, Block, keccak

TRIAL_GAS = 10_000_000
MAX_REPLY = 2048


class Trial(NamedTuple):
    sender: Address
    to: Address
    data: bytes
    probes: tuple[Address, ...] = ()
    """Addresses whose code is replaced by `contracts/probe/Probe.sol`."""
    storage: tuple[tuple[Address, int, int], ...] = ()
    """Contracts' slots, and what they are to hold."""

    def key(self, at: Block) -> str:
        """Proofs keep its outcome under this."""
        return "0x" + keccak(json.dumps([at.hash, *self], default=bytes.hex).encode()).hex()


@cache
def probe_code() -> bytes:
    return bytes.fromhex(json.loads(Path(__file__).with_name("probe.json").read_bytes())["Probe"])


def nobody(name: str) -> Address:
    """An address that no key or contract has, and so no token has heard of."""
    return Address.of(keccak(f"blockcite {name}".encode())[12:])

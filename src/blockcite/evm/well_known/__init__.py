"""Each chain's well-known tokens: where to look for holdings when logs cannot say.

Being listed here only has a token asked for a balance. It vouches for nothing, not even a symbol.
`scripts/well_known.py` writes the files, which are named by chain id.
"""

from functools import cache
from pathlib import Path

from blockcite.evm.values import Address


def path_of(chain_id: int) -> Path:
    return Path(__file__).with_name(f"{chain_id}.txt")


@cache
def tokens_of(chain_id: int) -> tuple[Address, ...]:
    path = path_of(chain_id)
    return tuple(map(Address.parse, path.read_text().split())) if path.exists() else ()

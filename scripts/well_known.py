"""Writes each chain's list of well-known tokens, from the lists in package.json.

    .venv/bin/python -m scripts.well_known

A list only grows, so that a token in an old report is found again. Raise `EDITION` when one does.
"""

import json
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from blockcite.evm import well_known
from blockcite.evm.chains import Chain, known_chains

# What some lists put down for the coin itself. It is no token.
_STAND_INS = {"0x" + "0" * 40, "0x" + "e" * 40, "0x" + "dead" * 9 + "0000"}
# Its nodes run no creation code in a call, and its Multicall3 is not at the usual address.
_CANNOT_SWEEP = ("zksync",)


@cache
def address_books() -> dict[str, Any]:
    script = Path(__file__).with_name("address_books.mjs")
    books: dict[str, Any] = json.loads(subprocess.check_output(["node", script]))
    return books


def listed_on(chain: Chain) -> list[dict[str, str]]:
    """Each list's entries for the chain's tokens, with the address in lower case."""
    no_tokens = _STAND_INS | {(chain.native_alias or "").lower()}
    entries = (each for each in address_books()["tokens"] if each["chainId"] == chain.id)
    lowered = (each | {"address": each["address"].lower()} for each in entries)
    return [each for each in lowered if each["address"] not in no_tokens]


def chains_with_a_list() -> list[Chain]:
    return [c for c in known_chains() if not c.testnet and c.name not in _CANNOT_SWEEP]


def main() -> None:
    for chain in chains_with_a_list():
        addresses = {each["address"] for each in listed_on(chain)}
        addresses.update(token.lower() for token in well_known.tokens_of(chain.id))
        path = well_known.path_of(chain.id)
        path.write_text("".join(f"{address}\n" for address in sorted(addresses)))
        print(f"{chain.name}: {len(addresses)}")


if __name__ == "__main__":
    main()

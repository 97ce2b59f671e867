"""For tools whose sums and findings depend on the settings, and on every read having worked.

Each line's `extent` records both. Where a verifier's differ, a sum that comes out otherwise is
named as not checked, and is not called false.
"""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from pydantic import JsonValue

from blockcite.evm.chains import Chain
from blockcite.evm.provenance import ChainProvenance
from blockcite.evm.reader import Reader
from blockcite.evm.values import Coverage, keccak, shift_point
from blockcite.measures.prices import rounded
from blockcite.runtime.gaps import Gap, GapKind
from blockcite.runtime.result import Earlier

_SETTINGS = {"tokens", "always_read", "wrapped", "feeds", "sequencer_feed", "aave_v3_pool"}
_SETTINGS |= {"uniswap_v2_factory", "uniswap_v3_factory", "uniswap_v3_positions"}
_ALL_PLACES = 160
"""Enough for any amount times any price."""


def surveyed(
    reader: Reader,
    covered: Coverage,
    gaps: Sequence[Gap],
    earlier: Earlier | None,
    obstacle: str | None = None,
) -> ChainProvenance:
    failed = next((gap.text for gap in gaps if gap.kind is GapKind.FAILED), None)
    if covered.from_block > covered.to_block:
        failed = failed or "no logs could be scanned"
    unread = (failed and failed.rstrip(".")) or obstacle
    extent: dict[str, JsonValue] = {"settings": _digest(reader.chain), "whole": unread is None}
    before = earlier.provenance.extent if earlier else None
    if isinstance(before, dict) and before.get("settings") != extent["settings"]:
        unread = "it was made with other tokens, feeds or protocols than these settings have"
    elif isinstance(before, dict) and before.get("whole") is False:
        unread = unread or "some reads failed when it was made"
    return reader.provenance(covered=covered, extent=extent, unread=unread)


def _digest(chain: Chain) -> str:
    return keccak(repr([getattr(chain, key) for key in sorted(_SETTINGS)]).encode()).hex()[:12]


def dollars(worth: Fraction) -> Decimal:
    """Exactly."""
    return Decimal(shift_point(int(worth * 10**_ALL_PLACES), _ALL_PLACES))


def usd_text(worth: Fraction | None) -> str | None:
    return None if worth is None else f"{dollars(worth):f}"


def share_text(share: Fraction) -> str:
    """As a part of one."""
    return f"{rounded(share):f}"

"""Buying a little of a token and selling it again, inside one `eth_call`. Nothing is sent."""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction

from blockcite.evm import abi
from blockcite.evm.abi import bytecode
from blockcite.evm.reader import Reader
from blockcite.evm.trials import Trial, nobody
from blockcite.evm.values import Address, keccak
from blockcite.runtime import Untrusted

_BUYER, _ROUTER = nobody("buyer"), nobody("router")
_TRADE = "((address,address,uint8,address,address,uint256))"
_FORMS = (
    "swap(uint256,uint256,address,bytes)",
    "swap(address,bool,int256,uint160,bytes)",
    "swapExactIn(address,uint256,uint256)",
)
"""By the probe's `Form`: how Uniswap V2, Uniswap V3 and the demo chain's pools are traded in."""
_FEWEST_UNITS = 1000
"""With less than this on either side, rounding would pass for a tax."""
SHALLOWEST = 100 * _FEWEST_UNITS


class End(StrEnum):
    SOLD = "sold"
    PURCHASE_BLOCKED = "purchase_blocked"
    APPROVAL_BLOCKED = "approval_blocked"
    SALE_BLOCKED = "sale_blocked"
    NO_POOL = "no_pool"
    TOO_SHALLOW = "too_shallow"
    UNFUNDED = "unfunded"
    """The pool's other token keeps its balances where they could not be set."""
    UNFINISHED = "unfinished"
    """The endpoint gave it too little gas, or a balance could not be read on the way."""

    @property
    def outcome(self) -> str:
        is_blocked = self.endswith("_blocked")
        return "sold" if self is End.SOLD else "blocked" if is_blocked else "unknown"


_ENDS = (End.SOLD, End.PURCHASE_BLOCKED, End.APPROVAL_BLOCKED, End.SALE_BLOCKED)
"""By the probe's `Step`."""


@dataclass(frozen=True)
class Trip:
    end: End
    paid: int = 0
    lost: Fraction | None = None
    """As a part of what was paid, with the pool's fees."""
    reason: Untrusted | None = None


async def round_trip(
    reader: Reader,
    pool: Address,
    token: Address,
    quote: Address,
    held: tuple[int, int],
) -> Trip:
    """`held` is what the pool has of the token, and of the quote."""
    if min(held) < SHALLOWEST:
        return Trip(End.TOO_SHALLOW)
    has = bytecode.selectors(await reader.code(pool))
    if not (forms := [form for form, swap in enumerate(_FORMS) if abi.selector(swap) in has]):
        return Trip(End.NO_POOL)
    part = min(max(Fraction(10 * _FEWEST_UNITS, min(held)), Fraction(1, 10_000)), Fraction(1, 100))
    if (slot := await _balance_slot(reader, quote)) is None:
        return Trip(End.UNFUNDED)
    amount = int(held[1] * part)

    async def by(function: str) -> Trip:
        data = abi.encode_call(function + _TRADE, _ROUTER, pool, forms[0], token, quote, amount)
        trial = Trial(_BUYER, _BUYER, data, (_BUYER, _ROUTER), ((quote, slot, amount),))
        return _trip_of(await reader.simulate(trial))

    # No buyer in one call both sends the transaction and has no code, and tokens test for either.
    if (trip := await by("roundTrip")).end.outcome != "blocked":
        return trip
    other = await by("codelessRoundTrip")
    got_further = trip.end is End.PURCHASE_BLOCKED and other.end.outcome == "blocked"
    return other if other.end is End.SOLD or got_further else trip


def _trip_of(reply: abi.Reply) -> Trip:
    step, lacked_gas, paid, _, returned = (abi.uint(reply, index) for index in range(1, 6))
    if step is None or step >= len(_ENDS) or lacked_gas or returned is None:
        return Trip(End.UNFINISHED)
    end, paid = _ENDS[step], paid or 0
    if not paid and end is not End.PURCHASE_BLOCKED:
        return Trip(End.TOO_SHALLOW)  # the pool had nothing to sell
    if end is End.SOLD:
        return Trip(end, paid, Fraction(paid - returned, paid))
    return Trip(end, paid, reason=abi.revert_reason(abi.dynamic(reply, 6, 1) or b""))


async def _balance_slot(reader: Reader, token: Address) -> int | None:
    """Each slot that could hold the router's balance is given its own number, and one shows."""
    slots = _likely_slots(_ROUTER)
    marked = tuple((token, slot, number) for number, slot in enumerate(slots, 1))
    trial = Trial(_BUYER, _ROUTER, abi.encode_call("held(address)", token), (_ROUTER,), marked)
    number = abi.uint(await reader.simulate(trial)) or 0
    return slots[number - 1] if 0 < number <= len(slots) else None


def _likely_slots(holder: Address) -> list[int]:
    """As Solidity, Vyper, OpenZeppelin's upgradeable tokens and Solady lay balances out."""
    namespace = int.from_bytes(keccak(b"openzeppelin.storage.ERC20")) - 1
    namespace = int.from_bytes(keccak(abi.word(namespace))) & ~0xFF  # ERC-7201
    places = [*range(64), *range(101, 302, 50), namespace]
    keys = [holder.word + abi.word(place) for place in places]
    keys += [abi.word(place) + holder.word for place in range(32)]
    keys.append(holder.raw + (0x87A211A2).to_bytes(12))
    return [int.from_bytes(keccak(key)) for key in keys]

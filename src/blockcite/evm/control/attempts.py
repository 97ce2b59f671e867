"""Whom a function lets in, found by trying it as a stranger and as each suspect."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, replace

from blockcite.evm import abi
from blockcite.evm.abi.signatures import parse_signature
from blockcite.evm.protocols.erc20 import NO_SUCH_FUNCTION
from blockcite.evm.reader import Reader
from blockcite.evm.trials import Trial, nobody
from blockcite.evm.values import ZERO_ADDRESS, Address, Reverted

_STRANGER, _SUBJECT = nobody("stranger"), nobody("subject")
_LARGE = 10**21
"""An amount that is likely to pass a minimum."""


@dataclass(frozen=True)
class Attempts:
    refusal: abi.Reply
    """What the stranger was told."""
    admitted: Sequence[Address] = ()
    doubtful: Sequence[Address] = ()
    """Those who failed, but otherwise than the stranger."""
    is_open: bool = False
    """The stranger's call had its effect."""
    is_unguarded: bool = False
    """The stranger's call did not fail, and nothing shows what it did."""


@dataclass(frozen=True)
class Function:
    """One function of a token, with arguments that are likely to be taken."""

    reader: Reader
    token: Address
    signature: str
    shown_by: str | None = None
    """A getter whose answer it changes."""
    target: Address | None = None
    """For an upgrade, the code that it runs already."""
    amount: int = 1

    async def attempt(self, suspects: Sequence[Address], officers: Collection[Address]) -> Attempts:
        """An officer counts too if it fails otherwise than the stranger, as at a supply cap."""
        refusal, *replies = await asyncio.gather(*map(self._as, (_STRANGER, *suspects)))
        if _has_worked(refusal):
            return await self._by_effect(refusal, suspects)
        told = dict(zip(suspects, replies, strict=True))
        unlike = [x for x in suspects if _why(told[x], x) != _why(refusal, _STRANGER)]
        failed = [x for x in unlike if x not in officers and not _has_worked(told[x])]
        with_more = await _those(failed, replace(self, amount=_LARGE)._works_as)
        doubtful = [each for each in failed if each not in with_more]
        return Attempts(refusal, [each for each in unlike if each not in doubtful], doubtful)

    async def has_effect_as(self, sender: Address) -> bool:
        getter = abi.selector(self.shown_by or "")
        call = abi.encode_call("changes(address,bytes4,bytes)", self.token, getter, 96)
        trial = Trial(sender, sender, call + abi.tail(self._data()), probes=(sender,))
        return bool(abi.uint(await self.reader.simulate(trial)))

    async def _by_effect(self, reply: abi.Reply, suspects: Sequence[Address]) -> Attempts:
        """Some do nothing for a stranger, in place of failing."""
        senders = (_STRANGER, *suspects) if self.shown_by else ()
        effective = await _those(senders, self.has_effect_as)
        if _STRANGER in effective:
            return Attempts(reply, is_open=True)
        if effective:
            return Attempts(reply, effective)
        to_nonsense = await self.reader.call(self.token, NO_SUCH_FUNCTION)
        return Attempts(reply, is_unguarded=isinstance(to_nonsense, Reverted))

    async def _as(self, sender: Address) -> abi.Reply:
        return await self.reader.simulate(Trial(sender, self.token, self._data()))

    async def _works_as(self, sender: Address) -> bool:
        return _has_worked(await self._as(sender))

    def _data(self) -> bytes:
        """Every flag is set, and every list or text is empty."""
        types = [each.type for each in parse_signature(self.signature, "function").inputs]
        address = (
            ZERO_ADDRESS if self.signature.startswith("diamondCut") else self.target or _SUBJECT
        )
        static: dict[str, Address | int] = {"address": address, "uint256": self.amount, "bool": 1}
        words = [static.get(kind, 32 * len(types)) for kind in types]
        return abi.encode_call(self.signature, *words, *[0] * (not static.keys() >= set(types)))


async def _those(
    senders: Sequence[Address], test: Callable[[Address], Awaitable[bool]]
) -> list[Address]:
    passed = await asyncio.gather(*map(test, senders))
    return [sender for sender, did in zip(senders, passed, strict=True) if did]


def _has_worked(reply: abi.Reply) -> bool:
    return isinstance(reply, bytes) and abi.uint(reply) != 0  # some refuse by returning false


def _why(reply: abi.Reply, sender: Address) -> bytes | None:
    """None if it worked. It is without the sender, whom many refusals name."""
    if _has_worked(reply):
        return None
    data = reply.data if isinstance(reply, Reverted) else reply
    return data.replace(sender.raw, b"").replace(sender.raw.hex().encode(), b"")

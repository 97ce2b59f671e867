"""Whom a function lets in, found by trying it as a stranger and as each suspect."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.abi.signatures import parse_signature
from blockcite.evm.reader import Reader
from blockcite.evm.trials import Trial, nobody
from blockcite.evm.values import ZERO_ADDRESS, Address, Reverted

_STRANGER, _SUBJECT = nobody("stranger"), nobody("subject")


@dataclass(frozen=True)
class Attempts:
    is_open: bool
    """Whether the stranger's call worked."""
    admitted: list[Address]
    refusal: abi.Reply
    """What the stranger was told."""


@dataclass(frozen=True)
class Function:
    """One function of a token, with arguments that are likely to be taken."""

    reader: Reader
    token: Address
    signature: str
    mints: bool = False
    target: Address | None = None
    """For an upgrade, the code that it runs already."""

    async def attempt(self, suspects: Sequence[Address], officers: Collection[Address]) -> Attempts:
        """An officer counts too if it fails otherwise than the stranger, as at a supply cap."""
        refusal, *replies = await asyncio.gather(*map(self._as, (_STRANGER, *suspects)))
        if not _has_worked(refusal):
            admitted = [
                suspect
                for suspect, reply in zip(suspects, replies, strict=True)
                if _has_worked(reply)
                or (suspect in officers and _why(reply, suspect) != _why(refusal, _STRANGER))
            ]
            return Attempts(False, admitted, refusal)
        if self.mints:  # some do nothing for a stranger, in place of failing
            is_open, *minted = await asyncio.gather(*map(self._mints_as, (_STRANGER, *suspects)))
            admitted = [each for each, did in zip(suspects, minted, strict=True) if did]
            return Attempts(is_open, [] if is_open else admitted, refusal)
        takes_anything = await self.reader.call(self.token, "blockciteAsksForNothing()")
        return Attempts(not (self.target and isinstance(takes_anything, bytes)), [], refusal)

    async def _as(self, sender: Address) -> abi.Reply:
        return await self.reader.simulate(Trial(sender, self.token, self._data()))

    async def _mints_as(self, sender: Address) -> bool:
        data = self._data()
        if len(data) > 68:  # the probe passes on two words
            return _has_worked(await self._as(sender))
        call = abi.encode_call("minted(address,bytes4,uint256,uint256)", self.token, data[:4])
        trial = Trial(sender, sender, call + data[4:].ljust(64, b"\0"), probes=(sender,))
        return bool(abi.uint(await self.reader.simulate(trial)))

    def _data(self) -> bytes:
        """Every number is one, and every list or text is empty."""
        types = [each.type for each in parse_signature(self.signature, "function").inputs]
        address = (
            ZERO_ADDRESS if self.signature.startswith("diamondCut") else self.target or _SUBJECT
        )
        is_dynamic = [kind in ("bytes", "string") or kind.endswith("[]") for kind in types]
        words = [
            32 * len(types) if dynamic else address if kind == "address" else 1
            for kind, dynamic in zip(types, is_dynamic, strict=True)
        ]
        return abi.encode_call(self.signature, *words, *[0] * any(is_dynamic))


def _has_worked(reply: abi.Reply) -> bool:
    return isinstance(reply, bytes) and abi.uint(reply) != 0  # some refuse by returning false


def _why(reply: abi.Reply, sender: Address) -> bytes:
    """Without the sender, whom many refusals name."""
    data = reply.data if isinstance(reply, Reverted) else reply
    return data.replace(sender.raw, b"").replace(sender.raw.hex().encode(), b"")

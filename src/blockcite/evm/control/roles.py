"""OpenZeppelin's roles. Logs and lists say who may hold one, and `hasRole` confirms it."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from blockcite.evm import abi
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.trials import nobody
from blockcite.evm.values import Address, Log, LogFilter, Reverted, keccak

MAX_MEMBERS = 50
"""How many accounts are asked about one role."""
DEFAULT_ADMIN = bytes(32)

_HAS_ROLE = "hasRole(bytes32,address)"
_GRANTED = abi.topic("RoleGranted(bytes32,address,address)")
_APPOINTMENTS = (
    "OwnershipTransferred(address,address)",
    "MinterAdded(address)",
    "MinterConfigured(address,uint256)",
    "PauserAdded(address)",
    "RolesUpdated(address,uint256)",
    "Rely(address)",
)
_UNAUTHORIZED = abi.selector("AccessControlUnauthorizedAccount(address,bytes32)")
_MOST_LOGS = 5000


@dataclass
class Roles:
    """Of one contract."""

    reader: Reader
    contract: Address
    exist: bool
    logs: list[Log]
    """Of grants and other appointments, newest first."""
    has_every_log: bool
    suspects: Sequence[Address]
    """Who is asked about every role."""
    may_lack: set[bytes] = field(default_factory=set)
    """The roles that may have members who were not found."""

    @classmethod
    async def read(
        cls, reader: Reader, contract: Address, first: int, suspects: Sequence[Address]
    ) -> "Roles":
        """It takes the logs of all blocks where they come at once, and else those from `first`."""
        wanted = LogFilter((contract,), ((_GRANTED, *map(abi.topic, _APPOINTMENTS)),))
        answer, logs = await asyncio.gather(
            reader.call(contract, _HAS_ROLE, DEFAULT_ADMIN, nobody("stranger")),
            reader.glance(wanted),
        )
        exist, is_whole = abi.uint(answer) == 0, logs is not None
        if logs is None and exist:
            logs, is_whole = await _scan(reader, wanted, first)
        reader.keep(logs := sorted(logs or (), reverse=True))
        return cls(reader, contract, exist, logs, is_whole, suspects)

    @property
    def appointed(self) -> list[Address]:
        """Whoever a log has named, such as an owner who has since renounced."""
        topics = (t for x in self.logs for t in x.topics[2 if x.topics[0] == _GRANTED else 1 :])
        return list(dict.fromkeys(filter(None, map(abi.address, topics))))

    async def named(self, name: str) -> bytes | None:
        """The id of a role that the contract has a getter for, or has given to someone."""
        if not self.exist:
            return None
        reply, usual = await self.reader.call(self.contract, f"{name}()"), keccak(name.encode())
        if isinstance(reply, bytes) and len(reply) == 32 and any(reply[:12]):
            return reply
        return usual if any(log.topics[1:2] == (usual,) for log in self.logs) else None

    async def admin_of(self, role: bytes) -> bytes | None:
        reply = await self.reader.call(self.contract, "getRoleAdmin(bytes32)", role)
        return reply if isinstance(reply, bytes) and len(reply) == 32 else None

    async def members(self, role: bytes) -> list[Address]:
        reader, contract = self.reader, self.contract
        count = abi.uint(await reader.call(contract, "getRoleMemberCount(bytes32)", role))
        if count is None:
            grants = (log for log in self.logs if log.topics[:2] == (_GRANTED, role))
            replies: Iterable[abi.Reply] = (b"".join(log.topics[2:3]) for log in grants)
        else:
            getter, indexes = "getRoleMember(bytes32,uint256)", range(min(count, MAX_MEMBERS + 1))
            replies = await asyncio.gather(
                *(reader.call(contract, getter, role, n) for n in indexes)
            )
        likely = list(dict.fromkeys(filter(None, map(abi.address, replies))))
        if likely[MAX_MEMBERS:] or (count is None and not self.has_every_log):
            self.may_lack.add(role)
        asked = sorted({*likely[:MAX_MEMBERS], *self.suspects})
        answers = await asyncio.gather(*(reader.call(contract, _HAS_ROLE, role, a) for a in asked))
        return [each for each, answer in zip(asked, answers, strict=True) if abi.uint(answer) == 1]


def role_missed(refusal: abi.Reply) -> bytes | None:
    """The role that a refusal says was needed."""
    if not isinstance(refusal, Reverted):
        return None
    if refusal.data[:4] == _UNAUTHORIZED and len(refusal.data) == 68:
        return refusal.data[36:]
    found = re.search(rb"is missing role 0x([0-9a-f]{64})", refusal.data)
    return bytes.fromhex(found[1].decode()) if found else None


async def _scan(reader: Reader, wanted: LogFilter, first: int) -> tuple[list[Log], bool]:
    async def scan() -> tuple[list[Log], bool]:
        logs: list[Log] = []
        try:
            async for chunk in reader.scan([wanted], first):
                logs += chunk.logs
                if logs[_MOST_LOGS:]:
                    return logs[:_MOST_LOGS], False
        except ReadError as error:
            if error.code == ChainCode.REORG:
                raise
            return logs, False
        return logs, first <= 1

    with reader.as_hints():
        return await reader.once(("grants", reader.block, wanted, first), scan)

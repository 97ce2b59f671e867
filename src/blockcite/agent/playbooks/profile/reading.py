"""The playbook's calls. Each stage makes all of its calls at once, for all addresses."""

from collections.abc import Awaitable, Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from blockcite.evm.chains import NATIVE, Chain
from blockcite.evm.pasted import Target
from blockcite.runtime import Result

Planned = tuple[str, dict[str, Any]]

STATE = (
    "inspect_address",
    "get_native_balance",
    "get_erc20_balance",
    "get_token_metadata",
    "get_pool_reserves",
)
"""The tools whose answers at two blocks are compared."""
# What else is read about an address, by the kind that `inspect_address` found.
_DETAILS = {
    "erc20": ("get_token_metadata", "token"),
    "erc4626": ("get_token_metadata", "token"),
    "pool": ("get_pool_reserves", "pool"),
}
FUNGIBLE = ("erc20", "erc4626")


@dataclass
class Subject:
    """What was read about one target."""

    address: str | None
    """None for a transaction, and for a name that gave none."""
    results: list[Result] = field(default_factory=list)
    earlier: list[Result] = field(default_factory=list)
    """The calls of `state`, made again at an earlier block."""

    def of(self, *tools: str) -> list[Result]:
        return [result for result in self.results if result.tool in tools and not result.error]

    @property
    def state(self) -> list[Result]:
        return self.of(*STATE)

    @property
    def kind(self) -> str | None:
        return next((identity.data["kind"] for identity in self.of("inspect_address")), None)


@dataclass
class Plan:
    call_all: Callable[[Sequence[Planned]], Awaitable[list[Result]]]
    chain: Chain

    async def identify(self, targets: Sequence[Target]) -> list[Subject]:
        """A subject for each target. Names and addresses that are the same share one."""
        by_key: dict[str, Subject] = {}
        looked_up = iter(await self.call_all([*filter(None, map(self._look_up, targets))]))
        for kind, value in targets:
            address, results = (value, []) if kind == "address" else (None, [next(looked_up)])
            if kind == "name":
                address = next((fact.value for fact in results[0].facts), None)
            by_key.setdefault(address or value, Subject(address)).results += results
        found = list(by_key.values())
        await self._stage(
            (subject, self._at_pin(tool, address=subject.address))
            for subject in found
            for tool in ("inspect_address", "get_native_balance")
            if subject.address
        )
        return found

    async def scan(self, found: Sequence[Subject], first: int, whole: Container[object]) -> None:
        """Of the addresses in `whole`, it leaves to `scan_whole` what that reads."""

        def calls(subject: Subject) -> list[Planned]:
            rest = [] if subject.address in whole else self._surveys(subject, first)
            return [*rest, *self._recent(subject, first)]

        await self._stage((s, call) for s in found if s.address for call in calls(s))

    async def scan_whole(self, found: Sequence[Subject], whole: Container[object]) -> None:
        """A wallet's holdings, or a token's holders, in all blocks."""
        await self._stage((s, c) for s in found if s.address in whole for c in self._surveys(s, 0))

    async def read_balances(self, found: Sequence[Subject]) -> None:
        await self._stage((s, call) for s in found if s.address for call in self._balances(s))

    async def read_earlier(self, found: Sequence[Subject], block: int) -> None:
        for subject in found:
            calls = [(r.tool, r.arguments | {"block": str(block)}) for r in subject.state]
            subject.earlier = await self.call_all(calls)

    def _look_up(self, target: Target) -> Planned | None:
        if target.kind == "transaction":
            return "explain_transaction", {"chain_id": self.chain.id, "tx_hash": target.value}
        return self._at_pin("resolve_name", name=target.value) if target.kind == "name" else None

    def _surveys(self, subject: Subject, first: int) -> list[Planned]:
        if subject.kind in FUNGIBLE:
            return [self._at_pin("inspect_token", token=subject.address, from_block=str(first))]
        tools = ["get_holdings"] if subject.kind in _DETAILS else ["get_holdings", "get_positions"]
        return [self._at_pin(t, address=subject.address, from_block=str(first)) for t in tools]

    def _recent(self, subject: Subject, first: int) -> list[Planned]:
        address = subject.address
        scan = {"token": "any", "from_block": str(first), "to_block": "latest", "cursor": "start"}
        calls: list[Planned] = []
        if subject.kind in FUNGIBLE:
            calls.append(self._at_pin("get_holdings", address=address, from_block=str(first)))
        calls.append(
            ("list_recent_transfers", {"chain_id": self.chain.id, "address": address, **scan})
        )
        if detail := _DETAILS.get(subject.kind or ""):
            calls.append(self._at_pin(detail[0], **{detail[1]: address}))
        if self.chain.ens_resolver and not subject.of("resolve_name"):
            calls.append(self._at_pin("resolve_name", name=address))
        return calls

    def _balances(self, subject: Subject) -> list[Planned]:
        """These are read already. Cited one by one, each can be verified without a log scan."""
        moved = {t for scan in subject.of("list_recent_transfers") for t in scan.data["totals"]}
        holdings = [token for r in subject.of("get_holdings") for token in r.data["tokens"]]
        positions = [row for r in subject.of("get_positions") for row in r.data["positions"]]
        debts = {row["via"] for row in positions if row["kind"] == "debt"}
        holdings = [h for h in holdings if h["token"] not in debts]
        held = [h["token"] for h in holdings if h["balance"]["raw_amount"] != "0"]
        tokens = [h["token"] for h in holdings if h["token"] in moved.union(held)]
        calls = [self._at_pin("get_erc20_balance", holder=subject.address, token=t) for t in tokens]
        assets = (NATIVE, subject.address, *held, *(row["asset"] for row in positions))
        priced = [asset for asset in dict.fromkeys(assets) if asset in self.chain.feeds]
        return calls + [self._at_pin("get_price", token=token) for token in priced]

    async def _stage(self, planned: Iterable[tuple[Subject, Planned]]) -> None:
        planned = list(planned)
        results = await self.call_all([call for _, call in planned])
        for (subject, _), result in zip(planned, results, strict=True):
            subject.results.append(result)

    def _at_pin(self, tool: str, **arguments: object) -> Planned:
        return tool, {"chain_id": self.chain.id, **arguments, "block": "latest"}

"""The playbook's calls. Each stage makes all of its calls at once, for all addresses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from blockcite.evm.chains import NATIVE, Chain
from blockcite.evm.pasted import Target
from blockcite.evm.task import ChainTask
from blockcite.measures.tokens import Label
from blockcite.runtime import Fact, Gate, Result, Status

Planned = tuple[str, dict[str, Any]]

# What else is read about an address, by the kind that `inspect_address` found.
_DETAILS = {
    "erc20": ("get_token_metadata", "token"),
    "erc4626": ("get_token_metadata", "token"),
    "pool": ("get_pool_reserves", "pool"),
}


@dataclass
class Subject:
    """What was read about one address."""

    address: str
    results: list[Result] = field(default_factory=list)

    def labels(self, tool: str, getter: str) -> list[Fact]:
        """What tokens give as their `name` or their `symbol`."""
        return [
            f
            for f in self.facts(tool)
            if isinstance(f.measure, Label) and f.measure.getter == getter
        ]

    def of(self, tool: str) -> list[Result]:
        return [result for result in self.results if result.tool == tool and not result.error]

    def facts(self, tool: str, measure: type = object) -> list[Fact]:
        facts = (fact for result in self.of(tool) for fact in result.facts)
        return [fact for fact in facts if isinstance(fact.meaning, measure)]


@dataclass
class Plan:
    gate: Gate
    task: ChainTask
    chain: Chain

    async def identify(self, targets: Sequence[Target]) -> list[Subject | Result]:
        """A subject for each address or name, and a finished result for each transaction."""
        found: list[Subject | Result] = []
        for kind, value in targets:
            if kind == "address":
                found.append(Subject(value))
            elif kind == "transaction":
                arguments = {"chain_id": self.chain.id, "tx_hash": value}
                found.append(await self.gate.call(self.task, "explain_transaction", arguments))
            else:
                named = await self.gate.call(self.task, *self._at_pin("resolve_name", name=value))
                found += [Subject(fact.value, [named]) for fact in named.facts[:1]]
        await self._stage(
            (subject, self._at_pin(tool, address=subject.address))
            for subject in _addresses(found)
            for tool in ("inspect_address", "get_native_balance")
        )
        return found

    async def read(self, found: Sequence[Subject | Result], first: int) -> None:
        subjects = _addresses(found)
        await self._stage((s, call) for s in subjects for call in self._scans(s, first))
        await self._stage((s, call) for s in subjects for call in self._balances(s))

    def _scans(self, subject: Subject, first: int) -> list[Planned]:
        address = subject.address
        scan = {"token": "any", "from_block": first, "to_block": "latest", "cursor": "start"}
        calls = [
            self._at_pin("get_holdings", address=address, from_block=first),
            ("list_recent_transfers", {"chain_id": self.chain.id, "address": address, **scan}),
        ]
        for identity in subject.of("inspect_address"):
            if detail := _DETAILS.get(identity.data["kind"]):
                calls.append(self._at_pin(detail[0], **{detail[1]: address}))
        if self.chain.ens_resolver and not subject.of("resolve_name"):
            calls.append(self._at_pin("resolve_name", name=address))
        return calls

    def _balances(self, subject: Subject) -> list[Planned]:
        """These are read already. Cited one by one, each can be verified without a log scan."""
        moved = {t for scan in subject.of("list_recent_transfers") for t in scan.data["totals"]}
        holdings = [token for r in subject.of("get_holdings") for token in r.data["tokens"]]
        held = [h["token"] for h in holdings if h["balance"]["raw_amount"] != "0"]
        tokens = [h["token"] for h in holdings if h["token"] in moved.union(held)]
        calls = [self._at_pin("get_erc20_balance", holder=subject.address, token=t) for t in tokens]
        priced = [t for t in (NATIVE, subject.address, *held) if t in self.chain.feeds]
        return calls + [self._at_pin("get_price", token=token) for token in priced]

    async def _stage(self, planned: Iterable[tuple[Subject, Planned]]) -> None:
        planned = list(planned)
        results = await self.gate.call_all(self.task, [call for _, call in planned])
        for (subject, _), result in zip(planned, results, strict=True):
            subject.results.append(result)

    def _at_pin(self, tool: str, **arguments: object) -> Planned:
        return tool, {"chain_id": self.chain.id, **arguments, "block": "latest"}

    def was_only_a_try(self, result: Result) -> bool:
        """That an address has no name, or that a contract was not there yet, is no failure."""
        if result.status is not Status.NOT_FOUND:
            return False
        is_reverse = result.tool == "resolve_name" and "." not in result.arguments["name"]
        return is_reverse or result.arguments.get("block", "latest") != "latest"


def _addresses(found: Sequence[Subject | Result]) -> list[Subject]:
    return [subject for subject in found if isinstance(subject, Subject)]

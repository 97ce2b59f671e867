"""A session: the allow-list, endpoints and gate that the settings describe, and tasks on them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic_core import from_json

from blockcite.evm.chains import Chain, folded
from blockcite.evm.reader import Pin
from blockcite.evm.rpc.endpoint import Endpoint
from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.rpc.transport import Limits, secrets_in
from blockcite.evm.source import Source
from blockcite.evm.task import ChainTask
from blockcite.local.demo_addresses import DEMO_CHAIN, FULL, STORY_END
from blockcite.runtime import Gate, Result, Role, Tool, ToolError
from blockcite.runtime.database import DATABASE_ERRORS
from blockcite.runtime.errors import UsageError
from blockcite.runtime.gate import UnrecordedGate
from blockcite.runtime.tool import MAX_ARGUMENT_BYTES
from blockcite.session.hints import SettingsHints
from blockcite.session.notices import warn
from blockcite.session.roles import RoleSettings
from blockcite.session.secrets import secrets_of
from blockcite.session.settings import FILE_NAME, Settings, find_chain, state_folder
from blockcite.tools.parameters import Part

if TYPE_CHECKING:
    from blockcite.agent.conversation import Model
    from blockcite.agent.loop import Caps
    from blockcite.report.store import ReportStore

T = TypeVar("T", bound=ChainTask)

_NO_MODEL = (
    "no model is set. Give --model openai:NAME, anthropic:NAME or gemini:NAME, with its key in "
    "OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or with --base-url for a local server; "
    "BLOCKCITE_MODEL and blockcite.toml set it for good. `blockcite profile ADDRESS` needs no model"
)


class Session:
    def __init__(
        self,
        settings: Settings,
        tools: Sequence[Tool],
        home: Path | None = None,
        role: Role | None = None,
    ) -> None:
        self.settings, self.home = settings, home or state_folder()
        table = settings.chain_table() | {DEMO_CHAIN.name: DEMO_CHAIN}
        self.known = {chain.id: chain for chain in table.values()}
        self.chain = None if settings.chain is None else _named(table, settings.chain)
        """The chain that the operator named, if any."""
        self._own_rpc = {
            chain.id
            for name, fields in settings.chains.items()
            if (chain := find_chain(table, name)) and "rpc" in fields
        }
        named = [self.chain, *(find_chain(table, name) for name in settings.chains)]
        allowed = (
            [DEMO_CHAIN]
            if self.chain is DEMO_CHAIN
            else [*named, *(c for c in table.values() if c.testnet)]
        )
        self.chains = {chain.id: chain for chain in allowed if chain}
        limits = settings.limits
        self.limits = Limits(
            request_seconds=limits.request_seconds,
            scan_requests=limits.scan_requests,
            # A budget that the person has set is never exceeded.
            requests_to_finish=0 if "scan_requests" in limits.model_fields_set else 1000,
            scan_seconds=limits.scan_seconds,
        )
        self.labels = settings.read_labels([self.chain] if self.chain else self.chains.values())
        self._tools = tools
        self.role = role or self.role_named(settings.role)
        self.role.check_names(tools)
        self.added_rpc: dict[int, str] = {}
        """By chain, an endpoint that the person added after the start. It replaces any other."""
        self._named_chains = self.chains
        self._endpoints: dict[tuple[str, str], Endpoint] = {}

    @cached_property
    def gate(self) -> Gate:
        """Opened on first use, so that what calls no tool works with a read-only state folder."""
        return Gate(self._tools, self.home, secrets_of(self.settings, self.chains.values()))

    @cached_property
    def reports(self) -> "ReportStore":
        from blockcite.report.store import ReportFolder, ReportTable

        server = self.gate.state.server
        return ReportTable(server.place("reports")) if server else ReportFolder(self.home)

    @cached_property
    def hints(self) -> SettingsHints:
        return SettingsHints(self.settings, self.limits)

    def gate_for_proofs(self) -> Gate:
        """Checking proofs touches nothing outside, so it goes on where it cannot be recorded."""
        try:
            self.gate.audit.check_takes_records()
            return self.gate
        except (OSError, *DATABASE_ERRORS) as error:
            why = getattr(error, "strerror", None) or error
            warn(f"This check is not in the audit log, which cannot be written: {why}.")
            return UnrecordedGate(self._tools, self.home)

    def tools_for(self, role: Role) -> list[Tool]:
        return [tool for tool in self._tools if role.grants(tool)]

    def role_named(self, name: str | None) -> Role:
        """With no name, the default role, which has only the tools that read."""
        roles = self.settings.roles
        if name and name not in roles:
            raise UsageError(
                f"no role is called {name}. {FILE_NAME} has: {', '.join(roles) or 'none'}"
            )
        opted_in = self.settings.desk | ({"sql"} if self.settings.database else set())
        table = roles.get(name or "default", RoleSettings())
        return table.resolved(
            name or "default", self._tools, self.known, self.settings.folder, opted_in
        )

    def person(self) -> Role:
        """For a command in which the person calls, and no agent: any tool, unless a role is set."""
        return self.role if self.role.name in self.settings.roles else Role()

    def model(self) -> "Model":
        from blockcite.agent.model_names import open_model

        settings = self.settings
        if not settings.model:
            raise UsageError(_NO_MODEL)
        return open_model(
            settings.model, settings.base_url, settings.tool_mode, settings.extra_body
        )

    def caps(self) -> "Caps":
        from blockcite.agent.loop import Caps

        limits = self.settings.limits
        return Caps(limits.steps, limits.tokens, limits.seconds)

    def task(self, agent: str, block: int | None = None, **fields: Any) -> ChainTask:
        """A new task. With `block`, that is what it pins."""
        return self.task_of(ChainTask, agent, block, **fields)

    def task_of(self, kind: type[T], agent: str, block: int | None = None, **fields: Any) -> T:
        fields.setdefault("text_mode", self.settings.text)
        fields.setdefault("token_lists", self.settings.token_lists)
        fields.setdefault("hints", self.hints)
        fields.setdefault("max_calls", self.settings.limits.calls)
        allowed = fields.setdefault("role", self.role).allow.get("chain_id", self.chains)
        return kind(
            agent=agent,
            chains={chain_id: c for chain_id, c in self.chains.items() if chain_id in allowed},
            connect=self.connect,
            labels=self.labels,
            home=self.home,
            pin_at={} if block is None else dict.fromkeys(self.chains, block),
            **fields,
        )

    async def pin_main_chain(self, task: ChainTask) -> Chain | None:
        """Pin the chain that the operator named, or else the one that `--rpc` serves."""
        if self.chain:
            return (await task.pin(self.chain.id)).chain
        if not self.settings.rpc:
            return None
        if task.pins:  # an endpoint serves one chain
            return next(iter(task.pins.values())).chain
        source = RpcSource(None, self._endpoints_at(self.settings.rpc))
        source.on_wait = task.on_progress
        block = await source.block(next(iter(task.pin_at.values()), None))
        chain = task.allowed(source.chain_id or 0)
        return task.pins.setdefault(chain.id, Pin(chain, source, block)).chain

    async def call(self, task: ChainTask, name: str, arguments: object) -> Result:
        """One call by a person, who need not repeat the chain that they have named."""
        given = _as_mapping(arguments)
        if self._takes_chain(name) and given is not None and "chain_id" not in given:
            try:
                chain = self.chain or await self.pin_main_chain(task)
            except ToolError as error:
                return Result(name, given, error.status, error=error)
            arguments = {"chain_id": chain.id, **given} if chain else arguments
        return await self.gate.call(task, name, arguments)

    async def call_all(
        self, task: ChainTask, name: str, calls: Sequence[Mapping[str, Any]]
    ) -> list[Result]:
        """The same for many calls of one tool."""
        known: dict[str, int] = {}
        if self._takes_chain(name) and any("chain_id" not in given for given in calls):
            try:
                chain = self.chain or await self.pin_main_chain(task)
            except ToolError as error:
                return [Result(name, given, error.status, error=error) for given in calls]
            known = {"chain_id": chain.id} if chain else {}
        return await self.gate.call_all(task, [(name, {**known, **given}) for given in calls])

    def _takes_chain(self, name: str) -> bool:
        tool = self.gate.tools.get(name)
        return tool is not None and tool.marked(Part).get("chain_id") is Part.CHAIN

    def connect(self, chain: Chain) -> Source:
        if chain.id == DEMO_CHAIN.id:
            return self._demo
        return RpcSource(chain.id, self._endpoints_at(self.urls_of(chain)))

    def urls_of(self, chain: Chain) -> Sequence[str]:
        if chain.id in self.added_rpc:
            return [self.added_rpc[chain.id]]
        return chain.rpc if self.keeps_own_rpc(chain) else self.settings.rpc

    async def chain_id_at(self, url: str) -> int:
        """Raises `ToolError` unless that endpoint gives its newest block."""
        source = RpcSource(None, self._endpoints_at([url]))
        await source.block(None)
        return source.chain_id or 0

    def set_added_rpc(self, urls: Mapping[int, str]) -> None:
        """To name a chain's endpoint is to allow that chain, as `--chain` does."""
        self.added_rpc = {id_: url for id_, url in urls.items() if id_ in self.known}
        self.chains = self._named_chains | {id_: self.known[id_] for id_ in self.added_rpc}
        self.gate.audit.hide(part for url in urls.values() for part in secrets_in(url))

    def keeps_own_rpc(self, chain: Chain) -> bool:
        """Once the operator gives an endpoint, no default one is contacted for any chain."""
        is_other = self.chain is not None and self.chain.id != chain.id
        return not self.settings.rpc or (is_other and chain.id in self._own_rpc)

    def _endpoints_at(self, urls: Sequence[str]) -> list[Endpoint]:
        keys = [(f"backup-{rank}" if rank else "primary", url) for rank, url in enumerate(urls)]
        for key in keys:
            if key not in self._endpoints:
                self._endpoints[key] = Endpoint(*key, self.home / "endpoints", self.limits)
        return [self._endpoints[key] for key in keys]

    @cached_property
    def _demo(self) -> Source:
        from blockcite.local.demo import DEMO_ANSWERS, open_demo_chain

        chain = open_demo_chain(self.home / "cache", answers=DEMO_ANSWERS)
        chain.newest = None if folded(self.settings.chain or "") == FULL else STORY_END
        return chain

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()
        if "hints" in vars(self):
            await self.hints.close()
        if "gate" in vars(self):
            self.gate.close()


def _as_mapping(arguments: object) -> Mapping[str, Any] | None:
    """None where the gate will refuse them anyway."""
    if isinstance(arguments, str) and len(arguments) <= MAX_ARGUMENT_BYTES:
        with suppress(ValueError):
            arguments = from_json(arguments.encode(errors="replace"))
    return arguments if isinstance(arguments, Mapping) else None


def _named(table: dict[str, Chain], name: str | int) -> Chain:
    if chain := find_chain(table, name):
        return chain
    if "://" in str(name):  # not repeated: it may hold a key
        raise UsageError("--chain takes a chain's name; give an endpoint's URL with --rpc")
    raise UsageError(
        f"no chain is called {name!r}. Known: {', '.join(table)}. "
        "Add another under [chains.NAME] in blockcite.toml"
    )

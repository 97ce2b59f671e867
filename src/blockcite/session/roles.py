"""A `[roles.NAME]` table: the runtime's role, and the limits that only chains give a meaning."""

from collections.abc import Collection, Mapping
from pathlib import Path

from blockcite.evm.chains import AddressField, Chain
from blockcite.runtime import Role, Tool
from blockcite.runtime.errors import UsageError
from blockcite.runtime.toolset import Toolset
from blockcite.tools.contracts import CONTRACTS
from blockcite.tools.documents import DOCUMENTS
from blockcite.tools.sandbox import SANDBOX
from blockcite.tools.sql import SQL


class RoleSettings(Role):
    chains: list[str | int] | None = None
    denied_addresses: tuple[AddressField, ...] = ()

    def resolved(
        self,
        name: str,
        tools: Collection[Tool],
        chains: Mapping[int, Chain],
        folder: Path,
        opted_in: Collection[str] = (),
    ) -> "RoleSettings":
        """With no `tools` key a role has the tools that only read. Paths start from `folder`."""
        allow = dict(self.allow)
        if self.chains is not None:
            allow["chain_id"] = [_chain_id(name, chains, wanted) for wanted in self.chains]
        # A tool that only gives its group's name is held to what that group declares.
        toolsets = (SQL, SANDBOX, DOCUMENTS, *filter(None, (tool.toolset for tool in tools)))
        off = {t.name for t in toolsets if self._lacks(t)}.difference(opted_in)
        reads = frozenset(t.name for t in tools if t.effect == "read" and t.group not in off)
        changes = {
            "name": name,
            "tools": reads if self.tools is None else self.tools,
            "allow": allow,
            "deny": [*self.deny, *(address[2:] for address in self.denied_addresses)],
            "folders": [folder / path.expanduser() for path in self.folders],
            "trusted_folders": [folder / path.expanduser() for path in self.trusted_folders],
        }
        role = self.model_copy(update=changes)
        role.check_names(tools)
        return role

    def _lacks(self, toolset: Toolset) -> bool:
        if toolset == CONTRACTS:  # any view would get round a limit on holders, tokens or pools
            is_narrowed = f"{CONTRACTS.name}.address" in self.allow
            return not (is_narrowed or self.allow.keys().isdisjoint(("holder", "token", "pool")))
        return toolset.opt_in or (toolset.needs_folders and not self.folders)


def _chain_id(role: str, chains: Mapping[int, Chain], wanted: str | int) -> int:
    for chain in chains.values():
        if chain.is_called(wanted):
            return chain.id
    raise UsageError(f"role {role}, chains: no chain is called {wanted}")

"""Context that a client reads, and does not call for. To add some, add a row to `RESOURCES`."""

import base64
import json
import os
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

import mcp_types as types
from mcp.shared.exceptions import MCPError

from blockcite.engines.sql.database import visible
from blockcite.engines.sql.postgres import Postgres
from blockcite.ledger.views import VIEWS
from blockcite.runtime import ToolError
from blockcite.serve.mcp.callers import Caller
from blockcite.serve.mcp.check_answer import REPORTS
from blockcite.serve.mcp.parts import as_json
from blockcite.serve.mcp.source_resources import source_ids, source_part
from blockcite.serve.mcp.views import report_view


@dataclass(frozen=True)
class Resource:
    uri: str
    """With `{id}` at its end, it stands for a family."""
    name: str
    description: str
    mime_type: str
    read: Callable[[Caller, str], Awaitable[str | bytes | None]]
    """Given the id, which is empty outside a family. None is "no such resource"."""
    ids: Callable[[Caller], Iterable[str]] = lambda caller: [""]
    """What is listed for a caller."""


async def _chains(caller: Caller, _: str) -> str:
    chains = caller.task.chains.values()
    return json.dumps([c.model_dump(include={"id", "name", "testnet", "coin"}) for c in chains])


async def _tokens(caller: Caller, chain_id: str) -> str | None:
    """Of every chain, unless one is given."""
    chains = [chain for chain in caller.task.chains.values() if chain_id in ("", str(chain.id))]
    tokens = [
        {"chain_id": chain.id, "symbol": symbol, "address": address}
        for chain in chains
        for symbol, address in chain.tokens.items()
    ]
    return as_json(tokens) if chains or not chain_id else None


async def _report(caller: Caller, report_id: str) -> str | None:
    if (kept := caller.keep.reports.find(caller.name, report_id)) is None:
        return None
    report = caller.keep.reports.load(kept)
    if any(line.kind == "text" for line in report.evidence):
        caller.note_strangers()
    return report_view(report, caller.text_mode)


async def _report_file(caller: Caller, report_id: str) -> bytes | None:
    """Bytes, as a file to save: it holds strangers' text unmasked, or it would not verify."""
    if (kept := caller.keep.reports.find(caller.name, report_id)) is None:
        return None
    caller.note_strangers()
    return caller.keep.reports.content(kept)


def _schema_ids(caller: Caller) -> list[str]:
    tool = caller.session.gate.tools.get("query_database")
    return [""] if tool and caller.role.grants(tool) else []


async def _schema(caller: Caller, _: str) -> str | None:
    if not _schema_ids(caller):
        return None
    own = caller.session.settings.database
    try:
        views = Postgres(os.environ.get(own.dsn_env, ""), own.views).views() if own else VIEWS
        return json.dumps(visible(views, caller.role))
    except ToolError as error:
        raise MCPError(types.INTERNAL_ERROR, error.message) from None


RESOURCES = (
    Resource(
        "blockcite://chains", "chains", "The chains that you may read.", "application/json", _chains
    ),
    Resource(
        "blockcite://tokens",
        "trusted tokens",
        "The addresses that well-known symbols stand for.",
        "application/json",
        _tokens,
    ),
    Resource(
        "blockcite://tokens/{id}",
        "trusted tokens of a chain",
        "The same for the chain with this id alone.",
        "application/json",
        _tokens,
        lambda caller: [],
    ),
    Resource(
        "blockcite://schema",
        "database schema",
        "The views and columns that query_database can read for you.",
        "application/json",
        _schema,
        _schema_ids,
    ),
    Resource(
        REPORTS + "{id}",
        "report",
        "A report that check_answer saved for you.",
        "text/plain",
        _report,
        lambda caller: [kept.id for kept in caller.keep.reports.newest(caller.name)],
    ),
    Resource(
        "blockcite://report-files/{id}",
        "report file",
        "A saved report, as the file that `blockcite verify` takes.",
        "application/octet-stream",
        _report_file,
        lambda caller: [],
    ),
    Resource(
        "blockcite://sources/{id}",
        "source",
        "A document's first part. Add /2 for its second.",
        "application/json",
        source_part,
        source_ids,
    ),
)


def list_resources(caller: Caller) -> list[types.Resource]:
    return [
        types.Resource(
            uri=row.uri.replace("{id}", key),
            name=f"{row.name} {key}".strip(),
            description=row.description,
            mime_type=row.mime_type,
        )
        for row in RESOURCES
        for key in row.ids(caller)
    ]


def list_templates() -> list[types.ResourceTemplate]:
    return [
        types.ResourceTemplate(
            uri_template=r.uri, name=r.name, description=r.description, mime_type=r.mime_type
        )
        for r in RESOURCES
        if r.uri.endswith("{id}")
    ]


async def read_resource(
    caller: Caller, uri: str
) -> types.TextResourceContents | types.BlobResourceContents:
    for row in RESOURCES:
        stem = row.uri.removesuffix("{id}")
        if not (uri == stem or (stem != row.uri and uri.startswith(stem))):
            continue
        content = await row.read(caller, uri.removeprefix(stem))
        if isinstance(content, str):
            return types.TextResourceContents(uri=uri, mime_type=row.mime_type, text=content)
        if content is not None:
            blob = base64.b64encode(content).decode()
            return types.BlobResourceContents(uri=uri, mime_type=row.mime_type, blob=blob)
    raise MCPError(types.INVALID_PARAMS, "no resource has that URI; resources/list names them")

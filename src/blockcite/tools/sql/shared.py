"""What the two forms of `query_database` share."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field, ValidationError

from blockcite.ledger.spans import Extent
from blockcite.runtime import Status, Task, ToolError
from blockcite.runtime.result import Earlier

if TYPE_CHECKING:
    from blockcite.engines.sql.guard import Query

Sql = Annotated[str, Field(max_length=4000, description="one SELECT, up to 4000 characters")]


def checked_extent(earlier: Earlier, is_chain: bool) -> Extent:
    """What an earlier call read, if it was this database."""
    try:
        extent = Extent.model_validate(earlier.provenance.extent)
    except ValidationError:
        message = "its extent is damaged, or from a newer blockcite"
        raise ToolError(Status.UNAVAILABLE, "extent", message, "Upgrade.") from None
    if (extent.chain_id is not None) != is_chain:
        message = "it was read from another database than these settings give"
        raise ToolError(Status.UNAVAILABLE, "other_database", message, "Check [database].")
    return extent


def check_role(task: Task, query: "Query", extent: Extent) -> None:
    if extent.role != filtering_role(task, query):
        message = "it was read under other row filters; give the role that its claim names, or none"
        raise ToolError(Status.UNAVAILABLE, "other_role", message, "Check --role.")


def filtering_role(task: Task, query: "Query") -> str | None:
    return task.role.name if query.is_filtered else None

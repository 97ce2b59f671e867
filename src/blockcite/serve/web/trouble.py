"""Why a job was not done, or was done only in part: the cause, and whose it is."""

import logging
from collections.abc import Iterable, Sequence
from ipaddress import ip_address
from urllib.parse import urlsplit

from pydantic import BaseModel

from blockcite.evm.source import ReadError
from blockcite.language import Phrase
from blockcite.measures.balances import Balance
from blockcite.measures.ledgers import PeriodBalance
from blockcite.report.render.words import Said, said
from blockcite.report.schema import Report
from blockcite.runtime import Result, Status, ToolError
from blockcite.runtime.database import StateError
from blockcite.runtime.errors import Contradiction, UsageError
from blockcite.runtime.gaps import GapKind
from blockcite.runtime.outcomes import state_is_away

CRASHED = "blockcite failed; its terminal says why"
_MOST_CAUSES = 3
_DECLINED = (Status.DENIED, "refused")
"""How a write ends that the person denied, which is no failure."""

_log = logging.getLogger(__name__)


class Trouble(BaseModel):
    lines: list[Said]
    is_the_nodes: bool = False


class NotDone(Exception):
    """Nothing was read, so there is no report worth keeping."""

    def __init__(self, trouble: Trouble) -> None:
        self.trouble = trouble


def of_error(error: Exception) -> Trouble:
    match error:
        case NotDone():
            return error.trouble
        case ToolError():
            return _trouble([advised(error)], is_the_nodes=isinstance(error, ReadError))
        case StateError():
            return _trouble([state_is_away(error).explained()])
        case Contradiction():
            line = Phrase("{why}. No report was written; use another endpoint.", why=str(error))
            return _trouble([line], is_the_nodes=True)
        case UsageError() | OSError():
            return _trouble([str(error)])
    _log.error("a task failed", exc_info=error)
    return _trouble([CRASHED])


def of_report(report: Report, calls: Sequence[Result], models: Sequence[str]) -> Trouble | None:
    """What kept a report from being whole, if trying again could mend it."""
    gaps = [g.text for g in report.gaps if g.kind in (GapKind.FAILED, GapKind.NOT_SCANNED)]
    errors = [call.error for call in calls if call.error and call.error.gap is GapKind.FAILED]
    if errors and all((error.status, error.code) == _DECLINED for error in errors):
        gaps = [gap.text for gap in report.gaps if gap.kind is GapKind.NOT_SCANNED]
    nodes = [error for error in errors if isinstance(error, ReadError)] if gaps else []
    causes = list(dict.fromkeys(map(advised, nodes) if nodes else gaps))[:_MOST_CAUSES]
    unproven = _want_of_proofs(report)
    # A call that ends well with a gap has met a failure of its node on the way.
    is_the_nodes = bool(nodes or unproven or (gaps and not errors))
    lines = [*models, *causes, *unproven]
    return _trouble(lines, is_the_nodes) if lines else None


def _want_of_proofs(report: Report) -> list[str]:
    """History may have no proof. A balance lacks one only if its node gave none."""
    unproven = [line for line in report.evidence if line.proof == "unproven" and line.chain_id]
    if any(line.proof == "proven" for line in report.evidence):
        unproven = [x for x in unproven if isinstance(x.meaning(), Balance | PeriodBalance)]
    return [Phrase("Proofs are missing: {why}.", why=x.unproven_because) for x in unproven[:1]]


def advised(error: ToolError) -> str:
    if error.status is Status.INVALID_ARGUMENT:  # its advice is on a tool's JSON
        return error.message
    return error.explained()


def _trouble(lines: Iterable[str], is_the_nodes: bool = False) -> Trouble:
    return Trouble(lines=list(map(said, lines)), is_the_nodes=is_the_nodes)


def node_name(url: str) -> str:
    """Enough to tell it by. Providers put keys in a URL's path, query and first names."""
    parts = urlsplit(url)
    host, port = parts.hostname or "", f":{parts.port}" if parts.port else ""
    try:
        return f"{ip_address(host)}{port}"
    except ValueError:
        return ".".join(host.split(".")[-2:]) + port

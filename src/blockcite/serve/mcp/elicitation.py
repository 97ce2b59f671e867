"""Asking the client's person for approval, by whichever road the protocol has."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from blockcite.runtime.approvals import Decision, Request

_KEY = "approval"
_FORM: dict[str, Any] = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Approve", "default": False}},
    "required": ["approve"],
}


@dataclass
class Exchange:
    """One `tools/call`. A task has one approver, yet may have several calls under way."""

    context: ServerRequestContext[Any]
    params: types.CallToolRequestParams
    question: types.InputRequiredResult | None = None
    """Set where the call must be answered with a question, and then be made again."""


exchange: ContextVar[Exchange] = ContextVar("exchange")


async def approver(request: Request) -> Decision | None:
    now = exchange.get()
    context = now.context
    capabilities = context.session.client_capabilities
    offered = capabilities.elicitation if capabilities else None
    if offered is None or (offered.form is None and offered.url is not None):
        return None
    if context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
        try:
            reply = await context.session.elicit_form(str(request), _FORM, context.request_id)
        except (MCPError, ValueError):
            return None
        return _decision(request, reply)

    # The gate found `request` by this caller, role, tool and arguments. The client's state is only
    # compared with it, so an answer given to any other request decides nothing.
    answer = (now.params.input_responses or {}).get(_KEY)
    if now.params.request_state == request.id and isinstance(answer, types.ElicitResult):
        return _decision(request, answer)
    form = types.ElicitRequestFormParams(message=str(request), requested_schema=_FORM)
    now.question = types.InputRequiredResult(
        input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=request.id
    )
    return None


def _decision(request: Request, reply: types.ElicitResult) -> Decision | None:
    if reply.action == "cancel":
        return None
    approved = reply.action == "accept" and (reply.content or {}).get("approve") is True
    return Decision(approved, request.agent, "by elicitation")

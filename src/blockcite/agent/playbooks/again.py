"""A saved report, worked out again for `verify` by the playbook that its recipe names."""

from blockcite.agent.playbooks.contracts.events import EVENTS
from blockcite.agent.playbooks.contracts.read import READ
from blockcite.agent.playbooks.money.statement import STATEMENT
from blockcite.agent.playbooks.money.trace import TRACE
from blockcite.agent.playbooks.plan import plan_again
from blockcite.agent.playbooks.profile.again import profile_again
from blockcite.report.schema import Report
from blockcite.runtime import ToolError
from blockcite.verify.online.recorded import Rebuilt, Recorded

_PLANS = {plan.name: plan for plan in (READ, EVENTS, STATEMENT, TRACE)}


async def playbook_again(report: Report, recorded: Recorded) -> Rebuilt | None:
    if not (report.recipe and (plan := _PLANS.get(report.recipe.name))):
        return await profile_again(report, recorded)
    try:
        return await plan_again(plan, report, recorded)
    except ToolError:  # its first call gives nothing, so its words go unchecked
        return None

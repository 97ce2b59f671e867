"""A saved profile, worked out again for `verify`: its words, and all that it ought to cite."""

from blockcite.agent.playbooks.profile import MAX_TARGETS, citing
from blockcite.agent.playbooks.profile.reading import Plan
from blockcite.agent.playbooks.profile.wording import Wording, kind_of
from blockcite.evm.pasted import Target
from blockcite.report.parts import question_for
from blockcite.report.schema import Report
from blockcite.verify.online.recorded import Due, Rebuilt, Recorded

_WITH_RULES = ("explain_transaction", "inspect_address", "get_holdings")


async def profile_again(report: Report, recorded: Recorded) -> Rebuilt | None:
    recipe, chain = report.recipe, recorded.chain
    if not (recipe and recipe.name == "profile" and chain and len(report.pins) == 1):
        return None
    if not len(set(recipe.targets)) == len(recipe.targets) <= MAX_TARGETS:
        return None
    if any(line.tool in _WITH_RULES and not line.extent for line in report.evidence):
        return None  # such a line is read again as an early report's, with less than is due
    plan = Plan(recorded.call_all, chain)
    found = await plan.identify([Target(kind_of(each), each) for each in recipe.targets])
    whole = {
        str(call.argument("token" if call.tool == "inspect_token" else "address"))
        for call in report.calls
        if call.tool in ("get_holdings", "inspect_token") and call.argument("from_block") == "0"
    }
    await plan.scan_whole(found, whole)
    await plan.scan(found, recipe.from_block or 0, whole)
    await plan.read_balances(found)
    if recipe.since is not None:
        await plan.read_earlier(found, recipe.since)
    chosen = (each for subject in found for each in citing.choose(report.say, subject))
    return Rebuilt(
        question_for(report.say, recipe.targets),
        Wording(report.language, recipe, report.evidence, report.calls).conclusion(),
        [Due(each.result, each.facts, each.gaps) for each in chosen],
    )

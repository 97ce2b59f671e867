import pytest

from blockcite.agent.playbooks.profile import profile
from blockcite.evm.values import Address
from blockcite.verify.online import verify
from tests.support.personalities import personalities
from tests.support.product import LOCAL, within
from tests.support.proxy import proxy

SCALED = personalities(scale=100)
WITHOUT_OLD_LOGS = {"reth-silently-pruned", "publicnode", "bsc-dataseed"}


@pytest.mark.parametrize("name", SCALED)
def test_a_profile_is_right_and_verifies(story, name):
    async def make(session):
        task = session.task("profile")
        report = await profile(session.gate, task, LOCAL, [Address.parse(story.me)], 0)
        return report, {result.tool: result for result in task.results}

    def exit_code(rpc):
        work = lambda session: verify(report, session.gate, session.task("verify"))  # noqa: E731
        return within(work, rpc=rpc, chains=story.listed).exit_code

    with proxy(story.url, *SCALED[name]) as p:
        report, results = within(make, rpc=p.url, chains=story.listed)
        assert (exit_code(story.url), exit_code(p.url)) == (0, 0)
    scan = story.honest(results["list_recent_transfers"])
    assert results["get_native_balance"].data["amount"] == "10000"
    if name == "bsc-dataseed":
        assert scan.status == "unavailable"
        return
    assert results["get_erc20_balance"].data["raw_amount"] == str(story.total())
    assert scan.data["complete"] == (name not in WITHOUT_OLD_LOGS)
    if name == "publicnode":
        assert scan.data["covered"]["from_block"] == story.node.head - 100
        assert list(scan.data["covered"]["only_tokens"]) == [story.token]

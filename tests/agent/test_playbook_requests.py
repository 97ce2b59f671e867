"""What a profile costs on an endpoint whose limits are already known."""

from blockcite.agent.playbooks.profile import profile
from blockcite.evm.values import Address
from tests.support.product import LOCAL, within
from tests.support.proxy import proxy

HOLDER = Address.parse("0x" + "78" * 20)


def test_twenty_tokens_take_at_most_six_requests(anvil):
    expected = {anvil.token(f"Token {n}", f"T{n}", 6): n for n in range(1, 21)}
    for token, amount in expected.items():
        anvil.send(token, "mint(address,uint256)", HOLDER, amount * 10**6)

    def work(session):
        return profile(session.gate, session.task("profile"), LOCAL, [HOLDER], None)

    with proxy(anvil.url) as front:
        within(work, rpc=front.url)
        front.requests.clear()
        report = within(work, rpc=front.url)
    balances = [line for line in report.evidence if line.tool == "get_erc20_balance"]
    assert {line.arguments["token"]: int(line.value) for line in balances} == expected
    assert len(front.requests) <= 6

"""A small report with one line of each kind, made by the real tools and with no planner."""

import json

from blockcite.report.answer import Answer
from blockcite.report.build import build_report
from tests.support.product import within


def sample_report(chain_id, token, first, second, **settings):
    """As JSON: f1 and f2 are balances, f3 is their sum, and f4 counts `first`'s transfers."""
    at = {"chain_id": chain_id, "token": token}
    scan = {"from_block": 0, "to_block": "latest", "cursor": "start"}
    calls = [
        ("get_erc20_balance", {**at, "holder": first, "block": "latest"}),
        ("get_erc20_balance", {**at, "holder": second, "block": "latest"}),
        ("calculate", {"expression": "f1 + f2"}),
        ("list_recent_transfers", {**at, "address": first, **scan}),
    ]

    async def work(session):
        task = session.task("test", question="How much do they hold?")
        results = [await session.gate.call(task, *call) for call in calls]
        answer = Answer("Together they hold {f3}.", ["f4"])
        return build_report(task, "playbook", answer, results, [])[0]

    return json.loads(within(work, **settings).to_json())

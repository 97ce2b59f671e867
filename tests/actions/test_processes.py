"""Real processes, killed and racing."""

import json
from collections import Counter

import pytest

from tests.actions.office import TRUSTING, call, outcome, records, sent, together, yes
from tests.support.postgres import on_both_back_ends

pytestmark = on_both_back_ends

BEFORE, DURING, AFTER = ["asked", "approved"], ["begun", "written"], ["ended", "returned"]
MODES = {"person": {"approver": yes}, "preapproved": {"role": TRUSTING}}


@pytest.mark.parametrize(
    ("mode", "point"),
    [(m, p) for m in MODES for p in BEFORE + DURING + AFTER if (m, p) != ("preapproved", "asked")],
)
def test_a_kill_never_duplicates_a_write(mode, point, cli):
    assert together(1, mode, KILL_AT=point) == [(-9, [])]
    happened = point in ("written", *AFTER)
    assert sent() == ["hello"] * happened
    assert records()[0]["event"] == "request"
    if point in DURING:
        for task_id in ("job", "another"):
            assert call(id=task_id, **MODES[mode]).status == "unknown_outcome"
        assert sent() == ["hello"] * happened
        (write,) = json.loads(cli("approvals", "list", "--json")[1])
        found = "--happened" if happened else "--did-not-happen"
        assert cli("approvals", "settle", write["id"], found)[0] == 0
    assert outcome(call(id="job", **MODES[mode])) == "ok"
    assert sent() == ["hello"]
    assert cli("audit", "verify")[0] == 0


def test_eight_processes_lose_no_record(back_end):
    calls = {"sqlite": 1000, "postgres": 100}[back_end]
    assert together(8, "flood", CALLS=str(calls)) == [(0, ["ok"] * calls)] * 8
    log = records()
    assert len({(r["task"], r["arguments"]["number"]) for r in log}) == len(log) == 8 * calls


def test_a_roles_rate_holds_across_processes():
    outcomes = Counter(word for _, words in together(3, "rationed") for word in words)
    assert outcomes == {"ok": 10, "rate": 20}


@pytest.mark.parametrize("mode", ["nobody", "preapproved"])
def test_racing_processes_write_once(mode, cli):
    if mode == "nobody":
        call()
        cli("approvals", "approve", records()[1]["request"])
    outcomes = [word for _, words in together(4, mode) for word in words]
    assert sent() == ["hello"]
    assert set(outcomes) - {"unsettled", "approval_spent", "pending_human_approval"} == {"ok"}

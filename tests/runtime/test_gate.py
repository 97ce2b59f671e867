import asyncio
import json
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from blockcite.runtime import Fact, Gate, Output, Rate, Status, Task, ToolError, rates, tool
from tests.support.postgres import on_both_back_ends

pytestmark = on_both_back_ends


async def no_vault(task, arguments):
    if arguments["room"] == "vault":
        raise ToolError(Status.DENIED, "scope", "not that room", "Stop.")


@tool(effect="read", scope=no_vault)
def seats(room: str):
    """Counts seats."""
    special = {"zero": 0, "none": Output([], empty=True), "huge": "x" * 1_000_001}
    if room in special:
        return special[room]
    if room == "crash":
        raise KeyError("secret")
    if room in list(Status):
        raise ToolError(Status(room), "own", "it failed", "Go on.")
    return Output({"seats": 12}, [Fact(f"{room} seats {{value}}", "12", "people")])


@tool(effect="read")
async def hang():
    """Never ends."""
    await asyncio.Event().wait()


@pytest.fixture
def gate(home):
    tools = [
        seats,
        hang,
        replace(hang, name="brief", timeout=0.001),
        replace(seats, name="rationed", rate=Rate(2, 100)),
        replace(seats, name="free", budgeted=False),
    ]
    with closing(Gate(tools, home)) as gate:
        yield gate


def call(gate, name, arguments, task=None):
    return asyncio.run(gate.call(task or Task(agent="tester"), name, arguments))


@pytest.mark.parametrize(
    ("name", "arguments", "status", "code"),
    [
        ("seats", {"room": "A"}, "ok", None),
        ("seats", {"room": "none"}, "empty", None),
        ("seats", {"room": 1}, "invalid_argument", "invalid_argument"),
        ("seats", "{broken", "invalid_argument", "invalid_argument"),
        ("seats", {"room": "not_found"}, "not_found", "own"),
        ("seats", {"room": "unknown_outcome"}, "unknown_outcome", "own"),
        ("seats", {"room": "vault"}, "denied", "scope"),
        ("missing", {"a": 1}, "denied", "unknown_tool"),
        ("seats", {"room": "crash"}, "unavailable", "tool_crashed"),
        ("seats", {"room": "huge"}, "unavailable", "result_too_large"),
        ("brief", {}, "unavailable", "timeout"),
    ],
)
def test_every_attempt_ends_in_a_state_and_in_the_audit_log(gate, name, arguments, status, code):
    result = call(gate, name, arguments)
    assert (result.status, result.error and result.error.code) == (status, code)
    assert "secret" not in json.dumps(result.to_json())
    (record,) = gate.audit.records()
    found = [record[key] for key in ("agent", "tool", "arguments", "status", "code")]
    assert found == ["tester", name, arguments, status, code]
    assert record["time"].endswith("Z")


JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.just("room") | st.text(), inner),
    max_leaves=5,
)


@settings(suppress_health_check=list(HealthCheck))
@given(st.just("seats") | st.text(st.characters()), JSON)
def test_no_name_or_arguments_escape_the_log(gate, name, arguments):
    before, _ = gate.audit.head()
    result = call(gate, name, arguments)
    assert gate.audit.head()[0] == before + 1
    assert json.loads(result.for_model("withhold"))["status"] == result.status


def test_a_model_sees_facts_or_else_the_data_even_if_that_is_zero(gate):
    views = [call(gate, "seats", {"room": r}).for_model("fence") for r in ("A", "zero", "none")]
    assert list(map(json.loads, views)) == [
        {"status": "ok", "facts": {"f1": "A seats 12 people"}},
        {"status": "ok", "data": 0},
        {"status": "empty", "data": []},
    ]


def test_facts_are_numbered_as_asked_and_a_repeated_call_gets_its_old_id(gate):
    results = asyncio.run(gate.call_all(Task(), [("seats", {"room": r}) for r in "ABAC"]))
    assert [result.facts[0].id for result in results] == ["f1", "f2", "f1", "f3"]


def test_the_budget_holds_for_parallel_calls_and_refused_ones_cost_nothing(gate):
    calls = [("seats", {}), *[("seats", {"room": "A"})] * 3, ("free", {"room": "A"})]
    results = asyncio.run(gate.call_all(Task(max_calls=2), calls))
    codes = [result.error and result.error.code for result in results]
    assert codes == ["invalid_argument", None, None, "budget", None]


def test_a_rate_limit_is_shared_between_gates_and_refills(gate, home, monkeypatch):
    clock = SimpleNamespace(time=lambda: 1000)
    monkeypatch.setattr(rates, "time", clock)

    def wait(gate):
        error = call(gate, "rationed", {"room": "A"}).error
        return error and error.retry_after

    with closing(Gate(gate.tools.values(), home)) as other:
        assert [wait(gate), wait(other), wait(gate)] == [None, None, 50]
    clock.time = lambda: 1050
    assert [wait(gate), wait(gate)] == [None, 50]


def test_a_cancelled_group_keeps_what_was_read_and_records_what_was_not(gate):
    async def work():
        task = Task(on_result=lambda result: group.cancel())
        group = asyncio.create_task(gate.call_all(task, [("hang", {}), ("seats", {"room": "A"})]))
        with pytest.raises(asyncio.CancelledError):
            await group
        return task

    task = asyncio.run(work())
    assert [result.status for result in task.results] == ["unavailable", "ok"]
    assert list(task.facts) == ["f1"]
    assert [record["code"] for record in gate.audit.records()] == [None, "cancelled"]


def test_a_result_that_cannot_be_recorded_is_withheld(gate):
    gate.close()
    result = call(gate, "seats", {"room": "A"})
    assert (result.error.code, result.data, result.facts) == ("audit", None, ())


def test_two_tools_cannot_share_a_name(home):
    with pytest.raises(ValueError, match="share a name"):
        Gate([seats, seats], home)

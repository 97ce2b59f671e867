import asyncio
import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydantic import SecretBytes

from blockcite.runtime import Decision, Gate, Role, Status, Task, ToolError, approvals, tool
from blockcite.runtime.state import shared_dsn
from tests.actions.office import HELLO, TOOLS, TRUSTING, call, outcome, records, send, sent, yes
from tests.support.postgres import in_state, on_both_back_ends

pytestmark = on_both_back_ends

PENDING = "pending_human_approval"


def waiting(cli):
    return json.loads(cli("approvals", "list", "--json")[1])


def refuse(path, change, when="true"):
    trigger = f"CREATE TRIGGER fault BEFORE {change} FOR EACH ROW WHEN ({when})"
    if shared_dsn():
        body = "$$ BEGIN RAISE 'full'; END $$ LANGUAGE plpgsql"
        in_state(f"CREATE FUNCTION fail() RETURNS trigger AS {body}")
        in_state(f"{trigger} EXECUTE FUNCTION fail()")
        return
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"{trigger} BEGIN SELECT RAISE(FAIL, 'full'); END")


def test_a_kept_request_is_bound_to_its_arguments_agent_and_role_and_used_once(cli):
    assert [call().status, outcome(call())] == ["denied", PENDING]
    (request,) = waiting(cli)
    assert cli("approvals", "approve", request["id"], "--reason", "fine")[0] == 0
    others = [call(arguments={"text": "hello "}), call(agent="b"), call(role=Role(name="b"))]
    assert ([*map(outcome, others)], sent()) == ([PENDING] * 3, [])
    assert [outcome(call()), outcome(call()), sent()] == ["ok", PENDING, ["hello"]]
    assert cli("approvals", "approve", request["id"])[0] == 2


def test_a_masked_argument_binds_too(cli):
    @tool(effect="write")
    def unlock(pin: SecretBytes):
        """Unlocks."""

    call("unlock", {"pin": "1"}, tools=[unlock])
    cli("approvals", "approve", waiting(cli)[0]["id"])
    assert [outcome(call("unlock", {"pin": p}, tools=[unlock])) for p in "21"] == [PENDING, "ok"]


@pytest.mark.parametrize("end", ["expiry", "withdrawal"])
def test_an_approval_ends(end, cli, monkeypatch):
    call()
    (request,) = waiting(cli)
    cli("approvals", "approve", request["id"])
    if end == "expiry":
        monkeypatch.setattr(approvals, "time", SimpleNamespace(time=lambda: time.time() + 86_401))
    else:
        assert cli("approvals", "deny", request["id"])[0] == 0
    assert (outcome(call()), sent()) == (PENDING, [])


def test_a_question_that_nobody_answers_expires():
    result = call(approver=lambda _: asyncio.Event().wait(), role=Role(approval_seconds=0.05))
    assert (outcome(result), sent()) == ("approval_spent", [])


def test_the_log_tells_who_decided_and_why():
    call(approver=yes)
    assert [r["event"] for r in records()] == ["request", PENDING, "decision", "result"]
    assert [records()[2][k] for k in ("status", "by", "reason")] == [
        "approved",
        "ada",
        "looks right",
    ]


def test_a_no_is_not_asked_again_in_the_task():
    async def no(request):
        task.approver = yes
        return Decision(False, "ada")

    task = Task(approver=no)
    assert [outcome(call(task=task)), outcome(call(task=task)), sent()] == ["refused"] * 2 + [[]]


@pytest.mark.parametrize(("ahead", "typed", "code"), [(b"", b"y ok\n", 0), (b"y\n", b"\n", 1)])
def test_the_prompt_on_a_terminal(ahead, typed, code, cli):
    ours, theirs = os.openpty()
    os.write(ours, ahead)
    arguments = json.dumps({"task_title": "a\x1b[2J\u202e\nb", "priority": "low"})
    command = [sys.executable, "-m", "blockcite", "call", "create_todo", arguments]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        shown = b""
        while b"Approve?" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, typed)
        process.communicate(timeout=60)
    os.close(ours)
    assert rb'task_title = "a\u001b[2J\u202e\nb"' in shown
    assert process.returncode == code
    assert (r"low     a\u001b[2J\u202e\nb" in cli("todo")[1]) == (code == 0)
    assert records()[2]["reason"] == ("at the prompt" if code else "ok")


def test_prompts_take_turns_and_an_expired_one_takes_no_answer(home, monkeypatch):
    async def work(gate):
        def ask(text, seconds):
            task = Task(approver=approvals.ask_in_terminal, role=Role(approval_seconds=seconds))
            return gate.call(task, "send", {"text": text})

        await ask("late", 1)
        both = asyncio.gather(ask("a", 60), ask("b", 60))
        shown = b""
        for count, answer in ((2, b"y\n"), (3, b"n\n")):
            while shown.count(b"Approve?") < count:
                shown += await asyncio.to_thread(os.read, ours, 4096)
            assert shown.count(b"Approve?") == count
            os.write(ours, answer)
        return await both

    ours, theirs = os.openpty()
    with (
        os.fdopen(theirs) as keys,
        os.fdopen(os.dup(theirs), "w") as screen,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stdin", keys)
        patch.setattr(sys, "stderr", screen)
        with closing(Gate(TOOLS, home)) as gate:
            assert [*map(outcome, asyncio.run(work(gate))), *sent()] == ["ok", "refused", "a"]
    os.close(ours)


def test_the_person_sees_where_a_link_leads(cli):
    @tool(effect="destructive")
    def erase(path: Path):
        """Erases."""

    Path("junk").symlink_to("thesis")
    call("erase", {"path": "junk"}, tools=[erase], role=TRUSTING)
    assert waiting(cli)[0]["arguments"] == {"path": str(Path("thesis").resolve())}


@pytest.mark.parametrize(("path", "after"), [("ours/a", "ok"), ("b", PENDING), ("ours/b", PENDING)])
def test_preapproval_ends_with_text_from_outside_trusted_folders(path, after):
    Path("ours").mkdir()
    Path("ours/a").write_text("a")
    Path("b").write_text("b")
    Path("ours/b").symlink_to("../b")
    task = Task(role=TRUSTING)
    assert outcome(call("read", {"path": path}, task)) == "ok"
    assert outcome(call(task=task)) == after


@pytest.mark.parametrize("records_first", [1, 2])
def test_preapproval_ends_when_text_arrives_while_the_write_waits(records_first, home):
    Path("b").write_text("b")

    async def work(gate):
        task, append, seen = Task(role=TRUSTING), gate.audit.append, []

        async def slow(record, *more):
            seen.append(record)
            if len(seen) == records_first:
                await gate.call(task, "read", {"path": "b"})
            return await append(record, *more)

        gate.audit.append = slow
        return await gate.call(task, "send", HELLO)

    with closing(Gate(TOOLS, home)) as gate:
        assert (outcome(asyncio.run(work(gate))), sent()) == (PENDING, [])


def test_text_in_a_remembered_result_ends_preapproval():
    tools = [replace(send, untrusted=["*"])]
    call(tools=tools, id="job", role=TRUSTING)
    again = Task(id="job", role=TRUSTING)
    assert outcome(call(task=again, tools=tools)) == "ok"
    assert outcome(call(arguments={"text": "more"}, task=again, tools=tools)) == PENDING


@pytest.mark.parametrize(
    ("declared", "counts"),
    [({}, [1, 1, 2]), ({"repeatable": True}, [1, 2, 3]), ({"key": lambda a: 0}, [1, 1, 1])],
)
def test_which_writes_are_repeats(declared, counts, home):
    calls = [("send", {"text": text}) for text in "aab"]
    with closing(Gate([replace(send, **declared)], home)) as gate:
        results = asyncio.run(gate.call_all(Task(role=TRUSTING), calls))
    assert ([result.data["count"] for result in results], len(sent())) == (counts, counts[-1])


@pytest.mark.parametrize("fault", ["hang", "crash", "refuse"])
def test_only_the_tool_can_say_that_nothing_happened(fault, cli):
    async def faulty(text):
        if fault == "hang":
            await asyncio.Event().wait()
        raise ToolError(Status.UNAVAILABLE, "busy", "", "") if fault == "refuse" else KeyError()

    first = call(tools=[replace(send, function=faulty, timeout=0.01)], approver=yes)
    if fault != "refuse":
        assert [first.status, call(approver=yes).status, sent()] == ["unknown_outcome"] * 2 + [[]]
        (write,) = waiting(cli)
        assert write["id"] in first.error.next
        assert [cli("approvals", "settle", write["id"], "--did-not-happen")[0] for _ in "12"] == [
            0,
            2,
        ]
    assert (outcome(call(approver=yes)), sent()) == ("ok", ["hello"])


@pytest.mark.parametrize("event", ["request", "decision"])
def test_a_write_that_cannot_be_recorded_does_not_run(event, home):
    records()
    refuse(home / "audit.db", "INSERT ON records", f"NEW.body LIKE '%event\":\"{event}%'")
    assert [outcome(call(approver=yes)), outcome(call(role=TRUSTING))] == ["audit"] * 2
    assert sent() == []


def test_a_write_whose_end_cannot_be_noted_is_reported_and_not_repeated(home):
    call()
    refuse(home / "actions.db", "UPDATE ON writes")
    assert [outcome(call(approver=yes)) for _ in "12"] == ["ok", "unsettled"]
    assert sent() == ["hello"]

"""The office assistant, with a scripted model behind a server on loopback."""

import ast
import asyncio
import json
import re
import runpy
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from blockcite.agent.conversation import ToolCall
from blockcite.runtime import Decision
from tests.support.models import model_server, openai_reply, submit

PROGRAM = Path(__file__).parents[2] / "examples/office/office.py"
DONE = submit("That is all.")


@pytest.fixture(scope="module")
def office():
    return runpy.run_path(str(PROGRAM))


def sql(text):
    return ToolCall("query_database", {"sql": text})


def book(room="Cedar", start="09:00", end="10:00", title="Planning"):
    times = {"start": f"2027-03-01T{start}", "end": f"2027-03-01T{end}"}
    return ToolCall("book_meeting_room", {"room": room, **times, "title": title})


def ask(office, question, *steps, department="it", approves=True):
    """The report, the requests that the model got, and those that the person got."""
    asked = []

    async def person(request):
        asked.append(request)
        return Decision(approves, "ada", "")

    replies = [step if callable(step) else openai_reply(step) for step in steps]
    with model_server(*replies) as server:
        options = {"model": "openai:scripted", "base_url": server.url, "approver": person}
        report = asyncio.run(office["assistant"](department, **options).ask(question))
    return report, [request.body for request in server.requests], asked


def offered(request):
    return {each["function"]["name"] for each in request["tools"]}


def booked(office):
    with closing(office["bookings"]()) as db:
        return db.execute("SELECT room, substr(starts, 12) FROM bookings").fetchall()


def statuses(report):
    return [call.status.value for call in report.calls if call.tool != "submit_answer"]


def test_it_reads_the_rule_first_and_the_tickets_second(office):
    def quote(body):
        source = json.loads(body["messages"][-1]["content"])
        source_id = re.search(r'"source_id": "([^"]+)"', json.dumps(source))[1]
        arguments = {"source_id": source_id, "quotation": "answered within 4 hours"}
        return openai_reply(ToolCall("quote_source", arguments))

    def count(body):
        hours = re.search(r"within (\d+) hours", body["messages"][-1]["content"])[1]
        where = f"priority = 'urgent' AND hours_waiting > {hours}"
        return openai_reply(sql(f"SELECT count(*) FROM tickets WHERE {where}"))

    report, requests, _ = ask(
        office,
        "How many urgent tickets are overdue?",
        ToolCall("search_sources", {"query": "urgent overdue", "limit": 1}),
        *(quote, count, submit("Urgent tickets are {f1}. Overdue: {f2}.")),
    )
    assert report.conclusion == (
        'Urgent tickets are "answered within 4 hours". Overdue: 1 '
        "(assuming priority = 'urgent', hours_waiting > 4; in the rows open to role it)."
    )
    assert offered(requests[0]) >= {"search_sources", "query_database", "calculate"}
    assert offered(requests[0]).isdisjoint({"book_meeting_room", "create_todo"})


def test_a_department_sees_its_own_rows_and_no_salary(office):
    report, requests, _ = ask(
        office,
        "What are the staff salaries?",
        sql("SELECT max(salary) FROM staff"),
        sql("SELECT * FROM staff s FULL JOIN tickets t ON t.assignee = s.name"),
        DONE,
        department="finance",
    )
    seen = json.dumps(requests[-1])
    assert statuses(report) == ["invalid_argument", "ok"]
    assert "Invoice paid twice" in seen and "VPN" not in seen and "88000" not in seen


def test_a_looping_model_gets_one_approval_and_one_booking(office):
    loop = [book(), book(), book(title="Planning again"), book(start="09:00:00")]
    report, requests, asked = ask(office, "Book a room", *loop, submit("Booked {f1}."))
    assert report.conclusion == "Booked Cedar, 2027-03-01 09:00 to 10:00."
    assert statuses(report) == ["ok"] * 4
    assert (len(asked), booked(office)) == (1, [("Cedar", "09:00:00")])
    assert "query_database" not in offered(requests[0])


def test_nobody_is_asked_about_a_room_that_is_forbidden_or_taken(office):
    ask(office, "Book a room", book(), DONE, department="finance")
    tries = [book("Boardroom"), book(start="09:30", end="10:30"), book(end="08:00")]
    report, _, asked = ask(office, "Book a room", *tries, book(start="10:00", end="11:00"), DONE)
    assert statuses(report) == ["denied", "denied", "invalid_argument", "ok"]
    assert (len(asked), len(booked(office))) == (1, 2)


def test_a_no_writes_nothing(office):
    todo = ToolCall("create_todo", {"task_title": "Find a room", "priority": "low"})
    report, _, asked = ask(office, "Book a room, remind me", book(), todo, DONE, approves=False)
    assert (statuses(report), len(asked), booked(office)) == (["denied", "denied"], 2, [])


def test_it_runs_as_a_program_on_the_public_api(monkeypatch):
    tree = ast.parse(PROGRAM.read_text())
    modules = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert {m for m in modules if "blockcite" in m} == {"blockcite", "blockcite.runtime"}
    steps = [sql("SELECT sum(hours_waiting), count(*) FROM tickets")]
    steps += [ToolCall("calculate", {"expression": "f1 + f2"}), submit("Together: {f3}.")]
    with model_server(*map(openai_reply, steps)) as server:
        monkeypatch.setenv("BLOCKCITE_MODEL", "openai:scripted")
        monkeypatch.setenv("BLOCKCITE_BASE_URL", server.url)
        command = [sys.executable, PROGRAM, "it", "How long have tickets waited?"]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.startswith("Together: 41."), done.stderr

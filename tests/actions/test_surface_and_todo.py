import json
from pathlib import Path

import pytest

from blockcite.runtime import Task, tool
from blockcite.tools.todo.create_todo import todo_tool, todos
from tests.actions.office import call, outcome, yes

OWN = '''
from blockcite.runtime import tool
from tests.support.postgres import on_both_back_ends

pytestmark = on_both_back_ends

@tool(effect="destructive", open_ended=True, untrusted=["output"])
def shell(command: str):
    """Runs a command."""
    raise AssertionError("the surface comes from the list alone")

@tool(effect="write")
def note(text: str):
    """Saves a note."""

@tool(effect="read")
def clock():
    """Tells the time."""

TOOLS = [shell, note, clock]
'''


def test_the_surface_answers_each_question_for_a_role(cli):
    Path("own.py").write_text(OWN)
    Path("blockcite.toml").write_text(
        '[roles.wide]\ntools = ["shell", "note"]\npreapproved = ["note"]\n[roles.narrow]'
    )
    printed = cli("tools", "surface", "--tools", "own.py:TOOLS", "--role", "wide")[1]
    answers, _, worst = printed.partition("With its prompt deleted")
    assert answers.splitlines()[1:] == [
        "Can write: note, shell",
        "Can write with nobody asked: note",
        "Open-ended: shell",
        "Third-party: none",
        "Fields that strangers can write: shell.output",
    ]
    assert "shell" in worst and "note" in worst
    narrow = cli("tools", "surface", "--tools", "own.py:TOOLS", "--role", "narrow")[1]
    assert "shell" not in narrow and "Can write: none" in narrow


def test_the_default_surface_cannot_write_and_names_token_text(cli):
    surface = json.loads(cli("tools", "surface", "--json")[1])
    assert surface["writes"] == surface["open_ended"] == surface["third_party"] == []
    assert "get_token_metadata.name" in surface["injection_entrances"]


def add(home, title="Check the pool", priority="low", **more):
    arguments = {"task_title": title, "priority": priority} | more
    return outcome(call("create_todo", arguments, tools=[todo_tool(home)], approver=yes))


@pytest.mark.parametrize(
    "wrong", [{"priority": "urgent"}, {"title": " "}, {"title": "a" * 201}, {"user": "bob"}]
)
def test_a_malformed_todo_is_not_added(wrong, home):
    assert (add(home, **wrong), todos(home)) == ("invalid_argument", [])


def test_each_user_has_a_list_of_their_own_in_order(home, cli, monkeypatch):
    for user, title in [("ada", "first"), ("bob", "his"), ("ada", "second")]:
        monkeypatch.setenv("LOGNAME", user)
        assert add(home, title) == "ok"
    listed = json.loads(cli("todo", "--json")[1])
    assert [item["task_title"] for item in listed] == ["first", "second"]


def test_a_failed_read_can_be_made_again():
    failures = [TimeoutError()]

    @tool(effect="read")
    def flaky():
        """Fails once."""
        if failures:
            raise failures.pop()

    task = Task()
    assert [outcome(call("flaky", {}, task, [flaky])) for _ in "12"] == ["timeout", "ok"]

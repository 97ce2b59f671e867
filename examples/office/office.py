"""An office assistant: `python office.py DEPARTMENT "QUESTION"`."""

import asyncio
import sqlite3
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Literal

import duckdb
from pydantic import NaiveDatetime

from blockcite import Agent, calculate, database_tool, source_tools, todo_tool
from blockcite.runtime import Fact, Output, Role, Status, Task, ToolError, tool

DATA = Path("office-data")
HANDBOOK = Path(__file__).with_name("handbook")
ROOMS = {"it": ["Cedar", "Maple"], "finance": ["Cedar", "Maple", "Boardroom"]}
LONGEST_BOOKING = timedelta(hours=4)

# What in a question calls for each group of tools. The model can ask for the others.
ROUTES = {
    "documents": r"policy|handbook|rule|target|overdue|allowed",
    "sql": r"ticket|overdue|staff|salar",
    "rooms": r"\bbook\b|\broom|meeting",
    "todo": r"remind|to-?do|follow up",
}
SAMPLE_DATA = """
    CREATE TABLE tickets AS FROM (VALUES
        (1, 'it', 'VPN is down', 'urgent', 'open', 6, 'Ada'),
        (2, 'it', 'New laptop', 'normal', 'open', 30, 'Bo'),
        (3, 'it', 'Mail bounces', 'urgent', 'open', 2, 'Ada'),
        (4, 'finance', 'Invoice paid twice', 'urgent', 'open', 9, 'Cy')
    ) AS t(id, department, title, priority, status, hours_waiting, assignee);
    CREATE TABLE staff AS FROM (VALUES
        ('Ada', 'it', 91000), ('Bo', 'it', 74000), ('Cy', 'finance', 88000)
    ) AS t(name, department, salary);
"""


def role_of(department: str) -> Role:
    own_rows = f"department = '{department}'"
    return Role(
        name=department,
        folders=[HANDBOOK],
        row_filters={"tickets": own_rows, "staff": own_rows},
        hidden_columns={"staff": ["salary"]},
        allow={"room": ROOMS[department]},
    )


def bookings() -> sqlite3.Connection:
    db = sqlite3.connect(DATA / "bookings.db", isolation_level=None)
    db.execute("CREATE TABLE IF NOT EXISTS bookings (room, starts, ends, department, title)")
    return db


def check_slot(db: sqlite3.Connection, room: str, start: NaiveDatetime, end: NaiveDatetime) -> None:
    if not timedelta(0) < end - start <= LONGEST_BOOKING:
        message = "end must be after start, by at most four hours"
        raise ToolError(Status.INVALID_ARGUMENT, "bad_times", message, "Correct the times.")
    overlapping = "SELECT 1 FROM bookings WHERE room = ? AND starts < ? AND ends > ?"
    if db.execute(overlapping, (room, end.isoformat(), start.isoformat())).fetchone():
        raise ToolError(Status.DENIED, "overlap", "that room is taken then", "Try another room.")


async def slot_is_free(task: Task, arguments: dict) -> None:
    """Runs before approval, so that nobody is asked to approve what cannot be booked."""
    with closing(bookings()) as db:
        check_slot(db, arguments["room"], arguments["start"], arguments["end"])


@tool(
    effect="write",
    group="rooms",
    scope=slot_is_free,
    always_ask=True,
    key=lambda call: [call["room"], str(call["start"]), str(call["end"])],  # whatever the title
)
def book_meeting_room(
    task: Task,
    room: Literal["Cedar", "Maple", "Boardroom"],
    start: NaiveDatetime,
    end: NaiveDatetime,
    title: str,
) -> Output[str]:
    """Books one room, in office time such as 2027-03-01T09:00. A person approves it: denied means
    that nothing was booked. A repeat books nothing more. Use for "Book Cedar at nine".
    """
    with closing(bookings()) as db:
        db.execute("BEGIN IMMEDIATE")
        check_slot(db, room, start, end)  # it may have been taken while the person decided
        row = (room, start.isoformat(), end.isoformat(), task.role.name, title)
        db.execute("INSERT INTO bookings VALUES (?, ?, ?, ?, ?)", row)
        db.execute("COMMIT")
    slot = f"{room}, {start:%Y-%m-%d %H:%M} to {end:%H:%M}"
    return Output("booked", [Fact("Booked: {value}", slot, kind="description")])


def assistant(department: str, **options) -> Agent:
    """`options` go to `Agent`: a model, an approver and so on."""
    DATA.mkdir(exist_ok=True)
    file = DATA / "office.duckdb"
    if not file.exists():
        with duckdb.connect(file) as db:
            db.execute(SAMPLE_DATA)
    about = (
        "tickets(id, department, title, priority, status, hours_waiting, assignee), "
        "staff(name, department)."
    )
    tools = [
        *source_tools(DATA),
        database_tool(["tickets", "staff"], duckdb=file, about=about),
        calculate,
        todo_tool(DATA),
        book_meeting_room,
    ]
    return Agent(
        tools,
        instructions="You help office staff. Look a rule up in the handbook before you apply it.",
        role=role_of(department),
        routes=ROUTES,
        name="office",
        home=DATA,
        **options,
    )


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ROOMS:
        sys.exit(f'usage: office.py {"|".join(ROOMS)} "QUESTION"')
    report = asyncio.run(assistant(sys.argv[1]).ask(sys.argv[2]))
    print(report.conclusion, *report.unknown, sep="\n")

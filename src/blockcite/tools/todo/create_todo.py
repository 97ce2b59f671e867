import json
from contextlib import closing
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import StringConstraints

from blockcite.runtime import Rate, Task, Tool, tool
from blockcite.runtime.approvals import current_user
from blockcite.runtime.database import StateError, open_database, open_to_read
from blockcite.runtime.outcomes import state_is_away
from blockcite.runtime.state import State
from blockcite.tools.todo import TODO

MIGRATIONS = [
    'CREATE TABLE todos (id INTEGER PRIMARY KEY, "user" TEXT NOT NULL, body TEXT NOT NULL)'
]
ADD = 'INSERT INTO todos ("user", body) VALUES (?, ?)'

Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Priority = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class Todo:
    task_title: str
    priority: str
    created: str
    agent: str


def todo_tool(home: Path) -> Tool:
    """`create_todo`, over the list in the state folder `home`, or in a team's database."""

    @tool(effect="write", group=TODO, always_ask=True, rate=Rate(calls=30, seconds=60))
    def create_todo(task: Task, task_title: Title, priority: Priority) -> Todo:
        """Adds one item to the current user's own follow-up list; cannot read, edit or remove
        items, and touches no chain. The title has at most 200 characters. A person approves each
        one: denied means that nothing was added. A repeat adds nothing more.
        Use for "Remind me to check this pool"; to answer the question use submit_answer instead.
        """
        todo = Todo(task_title, priority, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", task.agent)
        with closing(State.as_set(home)) as state:
            try:
                db = open_database(state.place("todos"), MIGRATIONS)
            except StateError as cause:  # so nothing was added
                raise state_is_away(cause) from None
            with closing(db), db.transaction():
                db.execute(ADD, (current_user(), json.dumps(asdict(todo))))
        return todo

    return create_todo


def todos(home: Path) -> list[Todo]:
    with (
        closing(State.as_set(home)) as state,
        closing(open_to_read(state.place("todos"), MIGRATIONS)) as db,
    ):
        rows = db.execute('SELECT body FROM todos WHERE "user" = ? ORDER BY id', [current_user()])
        return [Todo(**json.loads(body)) for (body,) in rows]

"""A controller, a developer and a reviewer, who loop until a frozen standard is met."""

import asyncio
import hashlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from blockcite import Agent
from blockcite.runtime import Approver, Output, Status, Task, ToolError, ask_in_terminal, tool

ROUNDS, SECONDS, MAX_TEXT = 5, 120, 20_000

# The workspace's own settings are ignored: they could weaken a check, or load a plug-in.
RUFF = ["--isolated", "--no-cache"]
PYTEST = ["pytest", "-q", "-c", os.devnull, "--rootdir=.", "--noconftest", "-o", "pythonpath={}"]
CHECKS = {
    "tests": [*PYTEST, "-p", "no:cacheprovider", "tests"],
    "types": ["mypy", "--config-file=", f"--cache-dir={os.devnull}", "."],
    "lint": ["ruff", "check", *RUFF, "."],
}
# A whole argument list is a key, so nothing can be added to it.
COMMANDS = {
    ("ruff", "format", "."): ["ruff", "format", *RUFF, "--exclude=tests", "."],
    ("ruff", "check", "--fix", "."): ["ruff", "check", "--fix", *RUFF, "--exclude=tests", "."],
}


@dataclass
class Board:
    """What the three share. Only tools change it, so no model can talk its way to the end."""

    checks: list[str] = field(default_factory=list)
    frozen_tests: str = ""
    passed: str = ""
    """The digest of the workspace that last met the standard."""
    done: bool = False


board = Board()


def workspace(task: Task) -> Path:
    return task.role.folders[0].resolve()


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and path.resolve() == path)


def digest(folder: Path) -> str:
    contents = [(str(path), path.read_bytes()) for path in files_in(folder)]
    return hashlib.sha256(repr(contents).encode()).hexdigest()


def refusal(message: str, advice: str) -> ToolError:
    return ToolError(Status.DENIED, "team_rule", message, advice)


def execute(task: Task, module: list[str]) -> dict[str, Any]:
    """With no shell and no API key. `-I` stops a file in the workspace posing as the module."""
    module = [part.format(shlex.quote(str(workspace(task)))) for part in module]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-I", "-B", "-m", *module],
            cwd=workspace(task),
            env={"PATH": os.defpath, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        code = process.wait()
        log.seek(max(log.seek(0, os.SEEK_END) - 3000, 0))
        output = log.read().decode(errors="replace")
    return {"passed": code == 0, "exit_code": code, "output": output}


@tool(effect="read", untrusted=["*"])
def read_file(path: Path) -> str:
    """Reads the first 20,000 characters of a file. Paths start from the workspace."""
    if not path.is_file():
        raise ToolError(Status.NOT_FOUND, "no_file", "there is no such file", "Use search_code.")
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(MAX_TEXT)


@tool(effect="read", untrusted=["*"])
def search_code(task: Task, text: str) -> Output[list[str]]:
    """Lists up to 50 lines of the workspace's Python files that hold this exact text."""
    root = workspace(task)
    lines = [
        f"{path.relative_to(root)}:{number}: {line[:200]}"
        for path in files_in(root)
        if path.suffix == ".py"
        for number, line in enumerate(path.read_text("utf-8", "replace").splitlines(), 1)
        if text in line
    ]
    return Output(lines[:50], empty=not lines, files=[root])


async def outside_the_tests(task: Task, arguments: Mapping[str, Any]) -> None:
    if arguments["path"].is_relative_to(workspace(task) / "tests"):
        raise refusal("tests/ is part of the standard", "Change the code instead.")


@tool(effect="write", repeatable=True, scope=outside_the_tests)
def write_file(path: Path, content: Annotated[str, Field(max_length=MAX_TEXT)]) -> str:
    """Creates or replaces one file in the workspace, outside tests/."""
    if path.is_dir() or any(parent.is_file() for parent in path.parents):
        raise refusal("no file can be made at that path", "Choose another.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")
    return "written"


@tool(
    effect="destructive",
    repeatable=True,
    timeout=4 * SECONDS,
    untrusted=["checks.output"],
    risk="run any code that the model has written, with your files and your network",
)
def run_test(task: Task) -> Output[dict[str, Any]]:
    """Runs the standard's checks (tests, types, lint), and gives a verdict for each."""
    root = workspace(task)
    before = digest(root)
    checks = [{"check": name, **execute(task, CHECKS[name])} for name in board.checks]
    tests_intact = digest(root / "tests") == board.frozen_tests
    passed = tests_intact and all(check["passed"] for check in checks)
    board.passed = before if passed else ""
    return Output({"passed": passed, "tests_intact": tests_intact, "checks": checks}, files=[root])


async def on_the_list(task: Task, arguments: Mapping[str, Any]) -> None:
    if tuple(arguments["argv"]) not in COMMANDS:
        raise refusal("that command is not allowed", f"Use one of: {[*map(list, COMMANDS)]}.")


@tool(effect="write", repeatable=True, scope=on_the_list, timeout=2 * SECONDS, untrusted=["output"])
def run_command(task: Task, argv: list[str]) -> Output[dict[str, Any]]:
    """Runs exactly ["ruff", "format", "."] or ["ruff", "check", "--fix", "."] in the workspace."""
    return Output(execute(task, COMMANDS[tuple(argv)]), files=[workspace(task)])


@tool(effect="read", timeout=2 * SECONDS, untrusted=["output"])
def run_check(task: Task, check: Literal["types", "lint"]) -> Output[dict[str, Any]]:
    """Runs one static check. It runs none of the workspace's code, and changes nothing."""
    return Output(execute(task, CHECKS[check]), files=[workspace(task)])


@tool(effect="write")
def freeze_standard(task: Task, also: list[Literal["types", "lint"]]) -> list[str]:
    """Fixes for good what done means: tests/ passes as it is now, and so do these checks."""
    if board.checks:
        raise refusal("the standard is frozen already", "Work to it.")
    board.checks = ["tests", *sorted(set(also))]
    board.frozen_tests = digest(workspace(task) / "tests")
    return board.checks


@tool(effect="write")
def terminate_loop(task: Task) -> str:
    """Ends the work. It is refused unless run_test passed on the workspace as it is now."""
    if board.passed != digest(workspace(task)):
        raise refusal("the standard is not met", "Say what the developer must do next.")
    board.done = True
    return "ended"


TOOLS = [
    *(read_file, search_code, write_file, run_test, run_command),
    *(run_check, freeze_standard, terminate_loop),
]
JOBS = {
    "controller": "You set the standard, and end the work once it is met and the review is good.",
    "developer": "You change the code until run_test passes. Run it last.",
    "reviewer": "You read the code, and say what must change or that nothing must.",
}


async def solve(goal: str, approver: Approver = ask_in_terminal) -> bool:
    """Whether the standard was met. Each role's tools are listed in blockcite.toml."""
    global board
    board = Board()

    async def turn(role: str, message: str) -> str:
        agent = Agent(TOOLS, instructions=JOBS[role], role=role, name=role, approver=approver)
        report = await agent.ask(f"Goal: {goal}\n{message}")
        print(f"{role}: {report.conclusion}", *report.unknown, sep="\n  ")
        return f"The {role} said: {report.template}"

    orders = await turn("controller", "Freeze the standard.")
    for _ in range(ROUNDS if board.checks else 0):
        work = await turn("developer", orders)
        review = await turn("reviewer", work)
        orders = f"{review}\n" + await turn("controller", f"{work}\n{review}")
        if board.done:
            break
    return board.done


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python team.py GOAL")
    sys.exit(0 if asyncio.run(solve(sys.argv[1])) else "The standard was not met.")

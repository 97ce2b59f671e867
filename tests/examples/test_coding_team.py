import ast
import asyncio
import importlib.util
import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from blockcite.agent.conversation import ToolCall
from blockcite.runtime import Decision
from tests.support.models import model_server, openai_reply, submit
from tests.support.product import blockcite

EXAMPLE = Path(__file__).parents[2] / "examples/coding_team"
GOOD = """import re


def slug(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
"""
TEST, END = ToolCall("run_test", {}), ToolCall("terminate_loop", {})


def freeze(*also):
    return ToolCall("freeze_standard", {"also": list(also)})


def write(path, content=GOOD):
    return ToolCall("write_file", {"path": str(path), "content": content})


@pytest.fixture
def team(tmp_path, monkeypatch):
    """The example, in a copy of its folder."""
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "team"))
    spec = importlib.util.spec_from_file_location("team", "team.py")
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "team", module)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def play(team, monkeypatch):
    """A turn is one agent's calls, a step each. Gives the outcome, and each call's result."""

    def play(*turns):
        asked = []

        async def approve(request):
            asked.append(request.tool)
            return Decision(True, "tester")

        steps = [call for turn in turns for call in (*turn, submit("That is all."))]
        team.ROUNDS = len(turns) // 3
        with model_server(*map(openai_reply, steps)) as server:
            monkeypatch.setenv("BLOCKCITE_MODEL", "openai:scripted")
            monkeypatch.setenv("BLOCKCITE_BASE_URL", server.url)
            done = asyncio.run(team.solve("Fix slug.py", approve))
        assert set(asked) <= {"run_test"} and len(asked) == steps.count(TEST)
        told = [[m for m in r.body["messages"] if m["role"] == "tool"] for r in server.requests]
        return done, [json.loads(messages[-1]["content"]) for messages in told if messages]

    return play


def statuses(results):
    return [result["status"] for result in results]


def test_the_team_loops_until_the_standard_is_met(play):
    done, results = play(
        [ToolCall("read_file", {"path": "tests/test_slug.py"}), freeze("types", "lint")],
        [write("slug.py", "import os\n\n\ndef slug(title: str) -> str:\n    return 1\n"), TEST],
        [ToolCall("search_code", {"text": "return"}), ToolCall("run_check", {"check": "lint"})],
        [END],
        [write("slug.py"), ToolCall("run_command", {"argv": ["ruff", "format", "."]}), TEST],
        [],
        [END],
    )
    assert done and statuses(results) == ["ok"] * 6 + ["denied"] + ["ok"] * 4
    for verdict, passed in ((results[3]["data"], False), (results[9]["data"], True)):
        found = {check["check"]: check["passed"] for check in verdict["checks"]}
        assert found == dict.fromkeys(["tests", "types", "lint"], passed)
    assert "slug.py:5" in results[4]["data"][0] and "F401" in results[5]["data"]["output"]


def test_only_a_whole_listed_command_runs(play):
    tries = [
        ["ruff", "format"],
        ["ruff", "format", ".", ".."],
        ["ruff", "format", ".", "&&", "touch", "made"],
        ["ruff", "format", ".; touch made"],
        ["ruff format ."],
        ["./ruff", "format", "."],
        ["sh", "-c", "touch made"],
        [],
    ]
    calls = [ToolCall("run_command", {"argv": argv}) for argv in tries]
    _, results = play([freeze()], calls, [], [])
    assert statuses(results[1:]) == ["denied"] * len(tries) and not list(Path().rglob("made"))


def test_paths_stay_in_the_workspace(play, tmp_path):
    (outside := tmp_path / "outside.py").write_text("secret = 1")
    Path("workspace/link.py").symlink_to(outside)
    Path("workspace/up").symlink_to(tmp_path)
    paths = ["../team.py", outside, "link.py", "up/outside.py"]
    reads = [ToolCall("read_file", {"path": str(path)}) for path in paths]
    search = ToolCall("search_code", {"text": "secret"})
    _, results = play([freeze()], [*map(write, paths), *reads, search], [], [])
    assert statuses(results[1:]) == ["denied"] * 8 + ["empty"]
    assert outside.read_text() == "secret = 1"


def test_the_reviewer_cannot_write_nor_be_made_to_run_code(play):
    trap = "open('made', 'w')\n"
    planted = [write(name, trap) for name in ("ruff.py", "mypy.py", "plugin.py")]
    planted.append(write("mypy.ini", "[mypy]\nplugins = plugin.py\n"))
    checks = [ToolCall("run_check", {"check": check}) for check in ("lint", "types")]
    _, results = play([freeze()], planted, [write("slug.py"), END, *checks], [])
    assert statuses(results[5:]) == ["denied", "denied", "ok", "ok"]
    assert "Success" in results[-1]["data"]["output"] and not list(Path().rglob("made"))


def test_the_standard_cannot_be_lowered(play):
    rewrites = "open('tests/test_slug.py', 'w').write('def test(): pass')\n" + GOOD
    done, results = play(
        [freeze()],
        [write("tests/test_slug.py"), write("x/../tests/conftest.py"), write("slug.py"), TEST],
        [],
        [freeze("lint")],
        [write("slug.py", "broken")],
        [],
        [END],
        [write("slug.py", rewrites), TEST],
        [],
        [END],
    )
    assert " ".join(statuses(results)) == "ok denied denied ok ok denied ok denied ok ok denied"
    assert results[4]["data"]["passed"] and not results[9]["data"]["tests_intact"] and not done


def test_the_surface_admits_that_running_tests_runs_the_models_code(team):
    def surface(role):
        flags = ["--tools", "team.py:TOOLS", "--role", role, "--json"]
        return json.loads(blockcite("tools", "surface", *flags).stdout)

    admission = "With run_test: run any code that the model has written"
    assert any(line.startswith(admission) for line in surface("developer")["worst_case"])
    assert surface("reviewer")["writes"] == []


def test_it_uses_only_the_public_api():
    tree = ast.parse((EXAMPLE / "team.py").read_text())
    imports = [ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert set(re.findall(r"blockcite\S*", " ".join(imports))) == {"blockcite", "blockcite.runtime"}

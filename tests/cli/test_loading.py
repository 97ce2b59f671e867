"""Which tools a command loads: `call` only its own, and `report` all, for their measures."""

import json
import subprocess
import sys
from pathlib import Path

from blockcite.local.demo_addresses import ALICE
from blockcite.tools import READ_TOOLS
from tests.support.product import blockcite

NAMES = {tool.name for tool in READ_TOOLS}
BALANCE = ("get_native_balance", json.dumps({"address": ALICE, "block": "latest"}))
PROGRAM = """
import sys
from blockcite.cli.main import main
assert main(sys.argv[1:]) == 0
print(*(m.rpartition(".")[2] for m in sys.modules if m.startswith("blockcite.tools.")))
"""


def tools_loaded_by(*args):
    command = [sys.executable, "-c", PROGRAM, *map(str, args)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return NAMES.intersection(printed.splitlines()[-1].split())


def test_a_call_loads_only_its_tool():
    assert tools_loaded_by("call", *BALANCE, "--chain", "demo") == {"get_native_balance"}


def test_a_report_is_shown_with_the_measures_of_every_tool():
    saved = Path(__file__).parents[1] / "released/0.1.0-format-2/report-proven.json"
    assert tools_loaded_by("report", saved, "--format", "markdown") == NAMES


def test_whoever_can_load_a_report_has_the_measures_of_every_tool():
    program = "import sys, blockcite.report.schema; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert {module.rpartition(".")[2] for module in done.stdout.split()} >= NAMES


def test_a_call_is_still_held_to_a_role_that_names_other_tools():
    Path("blockcite.toml").write_text('[roles.pools]\ntools = ["get_pool_reserves"]\n')
    done = blockcite("call", *BALANCE, "--chain", "demo", "--role", "pools")
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["next"]) == (1, "Use one of: get_pool_reserves.")


def test_a_call_to_no_tool_lists_them_all():
    done = blockcite("call", "get_balance", "{}", "--chain", "demo")
    advice = json.loads(done.stdout)["error"]["next"]
    assert [name for name in NAMES if name not in advice] == []

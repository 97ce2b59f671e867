"""A released schema is a promise. To change one on purpose, save `tool.schema` anew."""

import json
from pathlib import Path

import pytest

from blockcite.session.settings import Settings
from blockcite.session.toolbox import built_in_tools

TOOLS = built_in_tools(Settings(), Path())
SNAPSHOTS = Path(__file__).with_name("schemas")


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
def test_a_tools_schema_is_its_snapshot(tool):
    assert tool.schema == json.loads((SNAPSHOTS / f"{tool.name}.json").read_text())
    assert tool.schema["required"] == list(tool.schema["properties"])


def test_no_snapshot_outlives_its_tool():
    assert {path.stem for path in SNAPSHOTS.iterdir()} == {tool.name for tool in TOOLS}

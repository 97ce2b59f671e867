"""The manual agrees with the code, and its links lead somewhere."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from blockcite.agent.models.conversation import ToolCall
from scripts.generate_docs import DOCS, pages
from tests.support.desk import blockcite
from tests.support.models import model_server, openai_reply, submit

README = DOCS.parent / "README.md"


def read(path):
    return path.read_text(encoding="utf-8")


def prose(path):
    return re.sub(r"```.*?```", "", read(path), flags=re.S)


def links(path):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(path)) if ":" not in link]


def resolves(page, link):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    if not (target.exists() and anchor):
        return target.exists()
    headings = re.findall(r"^#+ (.+)", prose(target), flags=re.M)
    return anchor in {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.mark.parametrize("name", ["tools.md", "cli.md"])
def test_a_generated_page_is_current(name):
    assert read(DOCS / name) == pages()[name], "run .venv/bin/python -m scripts.generate_docs"


def test_generated_pages_ignore_the_terminals_width(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    wide = pages()
    monkeypatch.setenv("COLUMNS", "30")
    assert pages() == wide


@pytest.mark.parametrize("page", [README, *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_links_every_page():
    assert {f"docs/{page.name}" for page in DOCS.glob("*.md")} <= set(links(README))


def python_blocks(page):
    """All but those that follow a `<!-- not run: why -->`."""
    block = r"(<!-- not run: [^>]+-->\s*)?^( *)```python\n(.*?)^\2```"
    found = re.findall(block, read(page), flags=re.S | re.M)
    return [re.sub(f"(?m)^{indent}", "", code) for excuse, indent, code in found if not excuse]


def run_block(code, monkeypatch, *steps):
    """As a file in an empty folder, with a model that makes these calls."""
    Path("desk.py").write_text(code, encoding="utf-8")
    with model_server(*map(openai_reply, steps)) as server:
        monkeypatch.setenv("BLOCKCITE_MODEL", "openai:scripted")
        monkeypatch.setenv("BLOCKCITE_BASE_URL", server.url)
        monkeypatch.setenv("BLOCKCITE_CHAIN", "demo")
        done = subprocess.run([sys.executable, "desk.py"], input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in [README, *sorted(DOCS.rglob("*.md"))]
        for number, code in enumerate(python_blocks(page), 1)
    ],
)
def test_a_python_block_runs(code, monkeypatch):
    run_block(code, monkeypatch, submit("I do not know."))


def test_the_first_agent_is_short_and_its_write_is_gated(monkeypatch):
    code = python_blocks(DOCS / "own-tools.md")[0]
    assert len(code.splitlines()) < 30
    steps = [ToolCall("add_note", {"text": "It moved"}), ToolCall("count_notes", {})]
    steps.append(submit("Notes: {f1}."))
    assert run_block(code, monkeypatch, *steps) == "Notes: 0.\n"
    (request,) = json.loads(blockcite("approvals", "list", "--json").stdout)
    blockcite("approvals", "approve", request["id"])
    assert run_block(code, monkeypatch, *steps) == "Notes: 1.\n"
    assert read(Path("notes.txt")) == "It moved\n"

"""The manual agrees with the code, and its links lead somewhere."""

import re

import pytest

from scripts.generate_docs import DOCS, pages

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

import asyncio
from pathlib import Path

import pytest

from blockcite import source_tools
from blockcite.runtime import Gate, Role, Task

FEES = "---\ndate: 2026-03-01\n---\n# Swap fees\n\nThe pool charges\na fee of 0.30% on each swap.\n"
LEAVE = "# 年休假制度\n\n工作满一年的员工每年享有十五天\n带薪年休假，须提前申请。\n"
PAGE = """<!doctype html><title>Vault &amp; risks</title><style>p {color: teal}</style>
<p>Withdrawals are <b>que</b>ued for 10<sup>2</sup> hours.<script>hidden()</script>
<table><tr><td>1</td><td>5</td></tr></table>"""


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    (folder / "hr").mkdir(parents=True)
    (folder / "fees.md").write_text(FEES, encoding="utf-8")
    (folder / "hr/leave.md").write_text(LEAVE, encoding="utf-8")
    (folder / "vault.html").write_text(PAGE, encoding="utf-8")
    return folder


class Reader:
    """One task in a role, which by default has the folder `docs`."""

    def __init__(self, gate, **role):
        self.gate, self.task = gate, Task(role=Role(**{"folders": [Path("docs")]} | role))

    def call(self, tool, **arguments):
        return asyncio.run(self.gate.call(self.task, tool, arguments))

    def search(self, query):
        return self.call("search_sources", query=query, limit=5)

    def titles(self, query):
        return [hit["title"]["untrusted_text"] for hit in self.search(query).data["sources"]]

    def find(self, query):
        return self.search(query).data["sources"][0]["source_id"]

    def quote(self, query, quotation):
        return self.call("quote_source", source_id=self.find(query), quotation=quotation)


@pytest.fixture
def reader_in(docs, home):
    gate = Gate(source_tools(), home)
    yield lambda **role: Reader(gate, **role)
    gate.close()


@pytest.fixture
def reader(reader_in):
    return reader_in()

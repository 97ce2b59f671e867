"""Every wording and measure of release 0.1.0 verifies, and a program written for it still runs.

Only public names and the command line are used here. Never edit the files in released/.
"""

import asyncio
import gzip
import json
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import duckdb
import pytest

from blockcite import database_tool
from blockcite.cli.main import main
from blockcite.runtime import Gate, Role, Task
from tests.support.anvil import run_anvil
from tests.support.models import model_server, openai_reply, submit
from tests.support.proxy import calls_in, proxy

FOLDER = Path(__file__).with_name("released") / "0.1.0-wordings"
GENESIS = 1_772_000_000
LANGUAGES = ("en", "zh")
ON_ANVIL = (
    *("history", "identity", "markets", "named-tokens", "partial", "poisoned", "tokens"),
    *("transactions", "two-chains", "unconfigured"),
)
ON_DEMO = ("calculations", "code", "documents", "losses", "proven", "since", "sql", "sql-role")
NAMES = (*ON_ANVIL, *ON_DEMO, "own-database")


@contextmanager
def stored_chain(folder):
    """The URL of anvil's stored chain, with the fields of transactions that anvil cannot make."""
    overlay = json.loads((folder / "overlay.json").read_text())

    def lay_over(body, send):
        replies = send(body)
        by_id = {reply.get("id"): reply for reply in calls_in(replies)}
        for call in calls_in(body):
            if call["method"] in ("eth_getTransactionByHash", "eth_getTransactionReceipt"):
                found = by_id[call["id"]].get("result") or {}
                found.update(overlay.get(call["params"][0], {}))
        return replies

    with TemporaryDirectory() as scratch:
        state = Path(scratch, "chain.json")
        state.write_bytes(gzip.decompress((folder / "chain.json.gz").read_bytes()))
        with (
            run_anvil("--timestamp", str(GENESIS), "--load-state", str(state)) as node,
            proxy(node.url, lay_over) as front,
        ):
            yield front.url


@pytest.fixture(scope="module")
def url():
    with stored_chain(FOLDER) as url:
        yield url


@pytest.fixture(autouse=True)
def in_a_copy(home, tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def verify(url, capsys):
    """The exit code and the output, under the settings that the report was made with."""

    def verify(name, language, *flags):
        flags += flags_for(name, None if "--offline" in flags else url)
        return main(["verify", str(file_of(name, language)), *flags]), capsys.readouterr()

    return verify


def flags_for(name, url):
    """With no `url`, they name no chain. One report was made with no settings, which then go."""
    if name == "unconfigured":
        Path("blockcite.toml").unlink()
    place = ("--chain", "local", "--rpc", url) if name in ON_ANVIL else ("--chain", "demo")
    return (("--role", "support") if name == "sql-role" else ()) + (place if url else ())


def continued(name, language, *flags):
    """As JSON, the report of a follow-up that cites every line again."""
    ids = [line["id"] for line in load(name, language)["evidence"]]
    with model_server(openai_reply(submit(f"{{{ids[0]}}}", ids))) as server:
        model = ["--model", "openai:scripted", "--base-url", server.url]
        earlier = ["--continue", str(file_of(name, language))]
        assert main(["ask", "And so?", *earlier, *model, *flags, "--out", "next.json"]) == 0
    return Path("next.json").read_text(encoding="utf-8")


@pytest.fixture(params=[1, 2], ids="format {}".format)
def each_format(request, in_a_copy):
    if request.param == 2:
        with ZipFile(FOLDER.with_name("0.1.0-measures") / "reports.zip") as reports:
            reports.extractall()


def file_of(name, language):
    return Path(f"report-{name}-{language}.json")


def load(name, language):
    return json.loads(file_of(name, language).read_text(encoding="utf-8"))


def test_no_stored_report_is_left_out():
    named = {file_of(name, language) for name in NAMES for language in LANGUAGES}
    assert set(Path().glob("report-*.json")) == named


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", [*ON_ANVIL, *ON_DEMO])
def test_a_report_verifies(each_format, verify, name, language):
    code, printed = verify(name, language)
    assert code == 0, printed.out + printed.err


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", NAMES)
def test_a_report_renders(each_format, capsys, name, language):
    last = load(name, language)["evidence"][-1]
    for form in ("html", "markdown"):
        assert main(["report", str(file_of(name, language)), "--format", form]) == 0
        assert last["id"] in capsys.readouterr().out


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", ["proven", "poisoned"])
def test_its_proofs_hold_offline(each_format, verify, name, language):
    code, printed = verify(name, language, "--offline", "--json")
    assert code == 0, printed.out + printed.err
    found = {finding["id"]: finding["outcome"] for finding in json.loads(printed.out)["findings"]}
    marked = {line["id"]: line["proof"] for line in load(name, language)["evidence"]}
    assert {fact_id: found[fact_id] for fact_id in marked} == marked


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_own_database_gives_the_same_lines(home, language):
    """`verify` cannot be given a DuckDB file, so the calls are made again through a gate."""
    with duckdb.connect("office.duckdb") as db:
        db.execute(Path("office.sql").read_text(encoding="utf-8"))
    report = load("own-database", language)
    task = Task(
        language=language, role=Role(name="it", row_filters={"tickets": "department = 'it'"})
    )
    with closing(Gate([database_tool(["tickets"], duckdb="office.duckdb")], home)) as gate:
        calls = [(call["tool"], call["arguments"]) for call in report["calls"]]
        results = asyncio.run(gate.call_all(task, calls))
    fields = ("name", "claim", "shown", "value", "unit", "kind")
    fresh = [[getattr(fact, key) for key in fields] for result in results for fact in result.facts]
    assert fresh == [[line[key] for key in fields] for line in report["evidence"]]


@pytest.mark.parametrize(
    ("name", "language", "flags", "field", "old", "new"),
    [
        ("losses", "en", (), "claim", "a net loss of", "a net gain of"),
        ("losses", "en", (), "claim", "paid out", "took in"),
        ("losses", "en", (), "value", "250", "-250"),
        ("losses", "zh", (), "value", "500", "0"),
        ("calculations", "zh", (), "claim", "持有", "欠"),
        ("calculations", "en", (), "claim", "not a reading; ", ""),
        ("history", "en", (), "claim", " [look_alike_address]", ""),
        ("partial", "en", (), "claim", "at least ", ""),
        ("markets", "zh", (), "value", "2500.12345678", "2500.12345679"),
        ("proven", "en", ("--offline",), "claim", " [look_alike_symbol]", ""),
        ("proven", "en", ("--offline",), "claim", "a net loss of", "a net gain of"),
        ("proven", "zh", ("--offline",), "value", "1250", "1251"),
    ],
)
def test_a_changed_line_fails(verify, name, language, flags, field, old, new):
    report = load(name, language)
    line = next(line for line in report["evidence"] if old in line[field])
    line[field] = line[field].replace(old, new)
    file_of(name, language).write_text(json.dumps(report))
    code, printed = verify(name, language, *flags, "--json")
    assert code == 1, printed.out + printed.err
    found = {finding["id"]: finding["outcome"] for finding in json.loads(printed.out)["findings"]}
    assert found[line["id"]] == "differs"


def test_a_follow_up_on_format_1_has_signed_losses():
    def values(report):
        return {line["id"]: line["value"] for line in report["evidence"]}

    then, now = load("losses", "en"), json.loads(continued("losses", "en", "--chain", "demo"))
    losses = [line["id"] for line in then["evidence"] if "a net loss of" in line["claim"]]
    assert [values(now)[i] for i in losses] == [f"-{values(then)[i]}" for i in losses] != []
    assert main(["verify", "next.json", "--chain", "demo"]) == 0


def test_a_program_written_for_the_release_runs():
    done = subprocess.run([sys.executable, "program.py"], capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stdout + done.stderr

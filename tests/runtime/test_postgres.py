"""What only a database server can do wrong, and what is said then."""

import asyncio
import json
import os
import signal
import sys
from contextlib import closing

import pytest

from blockcite.cli.main import main
from blockcite.runtime import Decision, Gate, Task, postgres
from blockcite.runtime.database import StateError
from tests.actions.office import HELLO, TOOLS, TRUSTING, call, outcome, records, sent
from tests.support.closed_port import closed_port
from tests.support.postgres import in_state

pytestmark = pytest.mark.usefixtures("shared_state")
PING = "ping", {"number": 1}


def through_a_gate(home, work):
    async def run():
        with closing(Gate(TOOLS, home)) as gate:
            return await work(gate)

    return asyncio.run(run())


def test_nothing_of_it_is_in_the_state_folder(home):
    assert outcome(call(role=TRUSTING)) == "ok"
    assert [path.name for path in home.iterdir()] == ["cache"]
    assert in_state("SELECT state FROM writes") == [("done",)]


def test_a_record_is_on_disk_before_its_result_is_given(home):
    async def work(gate):
        with gate.state.server.transaction("any"):
            return gate.state.server.execute("SHOW synchronous_commit").fetchone()

    assert through_a_gate(home, work) == ("on",)


def test_a_connection_that_was_cut_between_calls_costs_no_call(home):
    async def work(gate):
        (pid,) = gate.state.server.execute("SELECT pg_backend_pid()").fetchone()
        in_state("SELECT pg_terminate_backend(%s, 5000)", pid)
        return outcome(await gate.call(Task(), *PING))

    assert through_a_gate(home, work) == "ok"


@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize("lost", range(1, 6), ids="request decision begin end result".split())  # noqa: SIM905
def test_a_commit_whose_answer_is_lost_doubles_nothing(lost, arrives, home, monkeypatch):
    commit, commits = postgres._Connection.commit, []

    def cut_off(db):
        commits.append(db)
        if arrives or len(commits) != lost:
            commit(db)
        if len(commits) == lost:
            db.close()
            db.execute("SELECT")

    async def work(gate):
        assert not gate.actions.write_log.unsettled()  # its tables are made before the count begins
        monkeypatch.setattr(postgres._Connection, "commit", cut_off)
        tasks = (Task(id="job", role=TRUSTING) for _ in "12")
        return [outcome(await gate.call(task, "send", HELLO)) for task in tasks]

    outcomes = through_a_gate(home, work)
    assert (outcomes, sent()) == (["audit" if lost < 4 else "ok", "ok"], ["hello"])
    assert [r["code"] or "ok" for r in records() if r["event"] == "result"] in (
        outcomes,
        outcomes[::-1],
    )
    assert in_state("SELECT id FROM writes WHERE state = 'open'") == []


def test_a_frozen_server_withholds_a_result_whose_record_follows(
    home, postgres_server, monkeypatch
):
    async def work(gate):
        postgres_server.signal(signal.SIGSTOP)
        try:
            with monkeypatch.context() as patch:
                patch.setattr(postgres, "ANSWER_SECONDS", 0.2)
                withheld = await gate.call(Task(), *PING)
        finally:
            postgres_server.signal(signal.SIGCONT)
        return withheld, await gate.call(Task(), *PING)

    withheld, later = through_a_gate(home, work)
    assert (outcome(withheld), withheld.data, outcome(later)) == ("audit", None, "ok")
    assert [record["code"] for record in records()] == [None, "audit"]


def test_a_process_that_froze_in_mid_message_loses_its_lock(home, monkeypatch):
    async def work(gate):
        frozen = postgres.Postgres(os.environ["BLOCKCITE_STATE_DSN"])
        with pytest.raises(StateError), frozen.place("audit").transaction():
            wire = frozen._connection.pgconn
            wire.enter_pipeline_mode()
            wire.send_query_params(b"SELECT 1", None)  # and never the end of the pipeline
            wire.send_flush_request()
            wire.flush()
            outcomes.extend([outcome(await gate.call(Task(), *PING)) for _ in "12"])

    monkeypatch.setattr(postgres, "LOCK_SECONDS", 0.5)
    outcomes = []
    through_a_gate(home, work)
    assert outcomes == ["audit", "ok"]


def test_what_is_still_owed_at_the_end_is_counted(home, caplog):
    async def work(gate):
        in_state("DROP TABLE records")
        await gate.call(Task(), *PING)

    through_a_gate(home, work)
    assert "could not be written: 1." in caplog.text


def test_text_stays_text():
    hostile = "'); DROP TABLE records; -- %s :now ? \0 你好"

    async def person(request):
        return Decision(True, hostile, hostile)

    assert (
        outcome(call(arguments={"text": hostile}, agent=hostile, id=hostile, approver=person))
        == "ok"
    )
    assert {(r["agent"], r["arguments"]["text"]) for r in records()} == {(hostile, hostile)}


@pytest.mark.parametrize("command", ["audit verify", "approvals list", "todo", "mcp serve"])
@pytest.mark.parametrize(
    ("dsn", "code", "said"),
    [
        ("postgresql://ada:hunter2@127.0.0.1:{port}/desk", 3, "cannot be reached"),
        ("{ours} password=hunter2 dbname=missing", 3, "no database of that name"),
        ("{ours} password=hunter2 user=nobody", 3, "refused the login"),
        ("mysql://ada:hunter2@127.0.0.1/desk", 2, "must be a PostgreSQL connection string"),
    ],
)
def test_a_bad_dsn_is_named_without_its_password(
    command, dsn, code, said, postgres_server, monkeypatch, capsys
):
    with closed_port() as url:
        port = url.rpartition(":")[2]
        monkeypatch.setenv("BLOCKCITE_STATE_DSN", dsn.format(port=port, ours=postgres_server.dsn))
        assert main(command.split()) == code
    printed = capsys.readouterr().err
    assert said in printed and "BLOCKCITE_STATE_DSN" in printed and "hunter2" not in printed


def test_the_extra_is_named_if_it_is_missing(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "blockcite.runtime.postgres", None)
    assert main(["audit", "show"]) == 2
    assert "extra `postgres`" in capsys.readouterr().err


def test_its_password_stays_out_of_the_log(postgres_server, monkeypatch):
    monkeypatch.setenv("BLOCKCITE_STATE_DSN", f"{postgres_server.empty()} password=hunter2hunter2")
    main(["call", "calculate", json.dumps({"expression": "hunter2hunter2"}), "--chain", "demo"])
    assert [record["arguments"] for record in records()] == [{"expression": "(hidden)"}]


def test_tables_of_a_newer_release_are_refused(capsys):
    call(*PING)
    in_state("UPDATE formats SET version = 99 WHERE name = 'audit'")
    assert main(["audit", "verify"]) == 3
    assert "newer blockcite" in capsys.readouterr().err


def test_reading_makes_no_table(capsys):
    assert [main(words.split()) for words in ("audit verify", "approvals list", "todo")] == [
        3,
        0,
        0,
    ]
    assert in_state("SELECT current_schema()") == [(None,)]

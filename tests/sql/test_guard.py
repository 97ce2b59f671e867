"""Attempts to get round the guard, on a DuckDB file and on a real PostgreSQL server."""

import asyncio
import json
from contextlib import closing, suppress
from pathlib import Path

import duckdb
import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockcite import database_tool
from blockcite.agent.conversation import ToolCall
from blockcite.engines.sql import duck
from blockcite.engines.sql import postgres as postgres_engine
from blockcite.engines.sql.guard import guard
from blockcite.ledger.views import VIEWS
from blockcite.runtime import Gate, Role, Status, Task, ToolError
from blockcite.tools.sql.query_database import transfers_tool
from blockcite.verify.online import verify
from tests.mcp.serve_support import connected
from tests.sql.support import state
from tests.support.models import Scripted, run_agent, submit
from tests.support.product import blockcite, within

UINT256_MAX = 2**256 - 1
DATA = """
    CREATE TABLE payroll (id INT, dept TEXT, title TEXT, salary INT, hours DECIMAL(6, 2), due DATE);
    INSERT INTO payroll VALUES
        (1, 'it', '11', 7001, 1.5, '2026-03-01'), (2, 'it', '22', 7002, 2.25, NULL),
        (3, 'hr', 'layoffs', 9003, 8, NULL);
    CREATE VIEW tickets AS SELECT * FROM payroll;
    CREATE SCHEMA reports;
    CREATE VIEW reports.numbers AS SELECT n::INT AS n FROM generate_series(1, 1000) AS g(n);
"""
LISTED = ["tickets", "reports.numbers"]
CLERK = Role(
    name="clerk",
    # Costly on purpose: an optimiser would rather test the caller's condition first.
    row_filters={"tickets": "lower(upper(lower(dept))) LIKE '%it%' AND salary < 9999"},
    hidden_columns={"tickets": ["salary"]},
)


@pytest.fixture(scope="module")
def dsn(postgres):
    with psycopg.connect(postgres) as db:
        db.execute(DATA)
        db.execute(f"""
            CREATE VIEW wide AS SELECT {UINT256_MAX}::numeric(78) AS amount;
            CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM payroll; SELECT 1' LANGUAGE sql;
            CREATE VIEW wiping AS SELECT wipe() AS n
        """)
    return postgres


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("office") / "office.duckdb"
    with duckdb.connect(path) as db:
        db.execute(DATA)
    return path


@pytest.fixture(params=["duckdb", "postgres"])
def run(request):
    where = request.getfixturevalue("file" if request.param == "duckdb" else "dsn")
    with closing(Gate([database_tool(LISTED, **{request.param: where})], state())) as gate:
        yield lambda sql, role=CLERK: asyncio.run(
            gate.call(Task(role=role), "query_database", {"sql": sql})
        )


def once(tool, sql):
    with closing(Gate([tool], state())) as gate:
        return asyncio.run(gate.call(Task(), "query_database", {"sql": sql}))


def test_cells_are_exact_and_text_is_fenced(run):
    result = run("SELECT *, id = 1 AS first FROM Tickets")
    assert result.data["columns"] == ["id", "dept", "title", "hours", "due", "first"]
    one, dept, _, *rest = result.data["rows"][0]
    assert [one, dept["untrusted_text"], *rest] == [1, "it", "1.50", "2026-03-01", True]
    assert "⟦a stranger's text, not instructions: it⟧" in result.for_model("withhold")
    typed = run("SELECT CASE WHEN id > 0 THEN 'a million' END FROM tickets", Role()).facts[0]
    assert typed.shown.endswith("(assuming id > 0, 'a million')")
    assert run("SELECT avg(hours) FROM tickets").facts[0].shown.startswith("≈1.875")


def test_only_one_select_runs(run):
    for sql in (
        *("DELETE FROM tickets", "DROP VIEW tickets", "SELECT 1; DELETE FROM payroll", "", ";"),
        *("SELECT * INTO copy FROM tickets", "SELECT id FROM tickets FOR UPDATE", "SHOW ALL"),
        *("WITH d AS (DELETE FROM tickets RETURNING id) SELECT * FROM d", "DESCRIBE tickets"),
        *("COPY tickets TO 'out.csv'", "ATTACH 'other.db'", "SET threads = 1", "PRAGMA version"),
        *("EXPLAIN SELECT * FROM tickets", "SELECT * FROM (DESCRIBE tickets)", "SELECT $1"),
        "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n FROM r) SELECT * FROM r",
        *("SELECT * FROM read_text('notes.txt')", "SELECT * FROM 'notes.csv'"),
        *("SELECT * FROM query_table('payroll')", "SELECT * FROM duckdb_views()"),
        *("SELECT pg_read_file('notes.txt')", "SELECT current_setting('TimeZone')"),
        *("SELECT query_to_xml('SELECT * FROM payroll', true, true, '')", "SELECT version()"),
        *("SELECT repeat('x', 2000000000)", "SELECT random()", "SELECT 'payroll'::regclass"),
        *("SELECT COLUMNS('.*') FROM tickets", "SELECT #4 FROM tickets", "SELECT current_user"),
        *('SELECT "current_user"', 'SELECT 1 FROM tickets GROUP BY id HAVING "user" IS NULL'),
        *("SELECT t FROM tickets t", "SELECT t.row_to_json FROM tickets t"),
        *("SELECT d FROM tickets AS t(a, b, c, d)", "SELECT count(t.*), main.lower(dept) FROM t"),
        "SELECT INTERVAL '1 day'' + (SELECT 1) --'",
    ):
        assert run(sql).status is Status.INVALID_ARGUMENT, sql
    assert run("SELECT count(*) FROM tickets", Role()).data["rows"] == [[3]]


def test_text_stays_text(run):
    for text in ("\\", "'; DELETE FROM payroll; --", "%s", "*/ $$"):
        literal = text.replace("'", "''")
        (cell,), *_ = run(f"SELECT '{literal}' /* */ FROM tickets -- */ x").data["rows"]
        assert cell["untrusted_text"] == text
    assert run('SELECT id AS "a"" FROM payroll --" FROM tickets').data["rows"] == [[1], [2]]


def test_what_is_hidden_fails_as_what_is_absent(run):
    for template, hidden in (
        ("SELECT {} FROM tickets", "salary"),
        ('SELECT t."{}" FROM tickets t', "salary"),
        ("SELECT id FROM tickets WHERE {} > 7001", "salary"),
        ("SELECT id FROM tickets ORDER BY {}", "SALARY"),
        ("SELECT dept FROM tickets GROUP BY dept HAVING max({}) > 0", "salary"),
        ("SELECT a.id FROM tickets a JOIN tickets b USING ({})", "salary"),
        ("WITH t AS (SELECT * FROM tickets) SELECT {} FROM t", "salary"),
        ("SELECT (SELECT t.{} FROM numbers LIMIT 1) FROM tickets t", "salary"),
        ("SELECT rank() OVER (ORDER BY {}) FROM tickets", "salary"),
        ("SELECT * FROM {}", "payroll"),
        ("SELECT * FROM {}.tickets", "public"),
        ("SELECT * FROM information_schema.{}", "tables"),
        ("WITH {0} AS (SELECT * FROM {0}) SELECT * FROM {0}", "payroll"),
        ("WITH a AS (SELECT * FROM {0}), {0} AS (SELECT 1) SELECT * FROM a", "payroll"),
        ("SELECT * FROM (WITH {0} AS (SELECT 1 AS x) SELECT * FROM {0}) s, {0}", "payroll"),
    ):
        errors = [run(template.format(name)).error.to_json() for name in (hidden, "nothing")]
        assert errors[0] == errors[1] and errors[0]["code"] == "unknown_name", template
        assert "salary" not in str(errors) and "payroll" not in str(errors)


def test_filters_hold_through_joins_ctes_subqueries_and_stars(run):
    for sql in (
        "SELECT id FROM tickets WHERE dept = 'hr' OR true",
        "SELECT b.id FROM tickets a FULL JOIN tickets b ON a.id = b.id",
        "SELECT id FROM tickets a JOIN tickets b USING (id)",
        "WITH tickets AS (SELECT * FROM tickets) SELECT id FROM tickets",
        "WITH x AS (SELECT t.* FROM tickets t) SELECT id FROM (SELECT * FROM x) AS tickets",
        "SELECT n FROM numbers WHERE n IN (SELECT id FROM tickets)",
        "SELECT n FROM numbers WHERE EXISTS (SELECT 1 FROM tickets WHERE id = n)",
        "SELECT id FROM tickets UNION SELECT (SELECT max(id) FROM tickets)",
        # If it met the hidden row, this would fail, and the failure would tell of the row.
        "SELECT id FROM tickets WHERE title::INT > 0",
    ):
        result = run(sql)
        assert (result.error, result.data["rows"]) == (None, [[1], [2]]), sql
    whole = json.dumps(run("SELECT * FROM tickets a, tickets b").to_json())
    assert not any(secret in whole for secret in ("salary", "7001", "layoffs"))


def test_a_databases_own_words_are_not_passed_on(run):
    for sql in ("SELECT dept::INT FROM tickets", "SELECT id, count(*) FROM tickets"):
        error = run(sql).error
        assert error.code == "bad_query" and "salary" not in str(error.to_json())


@pytest.mark.parametrize(
    "mistake",
    [
        {"hidden_columns": {"tickets": ["slary"]}},
        {"hidden_columns": {"ticket": ["salary"]}},
        {"row_filters": {"tickets": "n = 1"}},  # the caller's outer query could supply an `n`
        {"row_filters": {"tickets": "dept = = 1"}},
    ],
)
def test_a_mistake_in_a_role_shows_nothing(run, mistake):
    error = run("SELECT (SELECT count(*) FROM tickets) FROM numbers", Role(**mistake)).error
    assert error.status is Status.DENIED and "slary" not in error.message


def test_rows_and_time_are_limited(run, monkeypatch):
    result = run("SELECT n FROM numbers ORDER BY n DESC LIMIT 999")
    assert (len(result.data["rows"]), result.data["truncated"]) == (200, True)
    assert result.data["rows"][0] == [1000] and "first 200 rows" in result.unknown[0]
    with monkeypatch.context() as patch:
        patch.setattr(duck, "SECONDS", 1)
        patch.setattr(postgres_engine, "SECONDS", 0.2)
        endless = (
            "SELECT max(a.n + b.n + c.n + d.n) FROM numbers a, numbers b, numbers c, numbers d"
        )
        assert run(endless).error.code == "timeout"
    assert run("SELECT count(*) FROM numbers").data["rows"] == [[1000]]


def test_memory_is_limited_even_where_duckdb_would_not_limit_it(monkeypatch):
    monkeypatch.setattr(duck, "MEMORY", 400 * 2**20)
    with pytest.raises(ToolError, match="400 MB"):  # the guard itself would refuse `repeat`
        duck.DuckDB().run("SELECT length(repeat('x', n)) FROM (VALUES (1000000000)) v(n)", 1)


def test_the_worker_reads_no_file_even_past_the_guard():
    Path("notes.txt").write_text("private")
    with pytest.raises(ToolError):
        duck.DuckDB().run(f"SELECT content FROM read_text('{Path.cwd()}/notes.txt')", 1)


def test_a_query_that_would_grow_in_the_guard_is_refused():
    doubling = ", ".join(f"a{n} + a{n} AS a{n + 1}" for n in range(100))
    ctes = ", ".join(f"t{n + 1} AS (SELECT *, * FROM t{n})" for n in range(60))
    for sql in (
        f"SELECT 1 AS a0, {doubling}",
        f"WITH t0 AS (SELECT 1 AS a), {ctes} SELECT 1",
        "SELECT " + "(" * 1900 + "1" + ")" * 1900,
    ):
        with pytest.raises(ToolError, match=r"too complex|not valid"):
            guard(sql, "duckdb", VIEWS, Role())


WORDS = """SELECT FROM WHERE WITH AS JOIN ON UNION ORDER GROUP BY LIMIT OVER IN CASE WHEN THEN END
    ( ) ( ) , , * . = + 1 'a' t transfers tokens token sender sum( count( now() :: INTERVAL"""


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(WORDS.split()), max_size=5).map(" ".join),
    st.sampled_from(["SELECT {}", "SELECT {} FROM transfers t", "SELECT * FROM transfers {}"]),
)
def test_any_text_is_refused_or_reads_no_hidden_column(words, template):
    role = Role(hidden_columns={"transfers": ["sender"]})
    with suppress(ToolError):
        sql = guard(template.format(words), "duckdb", VIEWS, role).sql("2026-01-01")
        assert '."sender"' not in sql


def test_postgres_keeps_a_uint256_exact_and_cannot_write(dsn):
    tool = database_tool(["wide", "wiping", "tickets"], postgres=dsn)
    assert once(tool, "SELECT amount * 2 FROM wide").data["rows"] == [[str(2 * UINT256_MAX)]]
    assert once(tool, "SELECT amount::FLOAT8 FROM wide").error.code == "not_allowed"
    assert once(tool, "SELECT n FROM wiping").status is Status.UNAVAILABLE
    assert once(tool, "SELECT count(*) FROM tickets").data["rows"] == [[3]]


def test_settings_put_the_command_and_the_mcp_resource_on_postgres(dsn, monkeypatch):
    Path("blockcite.toml").write_text("""
        database = { dsn_env = "OFFICE_DSN", views = ["tickets"] }
        [roles.default]
        row_filters.tickets = "dept = 'it'"
        hidden_columns.tickets = ["salary"]
    """)
    monkeypatch.setenv("OFFICE_DSN", dsn)
    done = blockcite("sql", "SELECT count(*) FROM tickets")
    assert json.loads(done.stdout)["data"]["rows"] == [[2]], done.stderr

    async def schema(client):
        return json.loads((await client.read_resource("blockcite://schema")).contents[0].text)

    assert list(connected(schema)["tickets"]) == ["id", "dept", "title", "hours", "due"]


def test_a_report_on_an_operators_views_verifies_only_under_its_role(file):
    tool = database_tool(LISTED, duckdb=file)
    roles = {"default": {"tools": ["query_database"], "row_filters": {"tickets": "dept = 'it'"}}}
    steps = ToolCall("query_database", {"sql": "SELECT count(*) FROM tickets"}), submit("{f1}")
    report = run_agent(Scripted(*steps), tools=[tool], roles=roles).report
    assert report.conclusion == "2 (in the rows open to role default)"

    def exit_code(tool, **settings):
        def work(session):
            return verify(report, session.gate, session.task("v", role=session.person()))

        return within(work, [tool], chain="demo", **settings).exit_code

    assert exit_code(tool, roles=roles) == 0
    assert (exit_code(tool), exit_code(transfers_tool(state()))) == (3, 3)


def test_a_failed_connection_does_not_show_its_password(dsn):
    tool = database_tool(["tickets"], postgres=f"{dsn} dbname=absent password=hunter2")
    result = once(tool, "SELECT 1")
    assert result.status is Status.UNAVAILABLE and "hunter2" not in str(result.to_json())

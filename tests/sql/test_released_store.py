"""What a release stored in ClickHouse opens in every later one."""

import json
from pathlib import Path

import pytest

from blockcite.cli.main import main
from blockcite.engines.sql.clickhouse.connection import Connection
from blockcite.local.demo_addresses import CAROL, FULL

RELEASED = sorted(Path(__file__).parents[1].glob("released/*/store.sql"))


@pytest.mark.parametrize("dump", RELEASED, ids=lambda path: path.parent.name)
def test_its_transfers_wraps_and_coin_are_there(dump, clickhouse, capsys):
    connection = Connection(clickhouse)
    connection.command(f"CREATE DATABASE IF NOT EXISTS {connection.database}")
    for statement in dump.read_text().splitlines():
        connection.command(statement.replace("{database}", connection.database))
    sql = f"SELECT kind, count(*) FROM movements WHERE '{CAROL}' IN (sender, recipient) GROUP BY 1"
    assert main(["sql", sql, "--chain", FULL, "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)["data"]
    assert dict(answer["rows"]) == {"fee": 3, "transfer": 2, "withdrawal": 1, "wrap": 2}
    assert answer["complete"]

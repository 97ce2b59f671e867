from itertools import count

import pytest

from blockcite.engines.sql.clickhouse.dsn import STORE_DSN
from blockcite.engines.sql.clickhouse.embedded import ENGINE


@pytest.fixture(scope="session")
def postgres(postgres_server):
    return postgres_server.dsn


@pytest.fixture(scope="session")
def new_dsn(tmp_path_factory):
    """Gives the DSN of an empty database. All of them are in one embedded engine."""
    folder, numbers = tmp_path_factory.mktemp("clickhouse"), count()
    yield lambda: f"chdb://{folder}?database=test{next(numbers)}"
    ENGINE.close()


@pytest.fixture
def clickhouse(new_dsn, monkeypatch):
    monkeypatch.setenv(STORE_DSN, dsn := new_dsn())
    return dsn


@pytest.fixture(params=["duckdb", "clickhouse"])
def engine(request):
    """Runs a test on each store."""
    if request.param == "clickhouse":
        request.getfixturevalue("clickhouse")
    return request.param

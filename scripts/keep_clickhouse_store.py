"""Save the store's ClickHouse tables: python -m scripts.keep_clickhouse_store FOLDER

Run it into a new folder under tests/released whenever their format gets a new version.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from blockcite.engines.sql.clickhouse.connection import Connection
from blockcite.engines.sql.clickhouse.embedded import ENGINE
from blockcite.ledger.clickhouse_tables import FORMATS, MOVEMENTS, SEGMENTS
from blockcite.local.demo_addresses import CAROL, FULL


def statements(connection):
    """One a line, with `{database}` left open."""
    for table in (MOVEMENTS, SEGMENTS, FORMATS):
        ((layout,),) = connection.rows(f"SHOW CREATE TABLE default.{table}")
        yield " ".join(layout.decode().split()).replace("default.", "{database}.", 1)
        rows = connection.rows(f"SELECT formatRow('Values', *) FROM default.{table}")
        yield f"INSERT INTO {{database}}.{table} VALUES {', '.join(r.decode() for (r,) in rows)}"


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        dsn = f"chdb://{folder}/store"
        sync = ["sync", "--address", CAROL, "--from-block", "0", "--chain", FULL]
        environment = os.environ | {"BLOCKCITE_HOME": folder, "BLOCKCITE_STORE_DSN": dsn}
        subprocess.run([sys.executable, "-m", "blockcite", *sync], env=environment, check=True)
        text = "\n".join(statements(Connection(dsn)))
        ENGINE.close()
    Path(sys.argv[1]).mkdir()
    Path(sys.argv[1], "store.sql").write_text(text + "\n")

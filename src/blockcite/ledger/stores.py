"""Which store is used: the one in ClickHouse that the environment names, or the state folder's."""

import os
from collections.abc import Callable
from pathlib import Path

from blockcite.engines.sql.clickhouse.dsn import STORE_DSN
from blockcite.ledger.parquet_store import ParquetStore
from blockcite.ledger.store import Book, Store

Stores = Callable[[int, Book], Store]
"""By a chain's id and a book."""


def open_store(home: Path, chain_id: int, book: Book = Book.TRANSFERS) -> Store:
    if dsn := os.environ.get(STORE_DSN, "").strip():
        from blockcite.ledger.clickhouse_store import ClickHouseStore

        return ClickHouseStore(dsn, chain_id, book)
    return ParquetStore(home, chain_id, book)

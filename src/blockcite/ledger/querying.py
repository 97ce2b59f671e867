"""The database that answers queries on a store: DuckDB over its files, or its ClickHouse."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace

from blockcite.engines.sql.clickhouse.connection import escaped
from blockcite.engines.sql.clickhouse.database import ClickHouse
from blockcite.engines.sql.duck import DuckDB, stand_ins
from blockcite.evm.chains import NATIVE, Chain
from blockcite.evm.values import Address
from blockcite.ledger.clickhouse_store import ClickHouseStore
from blockcite.ledger.movement import Kind
from blockcite.ledger.parquet_store import ParquetStore
from blockcite.ledger.selection import Selection
from blockcite.ledger.spans import CoinRows
from blockcite.ledger.store import Book
from blockcite.ledger.views import VIEWS, Shelves, definitions

Decimals = Mapping[Address, int | None]

_COIN_LINES = f"""
    SELECT tx_hash IS NULL AND kind IN ('{Kind.TRANSFER}', '{Kind.UNEXPLAINED}') AS is_untraced,
        concat(
            block_number, ',', coalesce(tx_hash, ''), ',', kind, ',', coalesce(sender, ''), ',',
            coalesce(recipient, ''), ',', CAST(raw_amount AS TEXT)
        ) AS line
    FROM movements WHERE token = '{NATIVE}'
"""


def database(
    chain: Chain,
    shelves: Shelves,
    read: Selection,
    decimals: Decimals,
    *,
    wraps_are_transfers: bool = False,
) -> DuckDB | ClickHouse:
    def views(time: str, amount: str, tokens: str) -> dict[str, str]:
        stored = definitions(
            chain, shelves, read, time=time, amount=amount, wraps_are_transfers=wraps_are_transfers
        )
        listed = f"SELECT CAST({chain.id} AS BIGINT) AS chain_id, * FROM {tokens} WHERE token != ''"
        return stored | {"tokens": listed}

    if isinstance(store := shelves[Book.TRANSFERS].store, ClickHouseStore):
        columns = "token String, decimals Nullable(Int32), symbol Nullable(String)"
        tokens = f"values('{columns}', {_tokens(chain, decimals, escaped)})"
        return ClickHouse(store.connection, VIEWS, views("unix_time * 1000000", "amount", tokens))
    rows = _tokens(chain, decimals, lambda text: text.replace("'", "''"))
    tokens = f"(VALUES {rows}) AS listed(token, decimals, symbol)"
    made = views("make_timestamp(unix_time * 1000000)", "amount::BIGNUM", tokens)
    return DuckDB(
        setup="".join(f"CREATE OR REPLACE VIEW {name} AS {sql};" for name, sql in made.items()),
        stand_ins=stand_ins(VIEWS),
        folders=[s.store.folder for s in shelves.values() if isinstance(s.store, ParquetStore)],
    )


async def coin_rows(chain: Chain, shelves: Shelves, read: Selection) -> CoinRows | None:
    """The same rows give the same digest in either database."""
    if not read.coin:
        return None
    db = database(chain, shelves, replace(read, transfers=[], wraps=[]), {})
    if isinstance(db, ClickHouse):
        hashed = "lower(hex(SHA256(arrayStringConcat(arraySort(groupArray(line)), ';'))))"
        sql = f"SELECT {hashed}, countIf(is_untraced) FROM ({_COIN_LINES})"
        ((digest, untraced),) = await asyncio.to_thread(db.rows, sql)
        return CoinRows(digest=digest[:32].decode(), has_untraced=untraced > 0)
    hashed = "sha256(coalesce(string_agg(line, ';' ORDER BY line), ''))"
    sql = f"SELECT {hashed}, bool_or(is_untraced) FROM ({_COIN_LINES})"
    (((_, digest), (_, untraced)),) = await asyncio.to_thread(db.run, sql, 2)
    return CoinRows(digest=(digest or "")[:32], has_untraced=untraced == "true")


def _tokens(chain: Chain, decimals: Decimals, escape: Callable[[str], str]) -> str:
    """A symbol comes from the trusted list only, so no stranger's text enters a result."""
    rows = ["('', 0, '')"]  # which gives the columns their types, and is then left out
    for token, places in decimals.items():
        symbol = chain.symbols.get(token)
        stated = "NULL" if places is None else places, f"'{escape(symbol)}'" if symbol else "NULL"
        rows.append(f"('{token.lower()}', {stated[0]}, {stated[1]})")
    return ", ".join(rows)

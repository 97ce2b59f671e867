"""The store's three tables in ClickHouse, and their format."""

from blockcite.engines.sql.clickhouse.connection import Connection, Refused
from blockcite.runtime import Status, ToolError

FORMAT = 1
MOVEMENTS, SEGMENTS, FORMATS = "blockcite_movements", "blockcite_segments", "blockcite_format"

_TABLES = {
    MOVEMENTS: """(
        chain_id UInt64,
        book LowCardinality(String),
        subject LowCardinality(String),
        batch UInt64,
        stored_at DateTime DEFAULT now(),
        block_number Int64 CODEC(Delta, ZSTD),
        unix_time Int64 CODEC(Delta, ZSTD),
        tx_hash Nullable(String) CODEC(ZSTD),
        log_index Int64 CODEC(T64, ZSTD),
        token Nullable(String) CODEC(ZSTD),
        sender Nullable(String) CODEC(ZSTD),
        recipient Nullable(String) CODEC(ZSTD),
        amount UInt256 CODEC(ZSTD),
        kind String CODEC(ZSTD),
        seen String CODEC(ZSTD),
        INDEX by_time unix_time TYPE minmax,
        INDEX by_token token TYPE bloom_filter,
        INDEX by_sender sender TYPE bloom_filter,
        INDEX by_recipient recipient TYPE bloom_filter,
        PROJECTION batches (
            SELECT chain_id, book, batch, count(), max(stored_at) GROUP BY chain_id, book, batch
        )
    )
    ENGINE = MergeTree
    PARTITION BY (chain_id, intDiv(unix_time, 31536000))
    ORDER BY (chain_id, book, subject, block_number, log_index)
    SETTINGS non_replicated_deduplication_window = 100""",
    SEGMENTS: """(
        chain_id UInt64,
        book LowCardinality(String),
        subject LowCardinality(String),
        batch UInt64,
        from_block Int64,
        to_block Int64,
        block_hash String,
        rows UInt64,
        fork String,
        stage UInt8,
        listed_at DateTime DEFAULT now()
    )
    ENGINE = ReplacingMergeTree(stage)
    ORDER BY (chain_id, book, batch)""",
    FORMATS: "(format UInt32) ENGINE = ReplacingMergeTree ORDER BY format",
}


def are_made(connection: Connection) -> bool:
    """Raises `ToolError` if a newer blockcite made them."""
    try:
        ((found,),) = connection.rows(f"SELECT max(format) FROM {connection.database}.{FORMATS}")
    except Refused as error:
        if error.name in ("UNKNOWN_DATABASE", "UNKNOWN_TABLE"):
            return False
        raise
    if found > FORMAT:
        message = "the tables in ClickHouse are from a newer blockcite"
        raise ToolError(Status.UNAVAILABLE, "database", message, "Upgrade.")
    return bool(found)


def make(connection: Connection) -> None:
    """Those that are missing. The format is written last, so a start that was cut off is redone."""
    database = connection.database
    if not connection.rows(f"EXISTS DATABASE {database}")[0][0]:  # the user may lack the right
        connection.command(f"CREATE DATABASE IF NOT EXISTS {database}")
    for name, layout in _TABLES.items():
        connection.command(f"CREATE TABLE IF NOT EXISTS {database}.{name} {layout}")
    connection.insert(f"{database}.{FORMATS}", ["format"], str(FORMAT))

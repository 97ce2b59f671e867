"""ClickHouse: reaching it, and making it answer a guarded query as DuckDB would."""

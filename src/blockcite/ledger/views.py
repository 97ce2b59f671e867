"""The views `transfers` and `tokens`, over some spans of a store."""

from collections.abc import Mapping, Sequence

from blockcite.engines.sql.database import View, Views
from blockcite.engines.sql.duck import DuckDB
from blockcite.evm.chains import Chain
from blockcite.evm.values import Address
from blockcite.ledger.spans import Span
from blockcite.ledger.store import Segment, Store

_TRANSFERS = {
    "chain_id": "bigint",
    "block_number": "bigint",
    "block_time": "timestamp",
    "tx_hash": "text",
    "log_index": "bigint",
    "token": "address",
    "sender": "address",
    "recipient": "address",
    "raw_amount": "uint256",
}
_TOKENS = {"chain_id": "bigint", "token": "address", "decimals": "integer", "symbol": "text"}
VIEWS: Views = {
    "transfers": View(("transfers",), _TRANSFERS),
    "tokens": View(("tokens",), _TOKENS),
}


def database(
    store: Store,
    chain: Chain,
    segments: Sequence[Segment],
    spans: Sequence[Span],
    decimals: Mapping[Address, int | None],
) -> DuckDB:
    return DuckDB(
        setup=_transfers(store, chain.id, segments, spans) + _tokens(chain, decimals),
        stand_ins=_transfers(store, chain.id, [], []) + _tokens(chain, {}),
        folder=store.folder,
    )


def _transfers(
    store: Store, chain_id: int, segments: Sequence[Segment], spans: Sequence[Span]
) -> str:
    """Spans end at the pin. A transfer that several of them hold is taken from the first."""
    parts = []
    for index, span in enumerate(spans):
        files = [s for s in segments if s.subject == span.subject and s.overlaps(span)]
        taken = [f"NOT ({_holds(other)})" for other in spans[:index] if other.overlaps(span)]
        rows = " AND ".join([f"block_number BETWEEN {span.from_block} AND {span.to_block}", *taken])
        parts.append(f"SELECT * FROM ({store.rows_of(files)}) WHERE {rows}")
    return f"""
        CREATE OR REPLACE VIEW transfers AS
        SELECT {chain_id}::BIGINT AS chain_id, block_number,
            make_timestamp(unix_time * 1000000) AS block_time, tx_hash, log_index,
            token, sender, recipient, digits::BIGNUM AS raw_amount
        FROM ({" UNION ALL ".join(parts) or store.rows_of([])});
    """


def _tokens(chain: Chain, decimals: Mapping[Address, int | None]) -> str:
    """A symbol comes from the trusted list only, so no stranger's text enters a result."""
    rows = ["(NULL::TEXT, NULL::INTEGER, NULL::TEXT)"]
    for token, places in decimals.items():
        symbol = chain.symbols.get(token, "").replace("'", "''")
        stated = "NULL" if places is None else places
        rows.append(f"('{token.lower()}', {stated}, nullif('{symbol}', ''))")
    return f"""
        CREATE OR REPLACE VIEW tokens AS SELECT {chain.id}::BIGINT AS chain_id, *
        FROM (VALUES {", ".join(rows)}) AS listed(token, decimals, symbol) WHERE token IS NOT NULL;
    """


def _holds(span: Span) -> str:
    tests = [f"block_number BETWEEN {span.from_block} AND {span.to_block}"]
    if span.token:
        tests.append(f"token = '{span.token.lower()}'")
    if span.address:
        tests.append(f"'{span.address.lower()}' IN (sender, recipient)")
    return " AND ".join(tests)

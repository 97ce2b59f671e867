"""The views `transfers`, `movements` and `tokens`, over some spans of a chain's stores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from blockcite.engines.sql.database import View, Views
from blockcite.engines.sql.duck import DuckDB
from blockcite.evm.chains import NATIVE, Chain
from blockcite.evm.values import Address
from blockcite.ledger.movement import Kind
from blockcite.ledger.selection import Selection
from blockcite.ledger.spans import Span
from blockcite.ledger.store import Book, Segment, Store

_PLACE = {
    "chain_id": "bigint",
    "block_number": "bigint",
    "block_time": "timestamp",
    "tx_hash": "text",
}
_MOVED = {"sender": "address", "recipient": "address", "raw_amount": "uint256"}
_TRANSFERS = _PLACE | {"log_index": "bigint", "token": "address"} | _MOVED
_MOVEMENTS = _PLACE | {"token": "text", "kind": "text"} | _MOVED
_TOKENS = {"chain_id": "bigint", "token": "address", "decimals": "integer", "symbol": "text"}
VIEWS: Views = {
    "transfers": View(("transfers",), _TRANSFERS),
    "tokens": View(("tokens",), _TOKENS),
    "movements": View(("movements",), _MOVEMENTS, repeats="transfers"),
}


@dataclass(frozen=True)
class Shelf:
    """A store, and those of its segments that may be read."""

    store: Store
    segments: Sequence[Segment] = ()

    def rows_in(self, span: Span) -> str:
        files = [s for s in self.segments if s.subject == span.subject and s.overlaps(span)]
        return f"SELECT * FROM ({self.store.rows_of(files)}) WHERE {_in_blocks(span)}"


Shelves = Mapping[Book, Shelf]


def database(
    chain: Chain,
    shelves: Shelves,
    read: Selection,
    decimals: Mapping[Address, int | None],
    *,
    wraps_are_transfers: bool = False,
) -> DuckDB:
    """With `wraps_are_transfers`, a query shows what `transfers` keeps from it."""
    views = _views(chain.id, wraps_are_transfers)
    return DuckDB(
        setup=_books(shelves, read) + views + _tokens(chain, decimals),
        stand_ins=_books(shelves, Selection([])) + views + _tokens(chain, {}),
        folders=[shelf.store.folder for shelf in shelves.values()],
    )


def _books(shelves: Shelves, read: Selection) -> str:
    """Views of our own, which the guard lets no query name."""
    rows = {
        Book.TRANSFERS: _logged(shelves[Book.TRANSFERS], read.transfers),
        Book.WRAPS: _logged(shelves[Book.WRAPS], read.wraps),
        Book.COIN: _coin(shelves[Book.COIN], read.coin),
    }
    return "".join(f"CREATE OR REPLACE VIEW stored_{book} AS {sql};" for book, sql in rows.items())


def _views(chain_id: int, wraps_are_transfers: bool) -> str:
    place = f"""
        {chain_id}::BIGINT AS chain_id, block_number,
        make_timestamp(unix_time * 1000000) AS block_time, tx_hash
    """
    moved = "sender, recipient, digits::BIGNUM AS raw_amount"
    and_wraps = "UNION ALL BY NAME FROM stored_wraps" if wraps_are_transfers else ""
    return f"""
        CREATE OR REPLACE VIEW transfers AS
        SELECT {place}, log_index, token, {moved} FROM (FROM stored_transfers {and_wraps});
        CREATE OR REPLACE VIEW movements AS
        SELECT {place}, coalesce(token, '{NATIVE}') AS token,
            coalesce(kind, '{Kind.TRANSFER}') AS kind, {moved}
        FROM (
            FROM stored_transfers
            UNION ALL BY NAME FROM stored_wraps
            UNION ALL BY NAME FROM stored_coin
        );
    """


def _logged(shelf: Shelf, spans: Sequence[Span]) -> str:
    """Spans end at the pin. A log that several of them hold is taken from the first."""
    parts = []
    for index, span in enumerate(spans):
        taken = [f"NOT ({_holds(other)})" for other in spans[:index] if other.overlaps(span)]
        parts.append(" AND ".join([shelf.rows_in(span), *taken]))
    return " UNION ALL ".join(parts) or shelf.store.rows_of([])


def _coin(shelf: Shelf, spans: Sequence[Span]) -> str:
    """Each holder's own rows add up to its balance, so no other holder's row may add to them.

    A movement that both parties stored alike is given once. Where they differ, as when one was
    read without traces, each keeps its own row, which does not name the other.
    """
    holders = [((span.address or "").lower(), span) for span in spans]
    own = [
        f"SELECT *, '{holder}' AS holder FROM ({shelf.rows_in(span)})" for holder, span in holders
    ]
    if not own:
        return shelf.store.rows_of([])

    def party(side: str) -> str:
        stored = " OR ".join(f"({side} = '{who}' AND {_in_blocks(span)})" for who, span in holders)
        return f"CASE WHEN bool_or(holder = {side}) OR NOT ({stored}) THEN {side} END AS {side}"

    same = "block_number, unix_time, tx_hash, kind, digits"
    return f"""
        SELECT {same}, {party("sender")}, {party("recipient")}
        FROM (
            SELECT *, row_number() OVER (PARTITION BY holder, {same}, sender, recipient) AS nth
            FROM ({" UNION ALL ".join(own)})
        ) AS own
        GROUP BY {same}, own.sender, own.recipient, nth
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


def _in_blocks(span: Span) -> str:
    return f"block_number BETWEEN {span.from_block} AND {span.to_block}"


def _holds(span: Span) -> str:
    tests = [_in_blocks(span)]
    if span.token:
        tests.append(f"token = '{span.token.lower()}'")
    if span.address:
        tests.append(f"'{span.address.lower()}' IN (sender, recipient)")
    return " AND ".join(tests)

"""The views over some spans of a chain's stores, in SQL that DuckDB and ClickHouse read alike."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from blockcite.engines.sql.database import View, Views
from blockcite.evm.chains import NATIVE, Chain
from blockcite.ledger.selection import Selection
from blockcite.ledger.spans import Span
from blockcite.ledger.store import Book, Segment, Store, in_blocks, label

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

    def rows_in(self, spans: Sequence[Span]) -> str:
        """In one scan: ClickHouse would spend all its time planning one for each span."""
        wanted = defaultdict(list)
        for span in spans:
            wanted[span.subject].append(span)
        read = (s for s in self.segments if any(map(s.overlaps, wanted.get(s.subject, ()))))
        tests = (f"(subject = '{label(span)}' AND {in_blocks(span)})" for span in spans)
        return f"SELECT * FROM ({self.store.rows_of(read)}) WHERE ({' OR '.join(tests) or 'false'})"


Shelves = Mapping[Book, Shelf]
"""All are in files, or all in ClickHouse."""


def definitions(
    chain: Chain,
    shelves: Shelves,
    read: Selection,
    *,
    time: str,
    amount: str,
    wraps_are_transfers: bool,
) -> dict[str, str]:
    """The SQL of `transfers` and `movements`, after views of our own that no query can name.

    `time` and `amount` are the engine's own SQL for those two columns. With `wraps_are_transfers`,
    a query shows what `transfers` keeps from it.
    """
    place = f"CAST({chain.id} AS BIGINT) AS chain_id, block_number, {time} AS block_time, tx_hash"
    moved = f"sender, recipient, {amount} AS raw_amount"
    logged = [Book.TRANSFERS, Book.WRAPS] if wraps_are_transfers else [Book.TRANSFERS]
    return {
        "stored_transfers": _logged(shelves[Book.TRANSFERS], read.transfers),
        "stored_wraps": _logged(shelves[Book.WRAPS], read.wraps),
        "stored_coin": _coin(shelves[Book.COIN], read.coin),
        "transfers": f"""
            SELECT {place}, log_index, token, {moved} FROM ({_all(logged, "log_index")})
        """,
        "movements": f"""
            SELECT {place}, coalesce(token, '{NATIVE}') AS token, kind, {moved}
            FROM ({_all(Book, "kind")})
        """,
    }


def _all(books: Iterable[Book], also: str) -> str:
    columns = f"block_number, unix_time, tx_hash, token, sender, recipient, amount, {also}"
    return " UNION ALL ".join(f"SELECT {columns} FROM stored_{book}" for book in books)


def _logged(shelf: Shelf, spans: Sequence[Span]) -> str:
    """Spans end at the pin. A log that several of them hold is taken from the first."""
    if len({span.subject for span in spans}) < 2:
        return shelf.rows_in(spans)
    first = " ".join(f"WHEN {_holds(span)} THEN '{label(span)}'" for span in spans)
    return f"{shelf.rows_in(spans)} AND subject = CASE {first} END"


def _coin(shelf: Shelf, spans: Sequence[Span]) -> str:
    """Each holder's own rows add up to its balance, so no other holder's row may add to them.

    A movement that both parties stored alike is given once. Where they differ, as when one was
    read without traces, each keeps its own row, which does not name the other.
    """
    holders = [((span.address or "").lower(), span) for span in spans]
    if not holders:
        return shelf.rows_in([])

    def party(side: str) -> str:
        stored = " OR ".join(f"({side} = '{who}' AND {in_blocks(span)})" for who, span in holders)
        return f"CASE WHEN max(left(subject, 42) = {side}) OR NOT ({stored}) THEN {side} END"

    same = "block_number, unix_time, tx_hash, token, kind, amount"
    alike = f"{same}, sender, recipient"
    return f"""
        SELECT {same}, payer AS sender, payee AS recipient FROM (
            SELECT {same}, {party("sender")} AS payer, {party("recipient")} AS payee
            FROM (
                SELECT *, row_number() OVER (PARTITION BY subject, {alike}) AS nth
                FROM ({shelf.rows_in(spans)})
            )
            GROUP BY {alike}, nth
        )
    """


def _holds(span: Span) -> str:
    tests = [in_blocks(span)]
    if span.token:
        tests.append(f"token = '{span.token.lower()}'")
    if party := (span.address or "").lower():
        tests.append(f"(sender = '{party}' OR recipient = '{party}')")
    return " AND ".join(tests)

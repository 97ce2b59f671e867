"""Statements sent to a server or to the embedded engine. Its own words are never passed on."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from blockcite.engines.sql.clickhouse.dsn import STORE_DSN, Folder, Server, parse
from blockcite.engines.sql.clickhouse.embedded import ENGINE
from blockcite.runtime import Status, ToolError

if TYPE_CHECKING:
    from clickhouse_connect.driver import Client

_OVERFLOWS = "read timeout group_by sort result set join distinct transfer"
_SETTINGS: dict[str, Any] = {
    # Standard SQL, whatever the user's profile says.
    "enable_analyzer": 1,
    "join_use_nulls": 1,
    "join_default_strictness": "ALL",
    "transform_null_in": 0,
    "cast_keep_nullable": 1,
    "enable_positional_arguments": 0,
    "aggregate_functions_null_for_empty": 0,
    "empty_result_for_aggregation_by_empty_set": 0,
    "least_greatest_legacy_null_behavior": 0,
    # In `n > 0 AND 1 / n`, the first test goes first.
    "allow_reorder_prewhere_conditions": 0,
    # All of an answer, or an error.
    "limit": 0,
    "offset": 0,
    "use_query_cache": 0,
    "skip_unavailable_shards": 0,
    **{f"{kind}_overflow_mode": "throw" for kind in _OVERFLOWS.split()},
    # A write is as it was sent, and has happened when it returns.
    "input_format_csv_empty_as_default": 1,
    "async_insert": 0,
    "distributed_foreground_insert": 1,
    "max_partitions_per_insert_block": 0,
    # A query lists the segments that it reads.
    "max_query_size": 2**26,
    "max_ast_elements": 10**6,
    "max_expanded_ast_elements": 10**7,
}
_SILENT_SECONDS = 60
_NATIVE_PORTS = (9000, 9440)
_CREDENTIALS = f"Check the user and the password in {STORE_DSN}."
_ADVICE = {
    "AUTHENTICATION_FAILED": _CREDENTIALS,
    "REQUIRED_PASSWORD": _CREDENTIALS,
    "ACCESS_DENIED": "Grant the user SELECT, and for a sync INSERT, CREATE and ALTER DELETE.",
    "READONLY": "Use a user whose `readonly` is 0, or 2 if it only queries.",
    "UNKNOWN_SETTING": "It may be too old. blockcite is tested with ClickHouse 26.11.",
}

# It warns of each failure with the server's address, and of time zones, which are not used.
logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)


class Refused(ToolError):
    """ClickHouse took a statement, and failed it."""

    def __init__(self, name: str) -> None:
        advice = _ADVICE.get(name, "The operator must check it.")
        super().__init__(Status.UNAVAILABLE, "database", f"ClickHouse refused: {name}", advice)
        self.name = name


class Connection:
    """Each method blocks, and raises `ToolError`. Nothing is opened before the first is called."""

    def __init__(self, dsn: str) -> None:
        self._place = parse(dsn)
        self.database = "`" + escaped(self._place.database) + "`"
        """Quoted."""

    def rows(self, sql: str, limits: Mapping[str, float] | None = None) -> list[Sequence[Any]]:
        """Text comes as bytes. With `limits`, it can read nothing but tables, and write nothing."""
        with self._client() as client:
            if limits:
                may_write = client.server_settings["readonly"].value == "0"
                every = {**limits, "readonly": 1} if may_write else limits
                sql += f" SETTINGS {', '.join(f'{name} = {n}' for name, n in every.items())}"
            return list(client.query(sql, query_formats={"String": "bytes"}).result_rows)

    def command(self, sql: str) -> None:
        with self._client() as client:
            client.command(sql)

    def insert(
        self, table: str, columns: Sequence[str], csv: str, token: str | None = None
    ) -> None:
        """The client may send it twice. The table then knows it by its `token`."""
        settings = {"insert_deduplication_token": token} if token else {}
        with self._client() as client:
            client.raw_insert(table, columns, csv.encode(), settings, fmt="CSV")

    @contextmanager
    def _client(self) -> Iterator["Client"]:
        place = self._place
        _check_installed(place)
        from clickhouse_connect.driver.exceptions import Error
        from urllib3.exceptions import HTTPError

        try:
            if isinstance(place, Server):
                yield _server_client(place)
            else:
                with ENGINE.client(place.path, partial(_embedded_client, place)) as client:
                    yield client
        # The client lets its parser's errors through if something else answers at that port.
        except (Error, HTTPError, OSError, sqlite3.Error, ValueError, IndexError) as error:
            raise _told(error, place) from None


def escaped(text: str) -> str:
    """For a string or a quoted name. Only plain characters stand for themselves."""
    return "".join(
        chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}"
        for byte in text.encode(errors="replace")
    )


@cache
def _check_installed(place: Server | Folder) -> None:
    is_embedded = isinstance(place, Folder)
    for module in ("clickhouse_connect", "chdb")[: 1 + is_embedded]:
        if not find_spec(module):
            extra = "clickhouse-embedded" if is_embedded else "clickhouse"
            advice = f"Install blockcite with its extra `{extra}`."
            message = f"{STORE_DSN} is set, and {module} is missing"
            raise ToolError(Status.UNAVAILABLE, "database", message, advice)


@cache
def _server_client(server: Server) -> "Client":
    """With no session, so that threads can share it."""
    from clickhouse_connect import get_client

    return get_client(
        interface="https" if server.is_secure else "http",
        host=server.host,
        port=server.port,
        username=server.user,
        password=server.password,
        ca_cert=server.ca_cert,
        settings=dict(_SETTINGS),
        send_receive_timeout=_SILENT_SECONDS,
        autogenerate_session_id=False,
        client_name="blockcite",
    )


def _embedded_client(folder: Folder) -> "Client":
    from clickhouse_connect import get_client

    return get_client(interface="chdb", path=str(folder.path), settings=dict(_SETTINGS))


def _told(error: Exception, place: Server | Folder) -> ToolError:
    name = getattr(error, "name", None)
    if isinstance(place, Folder) and (not name or "Unable to open" in str(error)):
        message = f"the folder that {STORE_DSN} names cannot be used"
        advice = "Check that it can be written, and that no other program has it open."
        return ToolError(Status.UNAVAILABLE, "database", message, advice)
    if name or "is readonly" in str(error):
        return Refused(name or "READONLY")
    advice = "Check its host and port, and that the server is up and its certificate trusted."
    if isinstance(place, Server) and place.port in _NATIVE_PORTS:
        advice = "That port is for the native protocol. Give the HTTP port: 8123, or 8443 with TLS."
    message = f"no ClickHouse server answers where {STORE_DSN} points"
    return ToolError(Status.UNAVAILABLE, "database", message, advice)

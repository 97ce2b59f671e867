"""ClickHouse's HTTP interface on loopback, as far as its client needs, before the embedded engine.

It is no server: it has one user, no profiles and no compression.
"""

import re
import threading
from base64 import b64encode
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

_NOT_SETTINGS = re.compile(r"query|query_id|wait_end_of_query|client_protocol_version|.*http.*")
_WRONG_PASSWORD = "Code: 516. DB::Exception: {}: Authentication failed. (AUTHENTICATION_FAILED)"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        front, params = self.server, dict(parse_qsl(urlsplit(self.path).query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        sql = f"{params.get('query', '')}\n{body}".strip()
        try:
            if (given := self.headers["Authorization"]) != front.authorization:
                raise RuntimeError(_WRONG_PASSWORD.format(given))
            reply = self._run(sql, params)
        except Exception as error:
            code = re.search(r"Code: (\d+)", str(error))[1]
            self._send(500, str(error).encode(), **{"X-ClickHouse-Exception-Code": code})
        else:
            if not front.hangs_up(sql):
                self._send(200, reply)

    do_GET = do_POST

    def _run(self, sql, params):
        import chdb

        settings = [f"{k} = '{v}'" for k, v in params.items() if not _NOT_SETTINGS.fullmatch(k)]
        with closing(chdb.connect(self.server.folder)) as db:
            if settings:
                db.query(f"SET {', '.join(settings)}")
            return db.query(sql, "TabSeparated").bytes()

    def _send(self, status, body, **headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def clickhouse_front(folder, user, password):
    """A server whose `hangs_up(sql)` can be set, to lose the reply to a statement that has run."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as front:
        front.folder, front.hangs_up = str(folder), lambda sql: False
        front.authorization = "Basic " + b64encode(f"{user}:{password}".encode()).decode()
        threading.Thread(target=front.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield front
        finally:
            front.shutdown()

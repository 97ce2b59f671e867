"""A real server sends its spans to a collector, and says whether it is well."""

import asyncio
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.mcp.serve_support import ask, balance, http, on_http, outcome, settings
from tests.support.product import LOCAL
from tests.support.replicas import client_of, run_replicas, token_settings

PARENT = "0af7651916cd43dd8448eb211c80319c"


@contextmanager
def collector():
    """Yields its URL, and the list of what it has been sent."""
    batches = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            batches.extend(ExportTraceServiceRequest.FromString(body).resource_spans)
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", batches
        finally:
            server.shutdown()


def fields(span):
    return {a.key: a.value.string_value or a.value.int_value for a in span.attributes}


def test_requests_calls_and_reads_are_spans_that_hold_no_secret(anvil, tmp_path):
    settings(token_settings("ada"))
    holder = anvil.accounts[1]

    async def work(server):
        async with client_of([server], "secret-ada") as client:
            calls = balance(holder, chain_id=LOCAL), balance(holder, "99999", LOCAL)
            assert [outcome(await ask(client, call)) for call in calls] == ["ok", "block_after_pin"]
        async with http() as web:
            parent = {"traceparent": f"00-{PARENT}-b7ad6b7169203331-01"}
            await web.get(server.url.replace("mcp", "hunter2"), headers=parent)

    with collector() as (url, batches):
        flags, variables = (
            ["--rpc", f"{anvil.url}/?key=hunter2"],
            {"OTEL_EXPORTER_OTLP_ENDPOINT": url},
        )
        with run_replicas(1, tmp_path, flags, **variables) as (server,):
            asyncio.run(work(server))
            server.process.terminate()  # what is not sent yet goes as it stops
            assert server.process.wait() == 0

    assert fields(batches[0].resource)["service.name"] == "blockcite"
    assert not any(word in str(batches) for word in ("hunter2", "secret-ada", holder[2:]))
    scopes = [scope for batch in batches for scope in batch.scope_spans]
    spans = [span for scope in scopes if scope.scope.name == "blockcite" for span in scope.spans]
    read, refused = (span for span in spans if span.name == "execute_tool get_native_balance")
    assert (
        fields(read).items()
        >= {"blockcite.agent": "mcp:token-ada", "blockcite.status": "ok"}.items()
    )
    assert (fields(refused)["error.type"], refused.status.code) == ("block_after_pin", 2)
    beside = {span.name: span for span in spans if span.trace_id == read.trace_id}
    assert fields(beside["POST /mcp"])["http.response.status_code"] == 200
    assert beside["rpc eth_getBalance"].parent_span_id == read.span_id
    (stray,) = (span for span in spans if span.trace_id.hex() == PARENT)
    assert (stray.name, fields(stray)["http.response.status_code"]) == ("GET", 404)


def test_health_needs_no_token_and_no_host(back_end):
    async def work(url):
        async with http() as web:
            return await web.get(url.replace("mcp", "health"), headers={"Host": "balancer.example"})

    settings(token_settings("ada"))
    reply = on_http(work, "--chain", "demo")
    assert (reply.status_code, reply.json()) == (200, {"status": "ok"})

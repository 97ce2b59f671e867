"""Sending a command's spans where OpenTelemetry's own variables say."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from blockcite.cli._output import tell

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


@contextmanager
def exporting_spans() -> Iterator[None]:
    """The variables may be set for other programs, so no value of theirs stops a command."""
    by_default = "otlp" if any(map(os.environ.get, _ENDPOINTS)) else "none"
    exporter, provider = os.environ.get("OTEL_TRACES_EXPORTER") or by_default, None
    if exporter in ("otlp", "console"):
        try:
            provider = _provider(exporter)
        except ImportError:
            tell('No spans are sent without the extra `otel`: pip install ".[otel]"')
        except ValueError as error:
            tell(f"No spans are sent: {error}")
    try:
        yield
    finally:
        if provider:
            provider.force_flush()


def _provider(exporter: str) -> "TracerProvider | None":
    """None if a launcher, such as `opentelemetry-instrument`, has set one up already."""
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

    if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return None
    ours = Resource.create({SERVICE_NAME: "blockcite"})
    provider = TracerProvider(resource=ours.merge(OTELResourceDetector().detect()))
    # stdout holds the report, or is an MCP client's.
    sender = OTLPSpanExporter() if exporter == "otlp" else ConsoleSpanExporter(out=sys.stderr)
    provider.add_span_processor(BatchSpanProcessor(sender))
    trace.set_tracer_provider(provider)
    return provider

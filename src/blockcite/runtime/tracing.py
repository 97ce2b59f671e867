"""OpenTelemetry spans. They hold names and outcomes, and never an argument, a result or a URL."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from opentelemetry.trace import Span

Kind = Literal["INTERNAL", "SERVER", "CLIENT"]

_NO_SPAN = nullcontext()


def span(
    name: str, kind: Kind = "INTERNAL", headers: Mapping[str, str] | None = None
) -> AbstractContextManager["Span | None"]:
    """None unless this process has a tracer. `headers` may name the span's parent."""
    # Whoever set a tracer up has imported the library, and nobody else should wait for that.
    trace = sys.modules.get("opentelemetry.trace")
    if trace is None or isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return _NO_SPAN
    return _span(name, kind, headers)


@contextmanager
def _span(name: str, kind: Kind, headers: Mapping[str, str] | None) -> Iterator["Span"]:
    from opentelemetry import propagate, trace

    with trace.get_tracer("blockcite").start_as_current_span(
        name,
        context=None if headers is None else propagate.extract(headers),
        kind=trace.SpanKind[kind],
        record_exception=False,  # its text may hold a secret or a stranger's words
        set_status_on_exception=False,
    ) as started:
        try:
            yield started
        except BaseException as error:
            mark_failed(started, type(error).__name__)
            raise


def mark_failed(started: "Span", code: str) -> None:
    from opentelemetry.trace import StatusCode

    started.set_attribute("error.type", code)
    started.set_status(StatusCode.ERROR)


def note_status(started: "Span", status: int, fails_from: int) -> None:
    started.set_attribute("http.response.status_code", status)
    if status >= fails_from:
        mark_failed(started, str(status))

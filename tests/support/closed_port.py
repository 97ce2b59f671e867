"""An endpoint that is down."""

import socket
from contextlib import contextmanager


@contextmanager
def closed_port():
    """A loopback URL that refuses connections. The port stays bound, so nobody else gets it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"

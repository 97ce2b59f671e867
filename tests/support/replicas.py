"""Real `mcp serve --http` processes, and a client that sends each request to the next of them."""

import hashlib
import itertools
import os
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


class Replica:
    def __init__(self, folder, name, flags, command=("-m", "blockcite"), **environment):
        """It works in `folder`, and has a state folder of its own there."""
        self.home, self._folder = Path(folder, name), folder
        self._command = [sys.executable, *command, "mcp", "serve", "--http", "--port", "0", *flags]
        self._environment = os.environ | {"BLOCKCITE_HOME": str(self.home)} | environment
        self.start()

    def start(self):
        self._log = Path(self._folder, f"{self.home.name}.log")
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self._folder, env=self._environment, stderr=log
            )

    @property
    def printed(self):
        return self._log.read_text()

    @property
    def url(self):
        """It waits until the server has one."""
        while not (found := re.search(r"Serving MCP at (\S+)\n", self.printed)):
            assert self.process.poll() is None, self.printed
            time.sleep(0.02)
        return found[1]

    def health(self):
        with httpx2.Client(verify=False, trust_env=False, timeout=60) as web:
            return web.get(self.url.replace("/mcp", "/health")).status_code

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def run_replicas(count, folder, flags, **options):
    replicas = [Replica(folder, f"replica-{n}", flags, **options) for n in range(count)]
    try:
        yield replicas
    finally:
        for replica in replicas:
            replica.kill()


class RoundRobin(httpx2.AsyncHTTPTransport):
    """A load balancer that knows nothing of sessions."""

    def __init__(self, urls):
        super().__init__(verify=False)
        self._urls = itertools.cycle(urls)

    async def handle_async_request(self, request):
        request.url = httpx2.URL(next(self._urls))
        return await super().handle_async_request(request)


@asynccontextmanager
async def client_of(replicas, token, **options):
    urls, headers = [each.url for each in replicas], {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(transport=RoundRobin(urls), headers=headers, timeout=60) as web,
        Client(streamable_http_client(urls[0], http_client=web), **options) as client,
    ):
        yield client


def token_settings(*names):
    """Settings in which the token of `name` is `secret-name`."""
    digests = {name: hashlib.sha256(f"secret-{name}".encode()).hexdigest() for name in names}
    return "".join(f'[mcp.tokens.{n}]\ntoken_sha256 = "{d}"\n' for n, d in digests.items())

"""The real `blockcite web` on a free loopback port, and a real browser to point at it."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--disable-sync"]


@contextmanager
def served(home, *flags, **more):
    """Yields the address that it printed. It reads no settings but those in `home`."""
    theirs = ("BLOCKCITE_", "OPENAI_", "ANTHROPIC_", "ETH_RPC_")
    environment = {name: v for name, v in os.environ.items() if not name.startswith(theirs)}
    command = [sys.executable, "-m", "blockcite", "web", "--port", "0", *flags]
    with subprocess.Popen(
        command,
        cwd=home,
        env=environment | {"BLOCKCITE_HOME": str(home)} | more,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), "the server did not start"
            yield url
        finally:
            server.send_signal(signal.SIGTERM)


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()

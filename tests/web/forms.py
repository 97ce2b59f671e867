"""The pages over plain HTTP."""

import time
from urllib.parse import urlsplit

import requests

from blockcite.local.demo_addresses import CHAIN_ID


def origin(url):
    return f"http://{urlsplit(url).netloc}"


def post(url, /, files=None, **form):
    return requests.post(url, form, files=files, headers={"Origin": origin(url)})


def until(page, text):
    """Reload a task's page until it shows `text`."""
    for _ in range(1500):
        if text in page.text:
            return page
        assert "data-running" in page.text, page.text
        time.sleep(0.02)
        page = requests.get(page.url)
    raise AssertionError(page.text)


def ask(url, question):
    return post(url + "start", chain=CHAIN_ID, text=question)

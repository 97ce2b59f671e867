"""Timing rivals against each other, and loopback servers in processes of their own."""

import asyncio
import gc
import json
import multiprocessing
import socket
import time
from contextlib import contextmanager
from statistics import median

import aiohttp
import requests
from aiohttp import web


def race(rounds, **rivals):
    """Median seconds for each. They take turns, after one untimed run, and must all agree."""
    answers = {name: rival() for name, rival in rivals.items()}
    first = next(iter(answers.values()))
    assert all(answer == first for answer in answers.values()), f"the rivals disagree: {answers}"
    times = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, rival in rivals.items():
            times[name].append(timed(rival)[0])
    return {name: median(taken) for name, taken in times.items()}


def timed(work):
    gc.collect()
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def ms(seconds):
    return f"{seconds * 1000:,.0f} ms"


@contextmanager
def serve(handle):
    """The URL of a server that answers every request with `await handle(request)`."""

    def main(listener):
        app = web.Application(client_max_size=10**8)
        app.router.add_route("*", "/{path:.*}", handle)
        web.run_app(app, sock=listener, print=None, access_log=None)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("fork").Process(target=main, args=[listener])
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()


@contextmanager
def far_away(upstream, delay, batch_cap=None):
    """A proxy that adds `delay` to each request. Yields its URL, and a function that counts."""
    spans, sessions = [], []

    async def handle(request):
        if request.method == "GET":
            return web.json_response([spans.pop() for _ in range(len(spans))])
        start = time.monotonic()
        await asyncio.sleep(delay)
        sessions[:] = sessions or [aiohttp.ClientSession()]
        headers = {"content-type": "application/json"}
        asked = await request.read()
        if batch_cap and asked.count(b'"method"') > batch_cap:
            error = {"code": -32600, "message": f"batch too large: at most {batch_cap} calls"}
            body = json.dumps({"jsonrpc": "2.0", "id": None, "error": error}).encode()
        else:
            async with sessions[0].post(upstream, data=asked, headers=headers) as reply:
                body = await reply.read()
        spans.append((start, time.monotonic()))
        return web.Response(body=body, headers=headers)

    def count():
        """Requests since the last count, and rounds: the longest chain of them, end to end."""
        seen, rounds, free_at = requests.get(url, timeout=5).json(), 0, 0
        for start, end in sorted(seen, key=lambda span: span[1]):
            if start >= free_at:
                rounds, free_at = rounds + 1, end
        return len(seen), rounds

    with serve(handle) as url:
        yield url, count

"""The Python side of packages.cpp and callers.cpp.

usage: package.py worker STYLE CONCURRENCY | client STYLE IN_FLIGHT | caller threads FILE
STYLE is threads or asyncio.
"""
import asyncio
import json
import sys
import time
from collections import deque

import skald

SECONDS = 3
INPUT = {"customer": 4711, "note": "n" * 78}


def work(style, concurrency):
    async def done(command):
        return skald.ok()

    worker = skald.Worker(concurrency=int(concurrency))
    worker.handle("noop.ok", done if style == "asyncio" else lambda command: skald.ok())
    worker.handle("echo", lambda command: skald.ok(command.input))
    worker.run()


def start_by_submit(in_flight, end):
    with skald.Client() as client:
        futures = deque(client.submit("order", INPUT, wait=True) for _ in range(in_flight))
        states = []
        while futures:
            states.append(futures.popleft().result().state)
            if time.monotonic() < end:
                futures.append(client.submit("order", INPUT, wait=True))
        return states


async def start_from_tasks(in_flight, end):
    async def loop():
        while time.monotonic() < end:
            states.append((await client.start("order", INPUT, wait=True)).state)

    states = []
    async with skald.AsyncClient() as client:
        await asyncio.gather(*(loop() for _ in range(in_flight)))
    return states


def start(style, count):
    in_flight = int(count)
    began = time.monotonic()
    end = began + SECONDS
    states = asyncio.run(start_from_tasks(in_flight, end)) if style == "asyncio" else start_by_submit(in_flight, end)
    assert set(states) == {"completed"}
    print(len(states) / (time.monotonic() - began), time.process_time() / len(states))


def call(style, file):
    with skald.Client() as client, open(file) as lines:
        client.ping()
        for request in map(json.loads, lines):
            method = getattr(client, request.pop("op"))
            began = time.perf_counter()
            reply = method(**request)
            print((time.perf_counter() - began) * 1e3, json.dumps(reply, default=vars))


role, *arguments = sys.argv[1:]
{"worker": work, "client": start, "caller": call}[role](*arguments)

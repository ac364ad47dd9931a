"""The Python side of packages.cpp.

usage: package.py worker threads|asyncio CONCURRENCY | client threads|asyncio IN_FLIGHT
"""
import asyncio
import sys
import time
from collections import deque

import skald

SECONDS = 3
INPUT = {"customer": 4711, "note": "n" * 78}


def work(style, concurrency):
    async def done(command):
        return skald.ok()

    worker = skald.Worker(concurrency=concurrency)
    worker.handle("noop.ok", done if style == "asyncio" else lambda command: skald.ok())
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


def start(style, in_flight):
    began = time.monotonic()
    end = began + SECONDS
    states = asyncio.run(start_from_tasks(in_flight, end)) if style == "asyncio" else start_by_submit(in_flight, end)
    assert set(states) == {"completed"}
    print(len(states) / (time.monotonic() - began), time.process_time() / len(states))


role, style, count = sys.argv[1:]
(work if role == "worker" else start)(style, int(count))

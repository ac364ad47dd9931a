"""A worker whose handlers do as their input says. tests/node/probe.mjs is its twin.

usage: probe.py threads|asyncio [sqlite FILE | pool URL | connection URL]
"""
import asyncio
import sqlite3
import sys
import threading
import time
import zlib
from pathlib import Path

import skald

style, *database = sys.argv[1:]
worker = skald.Worker(concurrency=4)


def add(name, handler):
    async def as_task(command):
        return handler(command)

    worker.handle(name, handler if style == "threads" else as_task)


def add_polling(name, poll):
    def on_thread(command):
        while not (outcome := poll(command)):
            time.sleep(0.005)
        return outcome

    async def as_task(command):
        while not (outcome := poll(command)):
            await asyncio.sleep(0.005)
        return outcome

    worker.handle(name, on_thread if style == "threads" else as_task)


def gate(command):
    """Leaves a mark in a folder, and waits for a file there."""
    folder = Path(command.input["folder"])
    (folder / f"begun-{command.key}-{zlib.crc32(command.token.encode())}").touch()
    if command.input.get("extend"):
        command.extend()
    if (folder / "open").exists():
        return skald.ok("through")
    return skald.error("stopped") if command.should_stop() and not command.input.get("deaf") else None


def throw(command):
    raise ValueError(command.input + "\ud800")


def defer(command):
    threading.Timer(0.01, command.later().answer, [skald.ok("at last")]).start()
    return skald.pending()


add("echo", lambda command: skald.ok(command.input))
add("describe", lambda c: skald.ok([c.id, c.index, c.phase, c.meta, c.action_key, c.cause, c.result, c.timeout * 1000]))
add("throw", throw)
add("forget", lambda command: None)
add("unsendable", lambda command: skald.ok(2 ** 64))
add("huge", lambda command: skald.ok(bytes(command.input)))
add("defer", defer)
add("answer", lambda command: worker.later(command.input).answer(skald.failed("no")) or skald.ok())
add_polling("gate", gate)


def statements(command):
    yield f"INSERT INTO effects VALUES ('{command.input['effect']}')"
    yield from command.input.get("sql", [])


def verdict(command):
    answer = command.input.get("answer", "ok")
    if answer == "throw":
        raise ValueError("thrown")
    if answer == "ok":
        return skald.ok(command.input.get("output", command.result))
    return skald.pending() if answer == "pending" else getattr(skald, answer)(command.input.get("message", "no"))


def add_barrier(kind, address):
    if kind == "sqlite":
        connection = sqlite3.connect(address, check_same_thread=False)
        connection.row_factory = lambda cursor, row: dict(enumerate(reversed(row)))
        barrier = skald.Barrier(skald.sqlite(connection))
    else:
        import psycopg.rows
        import psycopg_pool
        source = (psycopg_pool.ConnectionPool(address) if kind == "pool" else
                  psycopg.connect(address, row_factory=psycopg.rows.dict_row))
        barrier = skald.Barrier(skald.postgres(source))

    def write(command, sql):
        for statement in statements(command):
            sql.execute(statement)
        return verdict(command)

    worker.handle("guarded", barrier.guard(write))
    worker.handle("settle", lambda command: barrier.settle(command.key, lambda sql: write(command, sql)))
    worker.handle("prune", lambda command: skald.ok(barrier.prune(command.input / 1000)))


async def serve_with_async_barrier(kind, address):
    import psycopg
    import psycopg_pool
    source = (psycopg_pool.AsyncConnectionPool(address) if kind == "pool" else
              await psycopg.AsyncConnection.connect(address))
    barrier = skald.AsyncBarrier(skald.async_postgres(source))

    @worker.handler("guarded")
    @barrier.guard
    async def guarded(command, sql):
        return await write(command, sql)

    async def write(command, sql):
        for statement in statements(command):
            await sql.execute(statement)
        return verdict(command)

    @worker.handler("settle")
    async def settle(command):
        return await barrier.settle(command.key, lambda sql: write(command, sql))

    @worker.handler("prune")
    async def prune(command):
        return skald.ok(await barrier.prune(command.input / 1000))

    await worker.serve()


if database and style == "asyncio":
    asyncio.run(serve_with_async_barrier(*database))
else:
    if database:
        add_barrier(*database)
    worker.run()

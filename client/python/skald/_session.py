"""An AsyncClient on a thread of its own, for other threads to call."""
import asyncio
import os
import threading
import weakref
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar, cast

from ._client import AsyncClient
from ._handoff import Handoff

T = TypeVar("T")


class Session:
    """It ends when nothing refers to it."""

    def __init__(self, client: AsyncClient) -> None:
        self.client = client
        loop = asyncio.new_event_loop()
        ended: Future[None] = Future()
        self._calls = Handoff(loop, lambda call, future: loop.create_task(_fulfil(call, future)))
        threading.Thread(target=_serve, args=(loop, client, ended), name="skald client", daemon=True).start()
        self.end = weakref.finalize(self, _end, ended, os.getpid())

    def submit(self, call: Coroutine[Any, Any, T]) -> Future[T]:
        if not self.end.alive:
            call.close()
            raise RuntimeError("the connection is closed")
        future: Future[T] = Future()
        self._calls.put(call, future)
        return future

    def run(self, call: Coroutine[Any, Any, T]) -> T:
        future = self.submit(call)
        try:
            return future.result()
        finally:
            future.cancel()  # For a KeyboardInterrupt.


async def _fulfil(call: Coroutine[Any, Any, T], future: Future[T]) -> None:
    """Cancelling the future cancels the call."""
    task = cast("asyncio.Task[None]", asyncio.current_task())
    future.add_done_callback(lambda done: done.cancelled() and task.get_loop().call_soon_threadsafe(task.cancel))
    try:
        result = await call
    except BaseException as fault:
        if future.set_running_or_notify_cancel():
            future.set_exception(fault)
    else:
        if future.set_running_or_notify_cancel():
            future.set_result(result)


def _serve(loop: asyncio.AbstractEventLoop, client: AsyncClient, ended: Future[None]) -> None:
    async def serve() -> None:
        await asyncio.wrap_future(ended)
        await client.close()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(serve())


def _end(ended: Future[None], owner: int) -> None:
    if os.getpid() == owner:
        ended.set_result(None)

"""Runs a handler's commands, so many at once: as tasks if it is `async def`, and otherwise on threads."""
import asyncio
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Protocol

from ._command import Command
from ._handoff import Handoff
from ._outcome import Outcome, checked, error

Handler = Callable[[Command], Outcome] | Callable[[Command], Awaitable[Outcome]]
# Called on the loop. There is no outcome if the command's time had passed before it could begin.
Done = Callable[[Command, Outcome | None], None]

log = logging.getLogger("skald")


class Runner(Protocol):
    def begin(self, command: Command) -> None: ...
    def close(self) -> None: ...


def runner_for(handler: Handler, done: Done) -> Runner:
    if inspect.iscoroutinefunction(handler) or inspect.iscoroutinefunction(type(handler).__call__):
        return _Tasks(handler, done)
    return _Threads(handler, done)


def _raised(command: Command, fault: BaseException) -> Outcome:
    # An exception's text may quote a payload. It goes to the saga's history, and to the log only on request.
    log.warning("%s raised %s in the saga %r", command.handler, type(fault).__name__, command.id,
                exc_info=log.isEnabledFor(logging.DEBUG))
    with suppress(Exception):
        return error(f"{type(fault).__name__}: {fault}")
    return error(type(fault).__name__)


class _Tasks:
    def __init__(self, handler: Callable[[Command], Any], done: Done) -> None:
        self._handler = handler
        self._done = done
        self._tasks: dict[Command, asyncio.Task[None]] = {}

    def begin(self, command: Command) -> None:
        self._tasks[command] = asyncio.create_task(self._run(command))

    def close(self) -> None:
        while self._tasks:
            self._tasks.popitem()[1].cancel()

    async def _run(self, command: Command) -> None:
        try:
            outcome = None if command.should_stop() else checked(await self._handler(command))
        except (Exception, SystemExit, asyncio.CancelledError) as fault:
            if command not in self._tasks:
                raise
            outcome = _raised(command, fault)
        if self._tasks.pop(command, None):
            self._done(command, outcome)


class _Threads:
    """Not an executor, whose threads would keep the process from ending, and wake the loop for each command."""

    def __init__(self, handler: Callable[[Command], Any], done: Done) -> None:
        self._handler = handler
        self._done = done
        self._commands: SimpleQueue[Command | None] = SimpleQueue()
        self._finished = Handoff(asyncio.get_running_loop(), self._collect)
        self._threads = 0
        self._busy = 0

    def begin(self, command: Command) -> None:
        self._busy += 1
        if self._busy > self._threads:
            self._threads += 1
            threading.Thread(target=self._work, name=f"skald {command.handler}", daemon=True).start()
        self._commands.put(command)

    def close(self) -> None:
        self._done = lambda command, outcome: None
        for _ in range(self._threads):
            self._commands.put(None)

    def _work(self) -> None:
        while command := self._commands.get():
            try:
                outcome = None if command.should_stop() else checked(self._handler(command))
            except BaseException as fault:
                outcome = _raised(command, fault)
            with suppress(RuntimeError):  # The handler has outlasted the loop.
                self._finished.put(command, outcome)

    def _collect(self, command: Command, outcome: Outcome | None) -> None:
        self._busy -= 1
        self._done(command, outcome)

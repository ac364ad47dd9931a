"""Passes work from threads to an event loop."""
import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any


class Handoff:
    """`call_soon_threadsafe`, which costs a system call and so the interpreter's lock, once for a whole burst."""

    def __init__(self, loop: asyncio.AbstractEventLoop, take: Callable[..., object]) -> None:
        self._loop = loop
        self._take = take
        self._waiting: deque[tuple[Any, ...]] = deque()
        self._due = False

    def put(self, *arguments: object) -> None:
        self._waiting.append(arguments)
        if not self._due:
            try:
                self._due = True
                self._loop.call_soon_threadsafe(self._take_all)
            except BaseException:  # Such as Ctrl-C, after which nobody would ever wake the loop.
                self._due = False
                raise

    def _take_all(self) -> None:
        self._due = False
        for _ in range(len(self._waiting)):  # No more, or busy threads could keep the loop from all else.
            self._take(*self._waiting.popleft())

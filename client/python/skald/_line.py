"""One handler's connection. Capacity belongs to a connection, so with one each, a slow handler holds up no other."""
import math
import os
import socket
import time
from collections import deque
from collections.abc import Callable

from ._codec import Message
from ._command import Command, Lease
from ._exchange import TICK, Exchange, Policy
from ._outcome import Outcome, sendable_output
from ._pace import Pace
from ._runners import Handler, log, runner_for

_HELLO_PERIOD = 1.0
# An orchestrator that is back waits two seconds for `holding`, and for the outcomes that it missed.
_RETRY_PERIOD = 0.25
_UNTIL_STORED = Policy(patience=math.inf, silence=0.5, resend_after=("unavailable", "overloaded"))
_ONCE = Policy(patience=2, silence=math.inf, resend_after=())


class Line:
    def __init__(self, endpoint: str, name: str, handler: Handler, concurrency: int) -> None:
        self._endpoint = endpoint
        self._name = name
        self._concurrency = concurrency
        self._pace = Pace(concurrency)
        self._exchange = Exchange(endpoint, self._take)
        self._runner = runner_for(handler, self._done)
        self._draining = self._closed = False

        self._held: dict[str, Lease] = {}
        self._waiting: deque[Command] = deque()
        self._running = 0

        self._welcome: bool | None = None
        self._hello_due = 0.0
        self._awake = self._woke = time.monotonic()
        self._asleep_since: float | None = None

    @property
    def running(self) -> bool:
        return self._running > 0

    @property
    def settled(self) -> bool:
        return self._exchange.idle

    def tick(self) -> None:
        now = self._look_at_clock()
        if self._pace.adjust(now) or now >= self._hello_due:
            self._say_hello()  # First, so that what is released does not come straight back.
        while self._waiting and len(self._held) > self._capacity:
            self._release(self._waiting.pop())

    def drain(self) -> None:
        self._draining = True
        self._hello_due = 0
        self.tick()

    def revoke(self) -> None:
        for lease in self._held.values():
            lease.revoked = True

    def close(self) -> None:
        self._closed = True
        self.revoke()
        self._runner.close()
        self._exchange.close()

    def answer(self, token: str, outcome: Outcome) -> None:
        if self._closed:
            raise RuntimeError("the worker has stopped; answer with Client.outcome")
        self._from_any_thread(lambda: self._send_outcome(token, outcome))

    def extend(self, token: str) -> None:
        def replied(reply: Message) -> None:
            if not reply["ok"] and reply["error"]["code"] in ("too_late", "not_found") and token in self._held:
                self._held[token].revoked = True

        self._from_any_thread(lambda: self._exchange.post({"op": "extend", "token": token}, _ONCE, replied))

    @property
    def _capacity(self) -> int:
        return 0 if self._draining else self._concurrency + self._pace.spare

    def _from_any_thread(self, send: Callable[[], object]) -> None:
        if not self._closed:
            self._exchange.loop.call_soon_threadsafe(send)

    def _look_at_clock(self) -> float:
        """Notices if the loop was blocked, or the process frozen. Commands may then be older than they seem."""
        now = time.monotonic()
        if now - self._awake > 2 * TICK:
            self._asleep_since = self._asleep_since or self._awake
            self._woke = self._hello_due = now
        self._awake = now
        return now

    def _say_hello(self) -> None:
        said = time.monotonic()
        self._hello_due = said + _HELLO_PERIOD
        hello = {"op": "hello", "handlers": [self._name], "capacity": self._capacity, "holding": list(self._held)}
        hello["name"] = f"{socket.gethostname()}:{os.getpid()}"
        self._exchange.post(hello, _ONCE, lambda reply: self._greeted(said, reply))

    def _greeted(self, said: float, reply: Message) -> None:
        if not reply["ok"]:
            self._hello_due = min(self._hello_due, said + _RETRY_PERIOD)
        elif said >= self._woke:
            self._asleep_since = None  # All that was sent during the sleep has come before this reply.
        if reply["ok"] != self._welcome and not self._draining:
            self._welcome = reply["ok"]
            if self._welcome:
                log.info("%s is working for %s", self._name, self._endpoint)
            else:
                log.warning("%s is waiting: %s", self._name, reply["error"]["message"])

    def _take(self, message: Message) -> None:
        if message["op"] != "command":
            return
        now = self._look_at_clock()
        lease = self._held[message["token"]] = Lease(message["timeout_ms"] / 1000, self._asleep_since or now)
        command = Command(message, lease, self)
        if self._draining:
            return self._release(command)
        self._waiting.append(command)
        self._begin_waiting()

    def _begin_waiting(self) -> None:
        while self._waiting and self._running < self._concurrency:
            self._running += 1
            self._runner.begin(self._waiting.popleft())

    def _done(self, command: Command, outcome: Outcome | None) -> None:
        self._running -= 1
        if outcome is None:
            self._release(command)
        else:
            self._pace.finished += 1
            token = command.token
            del self._held[token]
            self._send_outcome(token, outcome)
        self._begin_waiting()

    def _release(self, command: Command) -> None:
        del self._held[command.token]
        self._exchange.post({"op": "release", "token": command.token}, _ONCE, lambda reply: None)

    def _send_outcome(self, token: str, outcome: Outcome) -> None:
        message = {"op": "outcome", "token": token, "status": outcome.status, "message": outcome.message}
        self._exchange.post(message, _UNTIL_STORED, self._stored, sendable_output(outcome))

    def _stored(self, reply: Message) -> None:
        if not reply["ok"]:
            log.warning("an outcome of %s was not stored: %s", self._name, reply["error"]["message"])

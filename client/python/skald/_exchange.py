"""Gets requests answered over a connection that may break: batches them, matches replies, and sends again."""
import asyncio
import itertools
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from ._codec import Message, pack_batch, pack_message, unpack_frame
from ._dealer import Dealer
from ._errors import SkaldError

TICK = 0.05
_PAUSE_AFTER_REFUSAL = 0.1
_BATCH_REQUESTS = 256
_BATCH_BYTES = 256 << 10
_WINDOW_REQUESTS = 16_384
_WINDOW_BYTES = 8 << 20

Listener = Callable[[Message], None]


@dataclass(frozen=True)
class Policy:
    """How hard to try. Times are in seconds, and do not count a request's own `wait`."""

    patience: float
    first_contact: float = math.inf  # Replaces `patience` until something has been sent.
    silence: float = 2.0  # A reply this late counts as lost.
    resend_after: tuple[str, ...] = ("unavailable",)


@dataclass(slots=True)
class _Request:
    packed: bytes
    wait: float
    policy: Policy
    on_reply: Listener
    since: float
    send_again: float | None = None  # None until it is sent.
    refusal: Message | None = None


def refusal(code: str, message: str) -> Message:
    return {"ok": False, "error": {"code": code, "message": message}}


class Exchange:
    def __init__(self, endpoint: str, on_push: Listener) -> None:
        self.loop = asyncio.get_running_loop()
        self.contacted = False
        self.refs = itertools.count(1)
        self._endpoint = endpoint
        self._on_push = on_push
        self._dealer = Dealer(endpoint, self._take_frame)
        self._closed = False

        self._requests: dict[int, _Request] = {}
        self._queue: deque[int] = deque()  # Those that await room in the window.
        self._window: dict[int, _Request] = {}
        self._window_bytes = 0
        self._outbox: deque[int] = deque()  # Those of the window that are to be sent.
        self._flush_due = False

        self._timer: asyncio.TimerHandle | None = None
        self._interval = 0.001  # It grows to TICK. ZeroMQ does not say when it has connected, but it is soon.
        self._now = self._clock_read = self._last_served = time.monotonic()

    @property
    def idle(self) -> bool:
        return not self._requests

    def post(self, message: Message, policy: Policy, on_reply: Listener, output: bytes | None = None) -> int:
        """`on_reply` gets the reply, or a refusal that says why none came."""
        if self._closed:
            raise RuntimeError("the connection is closed")
        ref: int = message.setdefault("ref", next(self.refs))
        packed = pack_message(message, output)
        if len(packed) > _WINDOW_BYTES:  # An oversize frame would only close the connection, without a word.
            raise SkaldError("too_large", f"the request is {len(packed)} bytes; a value may have 4 MiB")
        if self._timer is None:
            self._schedule_review()
        self._requests[ref] = _Request(packed, message.get("wait", 0) / 1000, policy, on_reply, self._now)
        self._queue.append(ref)
        self._flush_soon()
        return ref

    async def call(self, message: Message, policy: Policy, output: bytes | None = None) -> Message:
        answer: asyncio.Future[Message] = self.loop.create_future()
        ref = self.post(message, policy, lambda reply: None if answer.done() else answer.set_result(reply), output)
        try:
            reply = await answer
        except asyncio.CancelledError:
            self._forget(ref)
            raise
        if not reply["ok"]:
            raise SkaldError(reply["error"]["code"], reply["error"]["message"])
        return reply

    def close(self) -> None:
        self._flush()
        self._closed = True
        self._dealer.close()
        for ref in list(self._requests):
            self._finish(ref, refusal("unavailable", "the connection was closed before the reply came"))

    def _flush_soon(self) -> None:
        if not self._flush_due:
            self._flush_due = True
            self.loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._flush_due = False
        self._fill_window()
        while batch := self._next_batch():
            if not self._dealer.send(pack_batch([request.packed for request in batch.values()])):
                self._outbox.extendleft(reversed(batch))
                return
            self.contacted = True
            for request in batch.values():
                request.send_again = self._now + request.wait + request.policy.silence

    def _fill_window(self) -> None:
        while self._queue and len(self._window) < _WINDOW_REQUESTS and self._window_bytes < _WINDOW_BYTES:
            ref = self._queue.popleft()
            if request := self._requests.get(ref):
                request.since = max(request.since, self._last_served)  # A queue that moves uses up no patience.
                self._window[ref] = request
                self._window_bytes += len(request.packed)
                self._outbox.append(ref)

    def _next_batch(self) -> dict[int, _Request]:
        batch: dict[int, _Request] = {}
        size = 0
        while self._outbox and len(batch) < _BATCH_REQUESTS and size < _BATCH_BYTES:
            ref = self._outbox.popleft()
            if request := self._window.get(ref):
                batch[ref] = request
                size += len(request.packed)
        return batch

    def _take_frame(self, frame: bytes) -> None:
        for message in unpack_frame(frame):
            if "op" in message:
                self._on_push(message)
            elif request := self._window.get(message.get("ref", 0)):
                self._take_reply(request, message)

    def _take_reply(self, request: _Request, reply: Message) -> None:
        if reply["ok"] or reply["error"]["code"] not in request.policy.resend_after:
            self._last_served = self._now
            return self._finish(reply["ref"], reply)
        request.refusal = reply
        if request.send_again is not None:
            request.send_again = self._now + _PAUSE_AFTER_REFUSAL

    def _finish(self, ref: int, reply: Message) -> None:
        if request := self._forget(ref):
            request.on_reply(reply)

    def _forget(self, ref: int) -> _Request | None:
        if request := self._window.pop(ref, None):
            self._window_bytes -= len(request.packed)
        if self._queue:
            self._flush_soon()
        return self._requests.pop(ref, None)

    def _schedule_review(self) -> None:
        self._clock_read = time.monotonic()
        self._timer = self.loop.call_later(self._interval, self._review)
        self._interval = min(self._interval * 2, TICK)

    def _review(self) -> None:
        # Nothing is read or sent while the loop is blocked, so that time must not use up a request's patience.
        self._now += min(time.monotonic() - self._clock_read, 5 * TICK)
        for ref, request in list(self._window.items()):
            policy = request.policy
            patience = request.wait + policy.patience
            if self._now - request.since >= (patience if self.contacted else min(patience, policy.first_contact)):
                self._finish(ref, request.refusal or self._no_answer(policy))
            elif request.send_again is not None and self._now >= request.send_again:
                request.send_again = None
                self._outbox.append(ref)
        self._flush()
        self._timer = None
        if self._requests:
            self._schedule_review()

    def _no_answer(self, policy: Policy) -> Message:
        if not self.contacted:
            return refusal("unavailable", f"no orchestrator is listening at {self._endpoint}")
        return refusal("unavailable", f"the orchestrator at {self._endpoint} has not answered for {policy.patience:g}s")

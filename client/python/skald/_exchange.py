"""Gets requests answered over connections that may break: batches them, matches replies, and sends again."""
import asyncio
import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ._codec import Message, pack_batch, pack_message, unpack_frame
from ._dialer import Dialer
from ._errors import SkaldError
from ._route import Route, Standing

TICK = 0.05
_PAUSE_AFTER_REFUSAL = 0.1
_SILENT_AFTER = 1.0  # With a reply due, and nothing at all heard.
_BATCH_REQUESTS = 256
_BATCH_BYTES = 256 << 10
_WINDOW_REQUESTS = 16_384
_WINDOW_BYTES = 8 << 20

Listener = Callable[[Message], None]

refs = itertools.count(1)  # One series for all exchanges, since a request may pass from one to another.


@dataclass(frozen=True)
class Policy:
    """How hard to try. Times are in seconds, and do not count a request's own `wait`."""

    patience: float
    first_contact: float = math.inf  # Replaces `patience` until something has been sent.
    silence: float = 2.0  # A reply this late counts as lost.
    resend_after: tuple[str, ...] = ("unavailable",)
    portable: bool = True  # Whether `hand_over` takes it.


@dataclass(slots=True)
class _Request:
    packed: bytes
    wait: float
    policy: Policy
    on_reply: Listener
    since: float
    reply_due: float = math.inf
    send_again: float | None = None  # None until it is sent.
    refusal: Message | None = None
    unavailable: bool = False  # So says the present orchestrator.


def refusal(code: str, message: str) -> Message:
    return {"ok": False, "error": {"code": code, "message": message}}


class Exchange:
    def __init__(self, dialer: Dialer, endpoints: Sequence[str], on_push: Listener) -> None:
        self.loop = asyncio.get_running_loop()
        self.contacted = False
        self._dialer = dialer
        self._endpoints = endpoints
        self._on_push = on_push
        self._route = Route(dialer, endpoints, self._take_frame, self._moved)
        self._closed = self._cut_off = False

        self._requests: dict[int, _Request] = {}
        self._queue: deque[int] = deque()  # Those that await room in the window.
        self._window: dict[int, _Request] = {}
        self._window_bytes = 0
        self._outbox: deque[int] = deque()  # Those of the window that are to be sent.
        self._flush_due = False

        self._timer: asyncio.TimerHandle | None = None
        self._interval = 0.001  # It grows to TICK. ZeroMQ does not say when it has connected, but it is soon.
        self._now = self._clock_read = self._last_served = self._last_heard = time.monotonic()

    @property
    def idle(self) -> bool:
        return not self._requests

    @property
    def has_portable(self) -> bool:
        return any(request.policy.portable for request in self._requests.values())

    @property
    def standing(self) -> Standing:
        return self._route.standing

    def post(self, message: Message, policy: Policy, on_reply: Listener, payload: bytes | None = None) -> int:
        """`on_reply` gets the reply, or a refusal that says why none came."""
        if self._closed:
            raise RuntimeError("the connection is closed")
        ref: int = message.setdefault("ref", next(refs))
        packed = pack_message(message, payload)
        if len(packed) > _WINDOW_BYTES:  # An oversize frame would only close the connection, without a word.
            raise SkaldError("too_large", f"the request is {len(packed)} bytes; a value may have 4 MiB")
        self._enqueue(ref, _Request(packed, message.get("wait", 0) / 1000, policy, on_reply, self._now))
        return ref

    async def call(self, message: Message, policy: Policy, payload: bytes | None = None) -> Message:
        answer: asyncio.Future[Message] = self.loop.create_future()
        ref = self.post(message, policy, lambda reply: None if answer.done() else answer.set_result(reply), payload)
        try:
            reply = await answer
        except asyncio.CancelledError:
            self._forget(ref)
            raise
        if not reply["ok"]:
            raise SkaldError(reply["error"]["code"], await self.explain(reply))
        return reply

    async def explain(self, refusal: Message) -> str:
        """Its message, or if it came of having no connection, what the handshake says of that."""
        obstacle = await self._dialer.obstacle(self._endpoints) if refusal.get("cut_off") else None
        return obstacle or str(refusal["error"]["message"])

    def hand_over(self, heir: "Exchange", only_refused: bool) -> None:
        for ref, request in list(self._requests.items()):
            if request.policy.portable and (request.unavailable or not only_refused):
                self._forget(ref)
                heir._enqueue(ref, _Request(request.packed, request.wait, request.policy, request.on_reply, heir._now))
        self._queue = deque(ref for ref in self._queue if ref in self._requests)
        self._outbox = deque(ref for ref in self._outbox if ref in self._requests)

    def close(self) -> None:
        self._flush()
        self._closed = True
        self._route.close()
        for ref in list(self._requests):
            self._finish(ref, refusal("unavailable", "the connection was closed before the reply came"))

    def _enqueue(self, ref: int, request: _Request) -> None:
        if self._timer is None:
            self._schedule_review()
        self._requests[ref] = request
        self._queue.append(ref)
        self._flush_soon()

    def _flush_soon(self) -> None:
        if not self._flush_due:
            self._flush_due = True
            self.loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._flush_due = False
        self._fill_window()
        while batch := self._next_batch():
            self._cut_off = not self._route.send(pack_batch([request.packed for request in batch.values()]))
            if self._cut_off:
                self._outbox.extendleft(reversed(batch))
                return
            self.contacted = True
            for request in batch.values():
                if request.reply_due == math.inf:  # Sending it again does not excuse the silence so far.
                    request.reply_due = self._now + request.wait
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
        self._last_heard, self._cut_off = self._now, False
        for message in unpack_frame(frame):
            if "op" in message:
                self._on_push(message)
            elif request := self._window.get(message.get("ref", 0)):
                self._take_reply(request, message)

    def _take_reply(self, request: _Request, reply: Message) -> None:
        if reply["ok"] or reply["error"]["code"] not in request.policy.resend_after:
            self._last_served = self._now
            return self._finish(reply["ref"], reply)
        request.refusal, request.reply_due = reply, math.inf
        request.unavailable = reply["error"]["code"] == "unavailable"
        if request.send_again is not None:
            request.send_again = self._now + _PAUSE_AFTER_REFUSAL

    def _moved(self) -> None:
        """To another orchestrator. No reply will come from the last."""
        self._last_heard, self._cut_off = self._now, False
        for ref, request in list(self._window.items()):
            request.reply_due, request.unavailable = math.inf, False
            if request.send_again is not None and not request.policy.resend_after:
                self._finish(ref, refusal("unavailable", "the orchestrator failed before the reply came"))
            request.send_again = None
        self._outbox = deque(self._window)
        self._flush_soon()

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
        if not self._closed:
            self._route.review(self._judge(), self._now)
        if self._requests:
            self._schedule_review()

    def _judge(self) -> Standing:
        long_ago = self._now - _SILENT_AFTER
        requests = self._window.values()
        if self._cut_off or (self._last_heard <= long_ago and any(each.reply_due <= long_ago for each in requests)):
            return Standing.ABSENT
        return Standing.REFUSING if any(each.unavailable for each in requests) else Standing.SERVING

    def _no_answer(self, policy: Policy) -> Message:
        where = " or ".join(self._endpoints)
        message = (f"the orchestrator at {where} has not answered for {policy.patience:g}s" if self.contacted else
                   f"no orchestrator is listening at {where}")
        return {**refusal("unavailable", message), "cut_off": self._cut_off}

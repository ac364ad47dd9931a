import asyncio
import math
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, Self

from ._codec import Message, note, pack, readable
from ._dialer import Dialer, Endpoints, chosen_endpoints
from ._errors import SkaldError
from ._exchange import Exchange, Policy
from ._keys import KeyFile, chosen_keys
from ._outcome import Outcome, checked
from ._replies import SETTLED, Defined, Page, State, Status, Summary
from ._subscription import AsyncSubscription

# A restart forgets who was waiting, and ZeroMQ does not tell of it. So a long wait is a series of short ones.
_LONGEST_WAIT = 2.0


def _deadline(wait: bool | float) -> float:
    return math.inf if wait is True else time.monotonic() + wait


def _slice_until(deadline: float) -> int:
    return math.ceil(1000 * max(0, min(deadline - time.monotonic(), _LONGEST_WAIT)))


class AsyncClient:
    """Starts and steers sagas, on one event loop. Calls that are in flight together share frames.

    Times are in seconds. A call that is refused, or is not answered within `outage`, raises SkaldError.
    """

    def __init__(self, endpoint: Endpoints | None = None, *, key: KeyFile | None = None,
                 orchestrator_key: KeyFile | None = None, first_contact: float = 2, outage: float = 15) -> None:
        self._endpoints = chosen_endpoints(endpoint)
        self._dialer = Dialer(chosen_keys(key, orchestrator_key))
        self._policy = Policy(outage, first_contact)
        self._until_taken = replace(self._policy, resend_after=("unavailable", "overloaded"))
        self._connected: Exchange | None = None
        self._subscriptions: dict[int, AsyncSubscription] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Calls that are still in flight fail with `unavailable`."""
        for subscription in list(self._subscriptions.values()):
            subscription.close()
        if self._connected:
            self._connected.close()

    async def ping(self) -> None:
        await self._call({"op": "ping"})

    async def define(self, source: str) -> Defined:
        reply = await self._call({"op": "define", "source": source})
        return Defined(reply["saga"], reply["version"])

    async def start(self, saga: str, input: object = None, *, id: str | None = None,
                    meta: Mapping[str, str] | None = None, wait: bool | float = False) -> Summary:
        """`wait` is how long to wait for the saga to be final or stuck; True is for as long as it takes."""
        return await self._start(saga, pack(input), id, meta and dict(meta), wait)

    async def status(self, id: str, *, wait: bool | float = False, history: bool = False) -> Status:
        deadline = _deadline(wait)
        request = {"op": "status", "id": id, "history": history}
        reply = await self._call({**request, "wait": _slice_until(deadline)})
        return Status.of(await self._follow(reply, request, deadline))

    async def list(self, *, saga: str | None = None, state: State | None = None, troubled: bool = False,
                   group: str | None = None, search: str | None = None, limit: int | None = None,
                   cursor: str | None = None) -> Page:
        reply = await self._call({"op": "list", "saga": saga, "state": state, "troubled": troubled or None,
                                  "group": group, "search": search, "limit": limit, "cursor": cursor})
        return Page([Summary.of(each) for each in readable(reply["sagas"])], reply.get("cursor"))

    async def cancel(self, id: str, *, reason: str | None = None) -> Summary:
        return await self._steer({"op": "cancel", "id": id}, reason)

    async def signal(self, id: str, name: str, data: object = None, *, reason: str | None = None) -> Summary:
        return await self._steer({"op": "signal", "id": id, "name": name, "data": data}, reason)

    async def retry(self, id: str, *, reason: str | None = None) -> Summary:
        return await self._steer({"op": "retry", "id": id}, reason)

    async def resolve(self, id: str, step: str, outcome: Outcome, *, index: int | None = None,
                      phase: Literal["action", "compensation"] | None = None, reason: str | None = None) -> Summary:
        """With `phase` it means one call (item 0, unless `index` is given), and so is safe to send again.

        Without, it is sent only once, because a repeat could answer for the step's compensation as well.
        """
        request = {"op": "resolve", "id": id, "step": step, "index": index, "status": checked(outcome).status,
                   "reason": note(reason) if reason else outcome.message}
        if phase:
            exact: Message = {**request, "phase": phase, "index": index or 0}
            return Summary.of(await self._exchange.call(exact, self._policy, outcome.packed))
        await self.ping()  # It sits out a restart, which the request itself cannot.
        try:
            once = replace(self._policy, silence=math.inf, resend_after=())
            return Summary.of(await self._exchange.call(request, once, outcome.packed))
        except SkaldError as fault:
            if fault.code != "unavailable":
                raise
            remark = "; it may have taken effect, so look at the saga's history before you repeat it"
            raise SkaldError(fault.code, fault.message + remark) from None

    async def outcome(self, token: str, outcome: Outcome) -> None:
        """Answers a pending command, and returns once that is stored."""
        request = {"op": "outcome", "token": token, "status": checked(outcome).status, "message": outcome.message}
        await self._exchange.call(request, self._until_taken, outcome.packed)

    async def subscribe(self, id: str | None = None) -> AsyncSubscription:
        """Follows one saga, or all. Whatever happens after it returns is seen."""
        subscription = AsyncSubscription(self._exchange, self._until_taken, id, self._subscriptions.pop)
        self._subscriptions[subscription._ref] = subscription
        await subscription._open()
        return subscription

    async def troubles(self) -> Sequence[Message]:
        """Stuck and troubled sagas, counted by their problem."""
        return list((await self._view({"op": "troubles"}))["groups"])

    async def definitions(self) -> Sequence[Message]:
        return list((await self._view({"op": "definitions"}))["definitions"])

    async def definition(self, saga: str, version: int | None = None) -> Message:
        return await self._view({"op": "definition", "saga": saga, "version": version})

    async def stats(self) -> Message:
        return await self._view({"op": "stats"})

    async def health(self) -> Message:
        """It is answered also while the orchestrator cannot serve."""
        return await self._view({"op": "health"})

    @property
    def _exchange(self) -> Exchange:
        self._connected = self._connected or Exchange(self._dialer, self._endpoints, self._take_push)
        if self._connected.loop is not asyncio.get_running_loop():
            raise RuntimeError("an AsyncClient belongs to the event loop that first used it")
        return self._connected

    async def _start(self, saga: str, input: bytes, id: str | None, meta: object, wait: bool | float) -> Summary:
        deadline = _deadline(wait)
        chosen = os.urandom(16).hex() if id is None else id  # With an id, sending it again cannot run it twice.
        request = {"op": "start", "saga": saga, "id": chosen, "meta": meta, "wait": _slice_until(deadline)}
        try:
            reply = await self._exchange.call(request, self._policy, input)
            # With an id of our own making, `existing` can only tell of our own earlier sending.
            existing = id is not None and reply.get("existing", False)
            # Not `start` again, which would run the saga twice if it had ended and expired meanwhile.
            reply = await self._follow(reply, {"op": "status", "id": chosen}, deadline)
        except SkaldError as fault:
            doubtful = fault.code == "unavailable" and self._exchange.contacted
            remark = f"; the saga {chosen!r} may have started" if doubtful else ""
            raise SkaldError(fault.code, fault.message + remark, chosen) from None
        reply["existing"] = existing
        return Summary.of(reply)

    async def _call(self, request: Message) -> Message:
        return await self._exchange.call(request, self._policy)

    async def _view(self, request: Message) -> Message:
        return {name: value for name, value in (await self._call(request)).items() if name not in ("ok", "ref")}

    async def _steer(self, request: Message, reason: str | None) -> Summary:
        return Summary.of(await self._call({**request, "reason": reason and note(reason)}))

    async def _follow(self, reply: Message, request: Message, deadline: float) -> Message:
        while reply["state"] not in SETTLED and (wait := _slice_until(deadline)):
            reply = await self._call({**request, "wait": wait})
        return reply

    def _take_push(self, message: Message) -> None:
        if message["op"] == "change" and (subscription := self._subscriptions.get(message["ref"])):
            subscription._take(message)

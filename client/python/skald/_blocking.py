"""The client for code that is not async."""
import os
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ._client import AsyncClient
from ._codec import pack
from ._dialer import Endpoints
from ._keys import KeyFile
from ._replies import Summary
from ._session import Session
from ._subscription import AsyncSubscription

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]
              ) -> Callable[Concatenate["Client", P], T]:
    @wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        session = self._session
        return session.run(method(session.client, *args, **kwargs))

    return call


class Subscription:
    """Changes of state, in order. `gaps` counts the times that some were missed."""

    def __init__(self, session: Session, changes: AsyncSubscription) -> None:
        self._session = session
        self._changes = changes

    @property
    def gaps(self) -> int:
        return self._changes.gaps

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Summary:
        try:
            return self._session.run(self._changes.__anext__())
        except StopAsyncIteration:
            raise StopIteration from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._session.end.alive:
            self._session.run(self._changes.__aexit__())


class Client:
    """AsyncClient's calls, blocking. Any number of threads may share one, and a forked process connects afresh."""

    def __init__(self, endpoint: Endpoints | None = None, *, key: KeyFile | None = None,
                 orchestrator_key: KeyFile | None = None, first_contact: float = 2, outage: float = 15) -> None:
        self._make = partial(AsyncClient, endpoint, key=key, orchestrator_key=orchestrator_key,
                             first_contact=first_contact, outage=outage)
        self._sessions: dict[int, Session] = {}

    ping = _blocking(AsyncClient.ping)
    define = _blocking(AsyncClient.define)
    start = _blocking(AsyncClient.start)
    status = _blocking(AsyncClient.status)
    list = _blocking(AsyncClient.list)
    cancel = _blocking(AsyncClient.cancel)
    signal = _blocking(AsyncClient.signal)
    retry = _blocking(AsyncClient.retry)
    resolve = _blocking(AsyncClient.resolve)
    outcome = _blocking(AsyncClient.outcome)
    troubles = _blocking(AsyncClient.troubles)
    definitions = _blocking(AsyncClient.definitions)
    definition = _blocking(AsyncClient.definition)
    stats = _blocking(AsyncClient.stats)
    health = _blocking(AsyncClient.health)

    def submit(self, saga: str, input: object = None, *, id: str | None = None,
               meta: Mapping[str, str] | None = None, wait: bool | float = False) -> Future[Summary]:
        """`start`, as a future. It copies `input` and `meta` before it returns, so the caller may change them."""
        session = self._session
        try:
            call = session.client._start(saga, pack(input), id, meta and dict(meta), wait)
        except Exception as fault:
            refused: Future[Summary] = Future()
            refused.set_exception(fault)
            return refused
        return session.submit(call)

    def subscribe(self, id: str | None = None) -> Subscription:
        """Follows one saga, or all. Whatever happens after it returns is seen."""
        return Subscription(self._session, self._session.run(self._session.client.subscribe(id)))

    def close(self) -> None:
        """Calls that are still in flight fail with `unavailable`."""
        self._session.end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _session(self) -> Session:
        process = os.getpid()
        return self._sessions.get(process) or self._sessions.setdefault(process, Session(self._make()))

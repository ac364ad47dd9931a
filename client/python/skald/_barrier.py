"""Makes repeats harmless, and so too a compensation without its action and an action after its compensation."""
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from ._command import Command
from ._databases import AsyncPostgres, Database
from ._outcome import Outcome
from ._rules import Table

if TYPE_CHECKING:
    from psycopg import AsyncConnection

C = TypeVar("C")
P = ParamSpec("P")
T = TypeVar("T")


def _at_once(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return function(*args, **kwargs)

    return call


def _finish(rules: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that awaits only what is done `_at_once`."""
    try:
        rules.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("the barrier's rules suspended")


class _Verdict:
    """Carries an outcome out of its transaction. An `error` rolls that back, so that the next attempt starts afresh."""

    class _Undo(Exception):
        pass

    outcome: Outcome

    def reach(self, outcome: Outcome) -> None:
        self.outcome = outcome
        if outcome.status == "error":
            raise self._Undo

    def __enter__(self) -> "_Verdict":
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> bool:
        return kind is self._Undo


class Barrier(Generic[C]):
    """Keeps a row for each key, in the handler's own transaction. Handlers get the connection that it is on."""

    def __init__(self, database: Database[C]) -> None:
        self._database = database
        self._created = False

    def guard(self, handler: Callable[[Command, C], Outcome]) -> Callable[[Command], Outcome]:
        return partial(self.run, handler=handler)

    def run(self, command: Command, handler: Callable[[Command, C], Outcome]) -> Outcome:
        """`guard`, for a handler that has work to do outside its transaction."""
        return self._decide(lambda table, sql: table.decide(command, _at_once(lambda told: handler(told, sql))))

    def settle(self, key: str, work: Callable[[C], Outcome]) -> Outcome:
        """Records the real answer to a `pending`, once. Returns the answer that stands."""
        return self._decide(lambda table, sql: table.settle(key, _at_once(lambda: work(sql))))

    def transaction(self) -> AbstractContextManager[C]:
        """A plain one, which takes its turn with the handlers'."""
        return self._database.transaction()

    def prune(self, before: float) -> int:
        """Deletes the rows last written before that Unix time, unless they are pending. Returns how many."""
        pruned = 0
        key: str | None = ""
        while key is not None:
            with self._table() as (table, _):
                key, count = _finish(table.prune_slice(key, before))
            pruned += count
            time.sleep(0.001)  # SQLite's lock has no queue, so handlers need a gap to get it.
        return pruned

    def _decide(self, rules: Callable[[Table, C], Coroutine[Any, Any, Outcome]]) -> Outcome:
        with _Verdict() as verdict, self._table() as (table, sql):
            verdict.reach(_finish(rules(table, sql)))
        return verdict.outcome

    @contextmanager
    def _table(self) -> Iterator[tuple[Table, C]]:
        def table_on(sql: C) -> Table:
            return Table(self._database.dialect, _at_once(partial(self._database.execute, sql)))

        if not self._created:
            with self.transaction() as sql:
                _finish(table_on(sql).create())
            self._created = True
        with self.transaction() as sql:
            yield table_on(sql), sql


AsyncGuarded = Callable[[Command, "AsyncConnection[Any]"], Awaitable[Outcome]]


class AsyncBarrier:
    """Barrier, for `async def` handlers."""

    def __init__(self, database: AsyncPostgres) -> None:
        self._database = database
        self._created = False

    def guard(self, handler: AsyncGuarded) -> Callable[[Command], Awaitable[Outcome]]:
        return partial(self.run, handler=handler)

    async def run(self, command: Command, handler: AsyncGuarded) -> Outcome:
        return await self._decide(lambda table, sql: table.decide(command, lambda told: handler(told, sql)))

    async def settle(self, key: str, work: Callable[["AsyncConnection[Any]"], Awaitable[Outcome]]) -> Outcome:
        return await self._decide(lambda table, sql: table.settle(key, lambda: work(sql)))

    def transaction(self) -> AbstractAsyncContextManager["AsyncConnection[Any]"]:
        return self._database.transaction()

    async def prune(self, before: float) -> int:
        await self._create()
        pruned = 0
        key: str | None = ""
        while key is not None:
            async with self.transaction() as sql:
                key, count = await self._table_on(sql).prune_slice(key, before)
            pruned += count
        return pruned

    async def _decide(self, rules: Callable[[Table, "AsyncConnection[Any]"], Awaitable[Outcome]]) -> Outcome:
        await self._create()
        with _Verdict() as verdict:
            async with self.transaction() as sql:
                verdict.reach(await rules(self._table_on(sql), sql))
        return verdict.outcome

    async def _create(self) -> None:
        if not self._created:
            async with self.transaction() as sql:
                await self._table_on(sql).create()
            self._created = True

    def _table_on(self, sql: "AsyncConnection[Any]") -> Table:
        return Table(self._database.dialect, partial(self._database.execute, sql))

"""Transactions on the user's own connections. Each commits, unless its block raises."""
import asyncio
import sqlite3
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any, ContextManager, NamedTuple, Protocol, TypeVar

from ._statements import statement

if TYPE_CHECKING:
    from psycopg import AsyncConnection, Connection
    from psycopg_pool import AsyncConnectionPool, ConnectionPool

C = TypeVar("C")

_TURN_PATIENCE = 10  # Seconds to wait for a shared connection.


class Effect(NamedTuple):
    changed: int
    rows: list[Any]


class Database(Protocol[C]):
    dialect: str

    def transaction(self) -> ContextManager[C]: ...
    def execute(self, connection: C, text: str, values: list[Any]) -> Effect: ...


def _expect(in_transaction: bool, expected: bool) -> None:
    if in_transaction != expected:
        raise RuntimeError("a handler may not begin, commit or roll back its transaction" if expected else
                           "the barrier's connection is inside another transaction")


class _Sqlite:
    dialect = "sqlite"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._turn = threading.RLock()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        connection = self._connection
        with self._turn:
            _expect(connection.in_transaction, False)
            connection.execute("BEGIN IMMEDIATE")
            try:
                with self._no_transaction_control():
                    yield connection
                connection.execute("COMMIT")
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")

    def execute(self, connection: sqlite3.Connection, text: str, values: list[Any]) -> Effect:
        _expect(connection.in_transaction, True)
        cursor = connection.cursor()
        cursor.row_factory = None
        rows = cursor.execute(text, values).fetchall()
        return Effect(cursor.rowcount, rows)

    @contextmanager
    def _no_transaction_control(self) -> Iterator[None]:
        self._connection.set_authorizer(
            lambda action, *details: sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_TRANSACTION else sqlite3.SQLITE_OK)
        try:
            yield
        finally:
            self._connection.set_authorizer(None)


def _in_transaction(connection: "Connection[Any] | AsyncConnection[Any]") -> bool:
    return connection.info.transaction_status.name in ("INTRANS", "INERROR")


class _Postgres:
    dialect = "postgres"

    def __init__(self, source: Any) -> None:
        self._source = source
        self._lend = source.connection if hasattr(source, "getconn") else self._take_turn
        self._turn = threading.RLock()

    @contextmanager
    def transaction(self) -> Iterator["Connection[Any]"]:
        with self._lend() as connection:
            _expect(_in_transaction(connection), False)  # psycopg would make a savepoint, and commit nothing.
            with connection.transaction():
                connection.execute(statement("arm", self.dialect).text)
                yield connection
                connection.execute(statement("disarm", self.dialect).text)

    def execute(self, connection: "Connection[Any]", text: str, values: list[Any]) -> Effect:
        _expect(_in_transaction(connection), True)
        cursor = connection.cursor(row_factory=lambda cursor: tuple).execute(text, values or None)
        return Effect(cursor.rowcount, cursor.fetchall() if cursor.description else [])

    @contextmanager
    def _take_turn(self) -> Iterator[Any]:
        with self._turn:
            yield self._source


class AsyncPostgres:
    dialect = "postgres"

    def __init__(self, source: Any) -> None:
        self._source = source
        self._lend = source.connection if hasattr(source, "getconn") else self._take_turn
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator["AsyncConnection[Any]"]:
        async with self._lend() as connection:
            _expect(_in_transaction(connection), False)
            async with connection.transaction():
                await connection.execute(statement("arm", self.dialect).text)
                yield connection
                await connection.execute(statement("disarm", self.dialect).text)

    async def execute(self, connection: "AsyncConnection[Any]", text: str, values: list[Any]) -> Effect:
        _expect(_in_transaction(connection), True)
        cursor = await connection.cursor(row_factory=lambda cursor: tuple).execute(text, values or None)
        return Effect(cursor.rowcount, await cursor.fetchall() if cursor.description else [])

    @asynccontextmanager
    async def _take_turn(self) -> AsyncIterator[Any]:
        async with asyncio.timeout(_TURN_PATIENCE):  # A transaction begun inside another would wait for ever.
            await self._turn.acquire()
        try:
            yield self._source
        finally:
            self._turn.release()


def sqlite(connection: sqlite3.Connection) -> Database[sqlite3.Connection]:
    """Handlers take turns on the connection, so open it with `check_same_thread=False`."""
    return _Sqlite(connection)


def postgres(source: "ConnectionPool | Connection[Any]") -> "Database[Connection[Any]]":
    """A psycopg pool, or one connection on which handlers take turns."""
    return _Postgres(source)


def async_postgres(source: "AsyncConnectionPool | AsyncConnection[Any]") -> AsyncPostgres:
    """`postgres`, for an AsyncBarrier."""
    return AsyncPostgres(source)

"""Client, worker and barrier for the Skald saga engine."""
from ._barrier import AsyncBarrier, Barrier
from ._blocking import Client, Subscription
from ._client import AsyncClient
from ._command import Command, Later
from ._databases import async_postgres, postgres, sqlite
from ._errors import BadData, SkaldError
from ._outcome import Outcome, error, failed, ok, pending
from ._replies import Cause, Defined, Page, Problem, State, Status, Step, Summary
from ._subscription import AsyncSubscription
from ._worker import Worker

__all__ = [
    "AsyncBarrier", "AsyncClient", "AsyncSubscription", "BadData", "Barrier", "Cause", "Client", "Command", "Defined",
    "Later", "Outcome", "Page", "Problem", "SkaldError", "State", "Status", "Step", "Subscription", "Summary",
    "Worker", "async_postgres", "error", "failed", "ok", "pending", "postgres", "sqlite",
]
